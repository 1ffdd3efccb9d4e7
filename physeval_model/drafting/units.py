"""The units in which a driver reports its joints, judged by the URDF's limits."""

from collections.abc import Mapping, Sequence

import numpy as np

from physeval_model.drafting.notes import Notes
from physeval_model.robot.conventions import ANGLES, LENGTHS, joint_map
from physeval_model.robot.robot import Robot

SLACK = 0.15
"""The share of its range by which a joint may be reported beyond a limit."""


def within_limits(robot: Robot, joint: str, values: Sequence[float] | np.ndarray) -> bool:
    """`joint` is a commanded, finger or mimic joint, and `values` are as the profile's wire has them."""
    (index,), positions = joint_map(robot, {joint: joint}).to_robot(np.reshape(values, (-1, 1)))
    low, high = np.nan_to_num([robot.lower[index], robot.upper[index]], posinf=8 * np.pi, neginf=-8 * np.pi)
    return bool(low - SLACK * (high - low) <= positions.min() and positions.max() <= high + SLACK * (high - low))


def opening_or_finger(robot: Robot, joint: str, values: Mapping[str, Sequence[float]]) -> str:
    """Drivers often report the whole opening under the name of one sliding finger. `values` are by joint."""
    for name, gripper in robot.profile.grippers.items():
        alone = [other for other in values if other in gripper.joints] == [joint] and _slides(robot, joint)
        if alone and not within_limits(robot, joint, values[joint]) and min(values[joint]) > -0.005:
            return name
    return joint


def guess_units(robot: Robot, values: Mapping[str, Sequence[float]], notes: Notes) -> dict[str, str]:
    """Of those joints of one topic that are not in the URDF's units."""
    # A driver has one unit for all its hinges, though one that stays near 0 would fit either.
    limited = [joint for joint in values if not _slides(robot, joint) and _type(robot, joint) == "revolute"]
    in_degrees = any(np.abs(values[joint]).max() > 4 * np.pi for joint in limited)
    units = {}
    for joint, reported in values.items():
        slides, fits = _slides(robot, joint), within_limits(robot, joint, reported)
        if fits and (slides or not in_degrees):
            continue
        if joint in robot.profile.grippers and np.abs(np.subtract(reported, 0.5)).max() < 0.55:
            units[joint] = "fraction"
        elif slides and within_limits(robot, joint, np.divide(reported, LENGTHS["mm"])):
            units[joint] = "mm"
        elif in_degrees and not slides and within_limits(robot, joint, np.divide(reported, ANGLES["deg"])):
            units[joint] = "deg"
        else:
            span = f"{joint} is reported from {min(reported):.4g} to {max(reported):.4g}"
            notes.to_do("wire", f"{span}, beyond its limits. Give its sign, unit or offset under `conventions`.")
    return units


def _slides(robot: Robot, joint: str) -> bool:
    return joint in robot.profile.grippers or _type(robot, joint) == "prismatic"


def _type(robot: Robot, joint: str) -> str:
    return robot.urdf.joint_map[joint].joint_type
