"""A table of success rates: for each task and policy, that of hardware and the predicted one."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from physeval_model.errors import InputError
from physeval_model.evaluation.statistics.rate_table import Rate, Scores
from physeval_model.evaluation.statistics.wording import counted
from physeval_model.table_files import plain, read_number
from physeval_model.table_rows import PERCENT, Row, read_rows, spelled_alike

MOST_POLICIES = 1000
"""On one task, since every pair is compared."""
SIDES = ("hardware", "predicted")
COUNTS = ("episodes", "hardware_episodes", "predicted_episodes")
TOTALS = {"total", "totals", "grand_total", "sum", "mean", "average", "avg", "overall"}
FRACTION = re.compile(r"(\d{1,9})\s*(?:/|of)\s*([1-9]\d{0,8})")


def read_scores(path: Path) -> tuple[Scores, list[str]]:
    """The rates, and sentences on whatever was left out or interpreted."""
    headings, rows = read_rows(path, ("task", "policy", *SIDES), COUNTS)
    notes: list[str] = []
    rows = _without_gaps(rows, notes)
    if not rows:
        raise InputError(f"{path} has no row with both a hardware and a predicted rate.")
    tasks, policies = (spelled_alike([row.name(key) for row in rows], key, notes) for key in ("task", "policy"))
    hardware, predicted = (_rates(rows, tasks, side, headings[side], notes) for side in SIDES)
    scores: dict[str, dict[str, tuple[Rate, Rate]]] = defaultdict(dict)
    for row, task, policy, real, imagined in zip(rows, tasks, policies, hardware, predicted, strict=True):
        if policy in scores[task]:
            raise row.fault("policy", f"which task '{task}' has on an earlier line too. Keep one row for each")
        if len(scores[task]) == MOST_POLICIES:
            raise InputError(f"{path} has more than {MOST_POLICIES:,} policies on task '{task}', which is the limit.")
        scores[task][policy] = real, imagined
    return scores, notes


def _without_gaps(rows: Sequence[Row], notes: list[str]) -> list[Row]:
    kept, task = [], ""
    lines = defaultdict(list)
    for row in rows:
        if not row.cells["task"] and task:
            # Merged cells are saved as one value with empty cells below it.
            row = replace(row, cells={**row.cells, "task": task})
            lines["Taken to have the task of the row above"].append(row.line)
        task = row.cells["task"]
        if TOTALS & {plain(row.cells[column]).rstrip(":") for column in ("task", "policy")}:
            lines["Left out as a total or a mean"].append(row.line)
        elif any(map(row.blank, SIDES)):
            lines["Left out for lack of a rate"].append(row.line)
        else:
            kept.append(row)
    notes += [f"{what}: {counted(len(own), 'row')}, from line {own[0]}." for what, own in lines.items()]
    return kept


def _rates(rows: Sequence[Row], tasks: Sequence[str], side: str, heading: str, notes: list[str]) -> list[Rate]:
    rates = [_as_written(row, side) for row in rows]
    bare = [i for i, row in enumerate(rows) if rates[i].value and read_number(row.cells[side]) is not None]
    large = [i for i in bare if rates[i].value > 1]
    small = [i for i in bare if rates[i].value <= 1]
    declared = bool(PERCENT.search(heading))
    if small and not large and (declared or any("%" in row.cells[side] for row in rows)):
        raise rows[small[0]].fault(side, "which may be a share or a percentage. Write % after every percentage")
    if large and not declared:
        remedy = f"Use one scale, and for percentages head the column '{side} (%)'"
        if len(small) >= len(large):
            raise rows[large[0]].fault(side, f"while other rates there run from 0 to 1. {remedy}")
        in_percent = {tasks[i] for i in large}
        if strays := [i for i in small if tasks[i] not in in_percent]:
            raise rows[strays[0]].fault(side, f"while other tasks' rates run from 0 to 100. {remedy}")
        if all(_may_be_count(rates[i]) for i in bare) and any(rates[i].episodes != 100 for i in bare):
            remedy = f"Write successes as 12/15, or head the column '{side} (%)'"
            raise rows[large[0]].fault(side, f"which may be a percentage or a number of successes. {remedy}")
        notes.append(f"The {side} rates are read as percentages.")
    for i in bare if large else ():
        rates[i] = replace(rates[i], value=rates[i].value / 100)
    return rates


def _may_be_count(rate: Rate) -> bool:
    return rate.value % 1 == 0 and rate.value <= (rate.episodes or 0)


def _as_written(row: Row, side: str) -> Rate:
    """A number without a percent sign is left on its own scale."""
    cell = row.cells[side]
    if (fraction := FRACTION.fullmatch(cell)) and int(fraction[1]) <= int(fraction[2]):
        return Rate(int(fraction[1]) / int(fraction[2]), int(fraction[2]))
    value = read_number(cell.strip("%"))
    if value is None or not 0 <= value <= 100:
        raise row.fault(side, "which needs a success rate such as 0.8, 80% or 12/15")
    counts = [column for column in (f"{side}_episodes", "episodes") if not row.blank(column)]
    return Rate(value / 100 if "%" in cell else value, row.count(counts[0], least=1) if counts else None)
