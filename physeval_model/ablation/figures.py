"""Score and Agree of each evaluator, and paired differences between evaluators. Shares run from 0 to 1."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Literal, TypeAlias

from physeval_model.evaluation.outcome import Outcome
from physeval_model.evaluation.statistics.agreement import fidelity
from physeval_model.evaluation.statistics.figures import Agreement, Estimate, Figures
from physeval_model.evaluation.statistics.intervals import bootstrap
from physeval_model.evaluation.statistics.results import Results

Values: TypeAlias = Mapping[tuple[str, str, str], float]
"""By task, start and policy."""


class Difference(Figures):
    """Agreement less another's, on the same episodes."""

    versus: str
    points: Estimate
    verdict: Literal["better", "worse", "no difference shown", "too small to tell"]


class TaskFigures(Figures):
    score: Estimate
    agreement: Estimate


class Evaluator(Figures):
    score: Estimate
    """The judge's mean rating of the imagined episodes, from 0 to 100. It is no measure of fidelity."""
    episodes: Agreement
    errors: int
    """Episodes with no verdict, which are left out."""
    beats_constant: bool
    """Whether the paired interval of its lead over the best constant answer is above 0."""
    pearson: float | None
    pairwise_accuracy: float | None
    difference: Difference | None = None
    tasks: dict[str, TaskFigures]


class Headline(Figures):
    """A whole system against the better baseline in its published form."""

    model: str
    baseline: str
    error_ratio: float | None
    baseline_beats_constant: bool


class Leak(Figures):
    """As `evaluation.leak` defines them."""

    observed: Estimate
    caused: Estimate
    picture: str
    """Relative to the study's folder."""


class Ablation(Figures):
    format: Literal[1] = 1
    seed: int
    finished: bool
    learning_rates: dict[str, float]
    evaluators: dict[str, Evaluator]
    long: dict[str, Evaluator]
    """On episodes four times as long."""
    leaks: dict[str, Leak]
    headline: Headline | None


def evaluators(
    played: Mapping[str, Sequence[Outcome]], twin: Sequence[Outcome], versus: Mapping[str, str | None]
) -> dict[str, Evaluator]:
    """One with no verdict at all is left out."""
    truth = _verdicts(twin)
    agreed = {name: _agreed(_verdicts(outcomes), truth) for name, outcomes in played.items()}
    leads = {task: _mean({k: v for k, v in truth.items() if k[0] == task}).value >= 0.5 for task, _, _ in truth}
    constant = _agreed({key: leads[key[0]] for key in truth}, truth)
    found = {
        name: _evaluator(played[name], twin, _difference(own, constant).low > 0) for name, own in agreed.items() if own
    }
    for name, own in found.items():
        if (other := versus.get(name)) in found and agreed[name].keys() & agreed[other].keys():
            points = _difference(agreed[name], agreed[other])
            verdict = "better" if points.low > 0 else "worse" if points.high < 0 else "no difference shown"
            told = verdict if own.beats_constant or found[other].beats_constant else "too small to tell"
            difference = Difference.model_validate({"versus": other, "points": points, "verdict": told})
            found[name] = own.model_copy(update={"difference": difference})
    return found


def headline(found: Mapping[str, Evaluator], model: str, baselines: Sequence[str]) -> Headline | None:
    if not {model, *baselines} <= found.keys():
        return None
    errors = {name: 1 - evaluator.episodes.agreement.value for name, evaluator in found.items()}
    best = min(baselines, key=errors.__getitem__)
    ratio = errors[model] / errors[best] if errors[best] else None
    return Headline(model=model, baseline=best, error_ratio=ratio, baseline_beats_constant=found[best].beats_constant)


def _evaluator(outcomes: Sequence[Outcome], twin: Sequence[Outcome], beats_constant: bool) -> Evaluator:
    against = fidelity(Results(outcomes), Results(twin))
    assert against and against.episodes
    scores = {_key(outcome): outcome.score for outcome in outcomes if outcome.score is not None}
    tasks = {
        task: TaskFigures(
            score=_mean({key: score for key, score in scores.items() if key[0] == task}),
            agreement=own.episodes.agreement,
        )
        for task, own in against.tasks.items()
        if own.episodes
    }
    return Evaluator(
        score=_mean(scores),
        episodes=against.episodes,
        errors=sum(outcome.success is None for outcome in outcomes),
        beats_constant=beats_constant,
        pearson=against.pearson,
        pairwise_accuracy=against.pairwise_accuracy,
        tasks=tasks,
    )


def _key(outcome: Outcome) -> tuple[str, str, str]:
    return outcome.task, outcome.start, outcome.policy


def _verdicts(outcomes: Sequence[Outcome]) -> Values:
    return {_key(outcome): outcome.success for outcome in outcomes if outcome.success is not None}


def _agreed(verdicts: Values, truth: Values) -> Values:
    return {key: float(verdict == truth[key]) for key, verdict in verdicts.items() if key in truth}


def _difference(first: Values, second: Values) -> Estimate:
    return _mean({key: value - second[key] for key, value in first.items() if key in second})


def _mean(values: Values) -> Estimate:
    tasks: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for (task, start, _), value in values.items():
        tasks[task][start].append(value)
    return bootstrap([list(tasks[task].values()) for task in sorted(tasks)])
