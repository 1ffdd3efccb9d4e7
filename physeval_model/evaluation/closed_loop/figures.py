"""The figures of a closed-loop validation. Shares run from 0 to 1, and are None where undefined."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np

from physeval_model.evaluation.statistics.agreement import fidelity
from physeval_model.evaluation.statistics.figures import Agreement, Fidelity, TaskFidelity
from physeval_model.evaluation.statistics.results import Results
from physeval_model.evaluation.study.jobs import Record, Side

Sides: TypeAlias = Mapping[Side, Sequence[Record]]

PAPER_STARTS = 15
CAUSES = ("dynamics", "appearance", "judge")


def figures(sides: Sides) -> dict[str, Any]:
    """Over all tasks, under `tasks` for each, and the same under `first_15` for the paper's number of starts."""
    starts: dict[str, dict[str, int]] = {}
    for record in sides["twin"]:
        of_task = starts.setdefault(record.outcome.task, {})
        of_task.setdefault(record.outcome.start, len(of_task))
    first = {
        side: [record for record in records if starts[record.outcome.task][record.outcome.start] < PAPER_STARTS]
        for side, records in sides.items()
    }
    return {**_over_tasks(sides), f"first_{PAPER_STARTS}": _over_tasks(first)}


def _over_tasks(sides: Sides) -> dict[str, Any]:
    tasks = {}
    for task in dict.fromkeys(record.outcome.task for record in sides["twin"]):
        own = {side: [record for record in records if record.outcome.task == task] for side, records in sides.items()}
        against = _against_twin(own, "imagined")
        tasks[task] = {**_figures(own, against and against.tasks[task]), "success_rates": _success_rates(own)}
    against = _against_twin(sides, "imagined")
    agreements = {task: own["agreement"] for task, own in tasks.items() if own["agreement"] is not None}
    return {
        **_figures(sides, against),
        # The best constant answer may differ from task to task.
        "majority": _mean(own["majority"] for own in tasks.values()),
        "worst_task": min(agreements, key=agreements.__getitem__, default=None),
        "worst_agreement": min(agreements.values(), default=None),
        "ranked_tasks": against and against.ranked_tasks,
        "tasks": tasks,
    }


def _figures(sides: Sides, against: Fidelity | TaskFidelity | None) -> dict[str, Any]:
    pairs = against.episodes if against else None
    agreement, rules = _value(pairs), _agreement(sides, "rules")
    verdicts = [record for record in sides["twin"] if record.judged is not None]
    return {
        "episodes": len(sides["twin"]),
        "errors": sum(record.state != "done" for records in sides.values() for record in records),
        "agreement": agreement,
        "interval": pairs and [pairs.agreement.low, pairs.agreement.high],
        **{name: pairs and getattr(pairs, name) for name in ("majority", "false_successes", "false_failures")},
        **{name: against and getattr(against, name) for name in ("pearson", "mmrv", "pairwise_accuracy")},
        "best_checkpoint_hits": against
        and int(against.near_hits if isinstance(against, Fidelity) else bool(against.near_hit)),
        "twin_success": _success(sides["twin"]),
        "imagined_success": _success(sides.get("imagined", ())),
        "judge_accuracy": _mean(record.judged == record.outcome.success for record in verdicts),
        "twin_self_agreement": _agreement(sides, "jittered"),
        "rules_agreement": rules,
        "error_ratio": None if agreement is None or rules in (None, 1) else (1 - agreement) / (1 - (rules or 0)),
        "causes": _causes(sides) if "replayed" in sides else None,
    }


def _against_twin(sides: Sides, side: Side) -> Fidelity | None:
    predicted, real = (Results([record.outcome for record in own]) for own in (sides.get(side, ()), sides["twin"]))
    return fidelity(predicted, real)


def _agreement(sides: Sides, side: Side) -> float | None:
    against = _against_twin(sides, side)
    return _value(against.episodes) if against else None


def _value(pairs: Agreement | None) -> float | None:
    return pairs.agreement.value if pairs else None


def _causes(sides: Sides) -> dict[str, int]:
    """Every disagreement has been replayed, and counts under the first cause that would explain it."""
    twin = {(r.outcome.task, r.outcome.policy, r.outcome.start): r for r in sides["twin"]}
    causes = dict.fromkeys(CAUSES, 0)
    for replay in (record.outcome for record in sides["replayed"] if record.state == "done"):
        real = twin[replay.task, replay.policy, replay.start]
        truth = real.outcome.success
        causes["judge" if real.judged != truth else "dynamics" if replay.success != truth else "appearance"] += 1
    return causes


def _success_rates(sides: Sides) -> dict[str, dict[str, float | None]]:
    return {
        policy: {
            side: _success(record for record in records if record.outcome.policy == policy)
            for side, records in sides.items()
            if side != "replayed"
        }
        for policy in dict.fromkeys(record.outcome.policy for record in sides["twin"])
    }


def _success(records: Iterable[Record]) -> float | None:
    return _mean(record.outcome.success for record in records)


def _mean(values: Iterable[float | None]) -> float | None:
    defined = [value for value in values if value is not None]
    return float(np.mean(defined)) if defined else None
