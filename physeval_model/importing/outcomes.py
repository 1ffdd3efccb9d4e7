"""The table in which an operator notes what each recording was an attempt at, and how it went."""

import re
from collections import Counter
from collections.abc import Mapping
from pathlib import Path

from physeval_model.errors import InputError
from physeval_model.importing.reading import Labels
from physeval_model.importing.sources import Recording
from physeval_model.table_rows import Row, read_rows, spelled_alike


def read_outcomes(path: Path, recordings: Mapping[str, Recording]) -> tuple[dict[str, Labels], list[str]]:
    """By the episode's name, and with notes on what did not match. A row names an episode, a file or a number."""
    _, rows = read_rows(path, ("episode", "success"), ("task", "instruction"))
    aliases = {name: _aliases(recording) for name, recording in recordings.items()}
    counts = Counter(alias for own in aliases.values() for alias in own)
    names = {alias: name for name, own in aliases.items() for alias in own} | {name: name for name in recordings}
    labels, strangers, lines = dict[str, Labels](), [], dict[str, int]()
    notes: list[str] = []
    for row, task in zip(rows, spelled_alike([_words(row, "task") for row in rows], "task", notes), strict=True):
        given, cell = Labels(task or None, row.success(), _words(row, "instruction")), row.name("episode")
        parts = re.split(r"[/\\]", cell.rstrip("/\\"))
        keys = (cell, "/".join(parts[-2:]), parts[-1], cell.lstrip("0") or "0")
        if (key := next((key for key in keys if key in names), None)) is None:
            strangers.append(cell)
            continue
        if counts[key] > 1:
            raise row.fault("episode", f"which fits {counts[key]} recordings. Put the folder first, as in day1/{key}")
        if labels.setdefault(names[key], given) != given:
            raise row.fault("episode", f"which line {lines[names[key]]} has already labelled otherwise")
        lines[names[key]] = row.line
    if not labels:
        found = f"It names {strangers[0]!r}" if strangers else "It has no rows"
        raise InputError(f"{path} labels none of the recordings, such as {next(iter(recordings))}. {found}.")
    notes += [f"Rows of {path.name} with no recording: {len(strangers)}, such as {cell!r}." for cell in strangers[:1]]
    unlabelled = [name for name in recordings if name not in labels]
    notes += [f"Recordings with no row in {path.name}: {len(unlabelled)}, such as {name}." for name in unlabelled[:1]]
    return labels, notes


def _words(row: Row, column: str) -> str:
    return "" if row.blank(column) else row.name(column)


def _aliases(recording: Recording) -> set[str]:
    own = {recording.name} if recording.episode else {recording.name, recording.path.name}
    folder = recording.path if recording.episode else recording.path.parent
    # Only a name's sole number: the seconds of a date are no episode's.
    numbers = {digits.lstrip("0") or "0" for digits in re.findall(r"^\D*(\d+)$", recording.name)}
    return own | {f"{folder.name}/{name}" for name in own} | numbers
