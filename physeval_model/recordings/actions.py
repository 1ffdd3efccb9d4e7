"""An actions file: a table with joint names on top, and one row of targets for each camera period."""

import logging
import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from jaxtyping import Float

from physeval_model.errors import InputError
from physeval_model.robot.robot import Robot
from physeval_model.table_files import plain, read_number, read_table
from physeval_model.world import Chunk

INDEX_COLUMN = re.compile(r"|i|n|no|id|idx|row|(time)?step|frame|(frame_)?index|unnamed:_0")
TIME_COLUMN = re.compile(r"(t|time|(time_?)?stamp|sec|secs|seconds)(_?[(\[]?(s|sec|ms|ns)[)\]]?)?")
NOTES_COLUMN = re.compile(r"(note|comment|remark)s?")
SI_UNIT = re.compile(r"_?[(\[](rad|radians|m)[)\]]$")
UNITS_CELL = re.compile(r"[(\[]?(rad|radians|m|s|-|)[)\]]?")
BEYOND_LIMIT = 0.02
"""A target this far past a joint's limit is more than rounding."""

log = logging.getLogger(__name__)


def read_actions(path: Path, robot: Robot, held: Float[np.ndarray, " joint"]) -> Chunk:
    """Targets for all joints. Those that the file does not name keep their value in `held`."""
    spelling = {_plain(name): name for name in robot.joint_names}

    def spelled(cells: list[str]) -> list[str]:
        return [cell if cell in robot.joint_names else spelling.get(_plain(cell), cell) for cell in cells]

    def fit(cells: list[str]) -> tuple[int, int]:
        others = [name for name in spelled(cells) if name not in robot.joint_names]
        return len(cells) - len(others), sum(not _is_label(name) for name in others)

    hint = f"The joints of robot '{robot.name}': {', '.join(robot.joint_names)}."
    table = read_table(path, fit, "a line of joint names above its targets", hint)
    names = spelled(table.header)
    columns = [i for i, name in enumerate(names) if name in robot.joint_names or not _is_label(name)]
    joints = robot.joint_indices([names[i] for i in columns], f"{table.where(table.header_line)},")

    numbers: list[int] = []
    rows: list[list[float]] = []
    for number, cells in table.rows():
        if rows or not all(UNITS_CELL.fullmatch(cell) for cell in cells):
            rows.append([_number(cells[i], names[i], table.where(number)) for i in columns])
            numbers.append(number)
    if not rows:
        raise InputError(f"{path} has no row of targets below its header, on line {table.header_line}.")

    targets = np.tile(held, (len(rows), 1))
    targets[:, joints] = rows
    for warning in _warnings(robot, names, targets, joints, numbers):
        log.warning("Warning: %s: %s", path, warning)
    return targets


def _plain(name: str) -> str:
    return SI_UNIT.sub("", plain(name))


def _is_label(name: str) -> bool:
    return name == "#" or any(pattern.fullmatch(_plain(name)) for pattern in (INDEX_COLUMN, TIME_COLUMN, NOTES_COLUMN))


def _number(cell: str, joint: str, where: str) -> float:
    if not cell:
        raise InputError(f"{where} has no value for {joint}.")
    if (value := read_number(cell)) is None:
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
