"""What a command's message means, whether it is rclpy's or was read from a bag."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from physeval_model.errors import InputError
from physeval_model.robot.command import Command, chunk, set_point, trajectory
from physeval_model.robot.conventions import JointMap, joint_map
from physeval_model.robot.robot import Robot
from physeval_model.robot.wire_profile import Action, CommandTopic
from physeval_model.robot.wire_topics import nanoseconds


@dataclass(frozen=True)
class CommandForm:
    """How one topic or action of the wire gives its joints."""

    type: str
    joints: JointMap
    ordered: bool
    """Whether a message that names no joint means all of these, in order."""
    by_order: bool = False


def topic_form(robot: Robot, topic: str, entry: CommandTopic) -> CommandForm:
    joints = joint_map(robot, entry.joints, f"wire.commands.{topic}.joints")
    by_order = entry.match == "order" or entry.type == "Float64MultiArray"
    return CommandForm(entry.type, joints, by_order or entry.joints is not None, by_order)


def action_form(robot: Robot, name: str, entry: Action) -> CommandForm:
    names, is_gripper = entry.joints, entry.type == "GripperCommand"
    if is_gripper:
        names = names or {gripper: gripper for gripper in robot.profile.grippers}
        if len(names) != 1:
            choices = ", ".join(robot.profile.grippers or robot.joint_names)
            raise InputError(
                f"{robot.profile_path}: wire.actions.{name}.joints must name one joint, such as one of {choices}."
            )
    return CommandForm(entry.type, joint_map(robot, names, f"wire.actions.{name}.joints"), is_gripper)


def read_command(robot: Robot, form: CommandForm, message: Any, delay_s: Callable[[int], float]) -> Command:
    """In the robot's names and units. Only positions are read, so NaN velocities and efforts do no harm.

    `delay_s` gives the time until a stamp.
    """
    command = _on_the_wire(form, message, delay_s)
    joints, positions = form.joints.select(command.joint_names).to_robot(command.positions)
    return replace(command, joint_names=[robot.joint_names[joint] for joint in joints], positions=positions)


def _on_the_wire(form: CommandForm, message: Any, delay_s: Callable[[int], float]) -> Command:
    kind, implied = _kind(message), form.joints.names if form.ordered else ()
    if kind == "Float64MultiArray":
        return set_point(implied, message.data)
    named = message.name if kind == "JointState" else message.joint_names
    names = implied if form.by_order or not named else named
    if kind == "JointState":
        return set_point(names, message.position)
    after_s = delay_s(nanoseconds(message.header.stamp))
    if kind == "ActionChunk":
        return chunk(names, message.positions, message.period_s, after_s)
    times_s = [nanoseconds(point.time_from_start) / 1e9 for point in message.points]
    return trajectory(names, [point.positions for point in message.points], times_s, after_s)


def _kind(message: Any) -> str:
    """rosbags names its classes `package__msg__Type`."""
    return type(message).__name__.rpartition("__")[2]
