"""An actions file: a table with joint names on top, and one row of targets for each camera period."""

import csv
import itertools
import logging
import math
import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from jaxtyping import Float

from physeval_model.errors import InputError
from physeval_model.robot.robot import Robot
from physeval_model.world import Chunk
from physeval_model.yaml_files import read_text

MOST_ROWS = 100_000
MOST_BYTES = 64 * 2**20
MOST_TITLE_LINES = 50
SEPARATORS = ";\t|, "
"""The comma comes late, so that in a table of one column it is a decimal comma."""
INDEX_COLUMN = re.compile(r"|i|n|no\.?|id|idx|row|(time)?step|frame|(frame_)?index|unnamed:_0")
TIME_COLUMN = re.compile(r"(t|time|(time_?)?stamp|sec|secs|seconds)(_?[(\[]?(s|sec|ms|ns)[)\]]?)?")
SI_UNIT = re.compile(r"_?[(\[](rad|radians|m)[)\]]$")
UNITS_CELL = re.compile(r"[(\[]?(rad|radians|m|s|-|)[)\]]?")
BEYOND_LIMIT = 0.02
"""A target this far past a joint's limit is more than rounding."""

log = logging.getLogger(__name__)


def read_actions(path: Path, robot: Robot, held: Float[np.ndarray, " joint"]) -> Chunk:
    """Targets for all joints. Those that the file does not name keep their value in `held`."""
    lines = read_text(path, MOST_BYTES).splitlines()
    top, separator, names = _header(path, lines, robot)
    columns = [i for i, name in enumerate(names) if name in robot.joint_names or not _is_label(name)]
    joints = robot.joint_indices([names[i] for i in columns], f"{path}, line {top + 1},")

    numbers: list[int] = []
    rows: list[list[float]] = []
    for number, line in enumerate(lines[top + 1 :], top + 2):
        where = f"{path}, line {number}"
        # With the space, since a spreadsheet's errors begin with # too.
        if line.lstrip().startswith("# ") or not (cells := _cells(line, separator, where)):
            continue
        if not rows and all(UNITS_CELL.fullmatch(cell) for cell in cells):
            continue
        if len(cells) > len(names):
            hint = " With decimal commas, separate the columns by semicolons." if separator == "," else ""
            raise InputError(f"{where} has {len(cells)} values, but the header has {len(names)} columns.{hint}")
        if len(rows) == MOST_ROWS:
            raise InputError(f"{path} has more than {MOST_ROWS:,} rows of targets, which is the limit.")
        cells += [""] * (len(names) - len(cells))
        if stray := [cell for cell, name in zip(cells[1:], names[1:], strict=True) if cell and not name]:
            raise InputError(f"{where} has '{stray[0]}' in a column with no name.")
        rows.append([_number(cells[i], names[i], where) for i in columns])
        numbers.append(number)
    if not rows:
        raise InputError(f"{path} has no row of targets below its header, on line {top + 1}.")

    targets = np.tile(held, (len(rows), 1))
    targets[:, joints] = rows
    for warning in _warnings(robot, names, targets, joints, numbers):
        log.warning("Warning: %s: %s", path, warning)
    return targets


def _header(path: Path, lines: list[str], robot: Robot) -> tuple[int, str, list[str]]:
    """The line and the separator that give the most joint names, and its columns, spelled as the robot spells them."""
    spelling = {_plain(name): name for name in robot.joint_names}
    candidates = []
    for (index, line), separator in itertools.product(enumerate(lines[:MOST_TITLE_LINES]), SEPARATORS):
        # NumPy's savetxt writes its header as a comment.
        cells = _cells(re.sub(r"^# ", "", line), separator, f"{path}, line {index + 1}")
        names = [cell if cell in robot.joint_names else spelling.get(_plain(cell), cell) for cell in cells]
        if known := sum(name in robot.joint_names for name in names):
            unknown = sum(name not in robot.joint_names and not _is_label(name) for name in names)
            candidates.append(((known, -unknown), (index, separator, names)))
    if not candidates:
        first = next((line.strip() for line in lines if line.strip()), None)
        found = "It is empty" if first is None else f"It begins {first[:60]!r}"
        raise InputError(
            f"{path} needs a line of joint names above its targets. {found}. "
            f"The joints of robot '{robot.name}': {', '.join(robot.joint_names)}."
        )
    return max(candidates, key=lambda candidate: candidate[0])[1]


def _cells(line: str, separator: str, where: str) -> list[str]:
    """Without spaces around them, and without the empty ones at the end."""
    try:
        cells = [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True))]
    except csv.Error as error:
        raise InputError(f"{where} is not a row of a table: {error}.") from error
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _plain(name: str) -> str:
    return SI_UNIT.sub("", re.sub(r"[\s_-]+", "_", name.casefold()))


def _is_label(name: str) -> bool:
    return name == "#" or any(pattern.fullmatch(_plain(name)) for pattern in (INDEX_COLUMN, TIME_COLUMN))


def _number(cell: str, joint: str, where: str) -> float:
    if not cell:
        raise InputError(f"{where} has no value for {joint}.")
    try:
        value = float(cell.replace(",", ".").replace("−", "-"))
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise InputError(f"{where} gives {cell[:40]!r} for {joint}, which needs a finite number in radians or metres.")
    return value


def _warnings(robot: Robot, names: list[str], targets: Chunk, joints: list[int], numbers: list[int]) -> Iterator[str]:
    """What can be run, but perhaps not as it was meant."""
    for name in names:
        if name not in robot.joint_names and TIME_COLUMN.fullmatch(_plain(name)):
            yield f"column '{name}' is not read: each row lasts one camera period, 1/{robot.profile.rate_hz:g} s."
    beyond = np.abs(targets - np.clip(targets, robot.lower, robot.upper))[:, joints] > BEYOND_LIMIT
    if beyond.any():
        row, column = np.argwhere(beyond)[0]
        joint = joints[column]
        yield (
            f"line {numbers[row]} gives {targets[row, joint]:g} for {robot.joint_names[joint]}, which stops at its "
            f"limits, {robot.lower[joint]:g} and {robot.upper[joint]:g}. Targets are in radians and metres."
        )
