"""Refusing numbers that cannot be this robot's joints."""

import numpy as np

from physeval_model.errors import InputError
from physeval_model.importing.overrides import EVERY, hinged, with_units
from physeval_model.importing.reading import Ledger, Reading
from physeval_model.robot.conventions import conventions
from physeval_model.robot.robot import Robot

FAR_RAD, FAR_SHARE = 0.35, 0.5
"""Beyond a hinge's limits; and beyond those of a slide or a gripper, as a share of its travel."""
MOST_MOMENTS_FAR = 0.05
FAR_COMMAND_RAD = 0.35
TOO_FAST = 1.5


class Contradiction(InputError):
    """The recording can be read, but not as what it is said to be."""


def check_limits(robot: Robot, reading: Reading) -> None:
    if (far := _far(robot, reading.joints)).any():
        index = int(far.argmax())
        excess = np.maximum(reading.joints - robot.upper, robot.lower - reading.joints)[:, index]
        raise Contradiction(
            f"{robot.joint_names[index]} reaches {reading.joints[excess.argmax(), index]:.4g}, far outside its limits "
            f"({robot.lower[index]:.4g} to {robot.upper[index]:.4g}). {_remedy(robot, reading.joints, far)}"
        )
    misses = np.nan_to_num(np.median(np.abs(reading.commands - reading.joints[1:]), axis=0)) * hinged(robot)
    if misses.max() > FAR_COMMAND_RAD:
        raise Contradiction(
            f"The commands of {robot.joint_names[misses.argmax()]} are mostly {misses.max():.2g} rad from where it is, "
            "so they are no targets for it. Name the targets with --action, or do without by --action none."
        )


def note_speeds(robot: Robot, reading: Reading, ledger: Ledger) -> None:
    speeds = np.abs(np.diff(reading.joints, axis=0)) / robot.period_s * hinged(robot)
    if (fast := (speeds > TOO_FAST * robot.max_speed).sum(axis=0) >= 3).any():
        names = ", ".join(np.array(robot.joint_names)[fast])
        ledger.note(f"Far faster than the URDF allows: {names}. Is the rate right (--rate)?")


def _far(robot: Robot, joints: np.ndarray) -> np.ndarray:
    room = np.where(hinged(robot), FAR_RAD, FAR_SHARE * (robot.upper - robot.lower))
    return ((joints < robot.lower - room) | (joints > robot.upper + room)).mean(axis=0) > MOST_MOMENTS_FAR


def _remedy(robot: Robot, joints: np.ndarray, far: np.ndarray) -> str:
    scale, offset = conventions(robot)

    def still_far(units: dict[str, str]) -> np.ndarray:
        try:
            new_scale, new_offset = conventions(with_units(robot, units))
        except InputError:  # a joint with no limits has no fraction
            return far
        return _far(robot, (scale * joints + offset - new_offset) / new_scale)

    units, turns = list[str](), hinged(robot)
    # One joint with the wrong sign would fit in degrees too, but no arm spans less than a turn of them.
    if np.abs(joints[:, turns]).max(initial=0) > 2 * np.pi and not still_far({EVERY: "deg"})[turns].any():
        units, far = ["deg"], far & ~turns
    for index in np.flatnonzero(far):
        name, choices = robot.joint_names[index], ("-rad",) if turns[index] else ("-m", "fraction", "mm")
        if not (fitting := [unit for unit in choices if not still_far({name: unit})[index]]):
            return "Check the order (--joints), the units (--units) and the columns (--state)."
        units.append(f"{name}={fitting[0]}")
    reversed_hint = " (-fraction if 1 is shut)" if any(unit.endswith("fraction") for unit in units) else ""
    return f"Try --units {','.join(units)}{reversed_hint}, or another order with --joints."
