"""Which of the robot's joints the names in a driver's message stand for."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from physeval_model.drafting.names import names_a_gripper, side_of, words
from physeval_model.robot.robot import Robot


class Arm(NamedTuple):
    joints: list[str]
    """From the base outwards, without the gripper."""
    gripper: str | None
    palm: str | None
    side: str | None


def find_arms(robot: Robot) -> list[Arm]:
    """One for each gripper. With none, all joints are one arm."""
    arms, Ts_world_link = [], robot.link_poses(robot.home)
    moved = robot.kinematics.arm_joints(list(range(len(robot.link_names))))
    # A URDF may list its joints in any order.
    outwards = np.argsort(-moved.sum(axis=0), kind="stable")
    across_m = np.array([Ts_world_link[gripper.palm, 1, 3] for gripper in robot.grippers])
    for gripper, y_m in zip(robot.grippers, across_m, strict=True):
        joints = [robot.joint_names[joint] for joint in outwards if moved[gripper.palm, joint]]
        side = side_of(" ".join([gripper.name, *joints]))
        if side is None and len(across_m) == 2:
            side = "left" if y_m > across_m.mean() else "right"
        arms.append(Arm(joints, gripper.name, robot.link_names[gripper.palm], side))
    return arms or [Arm([robot.joint_names[joint] for joint in outwards], None, None, None)]


def arms_on(side: str | None, arms: Sequence[Arm]) -> list[Arm]:
    """All of them, if no arm is on that side."""
    return [arm for arm in arms if side and arm.side == side] or list(arms)


def match_joints(robot: Robot, arms: Sequence[Arm], topic: str, names: Sequence[str]) -> tuple[dict[str, str], str]:
    """From each name that has a match to the robot's joint, and how they were matched."""
    arms = arms_on(side_of(topic), arms)
    known = [*robot.joint_names, *(joint.name for joint in robot.kinematics.urdf_joints)]
    matched = {name: name for name in names if name in known}
    if len(matched) < len(names) and len(arms) == 1:
        # A driver of one arm knows nothing of the prefix that the URDF gives it.
        own = _own_joints(robot, arms[0])
        endings = {name: [j for j in own if words(j)[-len(words(name)) :] == words(name)] for name in names}
        matched = {name: joints[0] for name, joints in endings.items() if len(joints) == 1} | matched
    # Numbered from 0 where the URDF begins at 1, each name that seems to match is another joint's.
    shifted = bool(names) and names[0] not in matched and words(names[0])[-1:] == ["0"]
    if shifted or not any(joint in arm.joints for arm in arms for joint in matched.values()):
        sided = arms_on(side_of(" ".join(names)) if len(set(map(side_of, names))) == 1 else None, arms)
        if (ordered := in_order(robot, sided, len(names), topic + " ".join(names))) or shifted:
            return dict(zip(names, ordered, strict=False)), "by order"
    for name in (name for name in names if name not in matched):
        free = [a for a in arms_on(side_of(name), arms) if a.gripper and not _has_fingers(robot, a, matched)]
        follows_arm = len(names) == len(matched) + 1 and name == names[-1]
        if len(free) == 1 and (names_a_gripper(name) or follows_arm):
            matched[name] = str(free[0].gripper)
    matched = {name: matched[name] for name in names if name in matched}
    return {name: joint for name, joint in matched.items() if list(matched.values()).count(joint) == 1}, "by name"


def in_order(robot: Robot, arms: Sequence[Arm], count: int, hint: str) -> list[str]:
    """The joints that so many values are likely to be, or none."""
    orders = [
        [joint for arm in arms for joint in (*arm.joints, arm.gripper) if joint],
        list(robot.joint_names),
        [joint for arm in arms for joint in arm.joints],
        [arm.gripper for arm in arms if arm.gripper and names_a_gripper(hint)],
    ]
    return next((list(dict.fromkeys(order)) for order in orders if len(set(order)) == count), [])


def _own_joints(robot: Robot, arm: Arm) -> list[str]:
    return [*arm.joints, *filter(None, [arm.gripper]), *_fingers(robot, arm)]


def _fingers(robot: Robot, arm: Arm) -> list[str]:
    if arm.gripper is None:
        return []
    factors = robot.kinematics.coupling[:, robot.joint_names.index(arm.gripper)]
    return [joint.name for joint, factor in zip(robot.kinematics.urdf_joints, factors, strict=True) if factor]


def _has_fingers(robot: Robot, arm: Arm, matched: dict[str, str]) -> bool:
    return not {arm.gripper, *_fingers(robot, arm)}.isdisjoint(matched.values())
