"""Which of the robot's joints a `JointState` reports."""

from collections.abc import Sequence
from typing import NamedTuple

from physeval_model.robot.conventions import JointMap, joint_map
from physeval_model.robot.robot import Robot
from physeval_model.robot.wire_profile import StateTopic


class StateForm(NamedTuple):
    rows: list[int]
    """The message's positions that are used."""
    joints: JointMap
    strangers: list[str]
    """Names that mean nothing to this robot, such as a base's wheels."""


def state_form(robot: Robot, entry: StateTopic, names: Sequence[str]) -> StateForm:
    """With no `joints` in the wire, a finger or mimic joint stands for a leader that the message lacks."""
    own = (*robot.joint_names, *(joint.name for joint in robot.kinematics.urdf_joints))
    meanings = entry.joints or {name: name for name in own}
    whole, names = joint_map(robot, meanings), list(names or entry.joints or ())
    known = [name for name in dict.fromkeys(names) if name in meanings]
    leaders = {name: robot.joint_names[whole.joints[whole.names.index(name)]] for name in known}
    direct = {meanings[name] for name in known}
    used = [name for name in known if leaders[name] == meanings[name] or leaders[name] not in direct]
    return StateForm([names.index(name) for name in used], whole.select(used), [n for n in names if n not in meanings])
