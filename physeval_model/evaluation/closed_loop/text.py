"""A closed-loop validation, for the terminal."""

from typing import Any

from physeval_model.evaluation.closed_loop.figures import CAUSES, PAPER_STARTS
from physeval_model.evaluation.statistics.wording import number, percent, span
from physeval_model.evaluation.statistics.wording import table as text_table


def as_text(report: dict[str, Any]) -> str:
    def table(figures: dict[str, Any]) -> str:
        columns = {**figures["tasks"], "all": figures}
        rows = {
            "episodes": lambda f: str(f["episodes"]),
            "errors": lambda f: str(f["errors"]),
            "agreement": lambda f: percent(f["agreement"]),
            "  a constant answer": lambda f: percent(f["majority"]),
            "  the rules": lambda f: percent(f["rules_agreement"]),
            "  the twin, moved 1 mm": lambda f: percent(f["twin_self_agreement"]),
            "errors over the rules'": lambda f: number(f["error_ratio"], ".2f"),
            "false successes": lambda f: number(f["false_successes"], "d"),
            "false failures": lambda f: number(f["false_failures"], "d"),
            **{f"  from {c}": lambda f, c=c: number((f["causes"] or {}).get(c), "d") for c in CAUSES},
            "Pearson r": lambda f: number(f["pearson"]),
            "MMRV": lambda f: number(f["mmrv"]),
            "pairwise accuracy": lambda f: percent(f["pairwise_accuracy"]),
            "best within 5 points": lambda f: number(f["best_checkpoint_hits"], "d"),
            "judge on the twin": lambda f: percent(f["judge_accuracy"]),
        }
        cells = [["", *columns], *([title, *map(cell, columns.values())] for title, cell in rows.items())]
        return (
            f"{text_table(cells)}\nAgreement {percent(figures['agreement'])}{span(figures['interval'])}; "
            f"the worst task is {figures['worst_task']}, at {percent(figures['worst_agreement'])}."
        )

    def rates(policy: str, figures: dict[str, Any]) -> str:
        return " / ".join(number(figures["success_rates"][policy].get(side), ".0%") for side in ("twin", "imagined"))

    tasks, first = report["tasks"], report[f"first_{PAPER_STARTS}"]
    policies = next(iter(tasks.values()))["success_rates"]
    cells = [["", *tasks], *([policy, *(rates(policy, task) for task in tasks.values())] for policy in policies)]
    parts = [
        f"Model {report['model']} against the twin in closed loop, seed {report['seed']}\n{table(report)}",
        f"Success, twin / imagined\n{text_table(cells)}",
    ]
    if first["episodes"] < report["episodes"]:
        parts.append(f"On the first {PAPER_STARTS} starts\n{table(first)}")
    return "\n\n".join(parts)
