"""Outcomes as a table, one episode to a row: labels, hardware trials and a study's results."""

import csv
import re
from collections.abc import Iterable
from pathlib import Path

from physeval_model.errors import InputError
from physeval_model.evaluation.outcome import Outcome
from physeval_model.table_files import read_number
from physeval_model.table_rows import Row, escaped, read_rows
from physeval_model.whole_files import whole_file

COLUMNS = ("task", "policy", "start", "repeat", "success", "score", "reason", "judge", "seed", "steps", "video")


def read_labels(path: Path) -> list[Outcome]:
    """A row whose success is empty or `error` has no verdict: its outcome's `success` is None."""
    _, rows = read_rows(path, ("task", "policy", "start", "success"), ("repeat", "score", "reason"))
    # pandas saves whole numbers so, once their column has had a gap.
    floats = all(re.fullmatch(r"\d+\.0", row.cells["start"]) for row in rows)
    outcomes = []
    lines: dict[tuple[str, str, str, int], int] = {}
    for row in rows:
        task, policy, start = map(row.name, ("task", "policy", "start"))
        start = start.removesuffix(".0") if floats else start
        repeat = 0 if row.blank("repeat") else row.count("repeat", least=0)
        if (earlier := lines.setdefault((task, policy, start, repeat), row.line)) != row.line:
            raise InputError(
                f"{row.table.where(row.line)} has the task, policy, start and repeat of line {earlier}. "
                "Remove one, or number the trials of a start from 0 in a column named repeat."
            )
        outcomes.append(
            Outcome(
                task=task,
                policy=policy,
                start=start,
                repeat=repeat,
                success=row.success(),
                score=_score(row),
                reason=row.text("reason"),
                judge="label",
            )
        )
    return outcomes


def write_outcomes(path: Path, outcomes: Iterable[Outcome]) -> None:
    # Excel reads UTF-8 only after a byte-order mark.
    with whole_file(path) as partial, partial.open("w", encoding="utf-8-sig", errors="replace", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(COLUMNS)
        writer.writerows([_cell(getattr(outcome, column)) for column in COLUMNS] for outcome in outcomes)


def _cell(value: str | float | None) -> str | float | None:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return escaped(value) if isinstance(value, str) else value


def _score(row: Row) -> float | None:
    if row.blank("score"):
        return None
    value = read_number(row.cells["score"].removesuffix("%"))
    if value is None or not 0 <= value <= 100:
        raise row.fault("score", "which needs a number from 0 to 100")
    return value
