"""The robot that an episode was made with."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

from physeval_model.errors import InputError
from physeval_model.recordings.episode import Episode, read_info, read_sources
from physeval_model.robot.robot import Robot
from physeval_model.robot.servo_fit import ServoFit, fitted

load_robot = cache(Robot)


def robot_of(path: Path, servos: Sequence[ServoFit]) -> Robot:
    """An episode's robot. In the twin it had its profile's servo, and in a recording the one that was fitted."""
    robot = load_robot(read_sources(path)[0])
    return robot if read_info(path).footage is None else fitted(robot, servos)


def check_joints(robot: Robot, episode: Episode, path: Path) -> None:
    if tuple(episode.info.joint_names) != robot.joint_names:
        raise InputError(f"{path} has joints {episode.info.joint_names}, but its robot has {list(robot.joint_names)}.")


def shows_servo(robot: Robot, episode: Episode) -> bool:
    """Where an arm's commands were not recorded, its next states stand in for them, and show no servo."""
    return set(episode.info.uncommanded) <= set(robot.profile.grippers)
