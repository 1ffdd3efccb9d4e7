"""A command to the joints, whichever way it came. It is checked whole before anything moves."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from jaxtyping import Float
from numpy.typing import ArrayLike

from physeval_model.errors import InputError

MIN_PERIOD_S, MAX_PERIOD_S = 0.001, 60.0
MAX_POINTS = 100_000


@dataclass(frozen=True, eq=False)
class Command:
    joint_names: Sequence[str]
    positions: Float[np.ndarray, "point joint"]
    times_s: Float[np.ndarray, " point"] | None = None
    """When each point is due, from the command's beginning. With none, points are a camera period apart."""
    delay_s: float = 0.0
    """From its arrival to its beginning."""
    is_chunk: bool = False

    def __post_init__(self) -> None:
        if not np.isfinite(self.positions).all():
            point, joint = np.argwhere(~np.isfinite(self.positions))[0]
            raise InputError(f"Point {point} gives {self.positions[point, joint]} for '{self.joint_names[joint]}'.")


def set_point(joint_names: Sequence[str], positions: Sequence[float]) -> Command:
    return trajectory(joint_names, [positions], [0.0])


def chunk(joint_names: Sequence[str], positions: ArrayLike, period_s: float, delay_s: float = 0.0) -> Command:
    """Rows of targets, flat or not. The first is due one period after the chunk begins."""
    flat = np.ravel(np.asarray(positions, float))
    _check_size(joint_names, points=-(-len(flat) // max(len(joint_names), 1)))
    if len(flat) % len(joint_names):
        raise InputError(f"{len(flat)} positions do not make whole rows of {len(joint_names)} joints.")
    if not MIN_PERIOD_S <= period_s <= MAX_PERIOD_S:
        raise InputError(f"period_s is {period_s}; rows must be {MIN_PERIOD_S:g} to {MAX_PERIOD_S:g} s apart.")
    rows = flat.reshape(-1, len(joint_names))
    return Command(joint_names, rows, period_s * np.arange(1, len(rows) + 1), delay_s, is_chunk=True)


def trajectory(
    joint_names: Sequence[str], points: Sequence[Sequence[float]], times_s: Sequence[float], delay_s: float = 0.0
) -> Command:
    """Points with their times from the start. If all times are 0, the trajectory is untimed."""
    _check_size(joint_names, len(points))
    for index, point in enumerate(points):
        if len(point) != len(joint_names):
            raise InputError(f"Point {index} has {len(point)} positions for {len(joint_names)} joints.")
    times = np.array(times_s, float)
    if not times.any():
        return Command(joint_names, np.array(points, float), None, delay_s)
    if not (rising := np.append(times[0] >= 0, np.diff(times) > 0)).all():
        index = int(rising.argmin())
        before = f"the {times[index - 1]:g} s of the point before" if index else "the start"
        raise InputError(f"Point {index} is due at {times[index]:g} s, which is not after {before}.")
    return Command(joint_names, np.array(points, float), times, delay_s)


def _check_size(joint_names: Sequence[str], points: int) -> None:
    if not joint_names:
        raise InputError("It names no joint.")
    if not points:
        raise InputError("It has no positions.")
    if points > MAX_POINTS:
        raise InputError(f"It has {points} points; the limit is {MAX_POINTS}.")
