"""The node's process: from options to a running robot, and a clean end."""

import os
import signal
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import rclpy
from rcl_interfaces.msg import ParameterDescriptor
from rclpy.exceptions import InvalidParameterTypeException
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions

from physeval_model.bundled import SHARE
from physeval_model.errors import InputError
from physeval_ros.description import DescriptionListener
from physeval_ros.options import DESCRIPTIONS, Options

if TYPE_CHECKING:
    from physeval_model.robot.robot import Robot
    from physeval_model.world import World

NODE_NAME = "sim_robot"
WORLDS = ("imagined", "twin")
STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def main() -> None:
    try:
        serve(Options(), sys.argv[1:])
    except (InputError, OSError) as error:
        sys.exit(f"Error: {error}")


def serve(defaults: Options, ros_args: Sequence[str]) -> None:
    """Run until a signal. ROS parameters among `ros_args` win over `defaults`."""
    for number in STOP_SIGNALS:
        signal.signal(number, signal.default_int_handler)
    _make_room_for_images()
    try:
        # rclpy's own handlers would shut ROS down under the last frames, before the bag is closed.
        rclpy.init(args=[NODE_NAME, *ros_args], signal_handler_options=SignalHandlerOptions.NO)
    except RuntimeError as error:
        raise InputError(f"ROS did not start: {_one_line(error)}") from error
    node = Node(NODE_NAME)
    try:
        with suppress(KeyboardInterrupt):
            _run(node, _declare(node, defaults))
    except (InputError, FloatingPointError) as error:
        raise InputError(_one_line(error)) from error
    finally:
        node.destroy_node()
        rclpy.try_shutdown()


def _make_room_for_images() -> None:
    """Use the bundled Fast DDS settings, unless the user has their own."""
    names = ("FASTRTPS_DEFAULT_PROFILES_FILE", "FASTDDS_DEFAULT_PROFILES_FILE")
    if not any(map(os.environ.get, names)) and not any(Path.cwd().glob("DEFAULT_FAST*_PROFILES.xml")):
        os.environ[names[0]] = str(SHARE / "config" / "fastdds.xml")


def _declare(node: Node, defaults: Options) -> Options:
    values = {}
    for name, default in vars(defaults).items():
        descriptor = ParameterDescriptor(description=DESCRIPTIONS[name], read_only=True)
        try:
            values[name] = node.declare_parameter(name, default, descriptor).value
        except InvalidParameterTypeException as error:
            raise InputError(str(error)) from error
    options = Options(**values)
    if options.world not in WORLDS:
        raise InputError(f"World '{options.world}' is not one of {', '.join(WORLDS)}.")
    if not 0 <= options.seed < 2**32:
        raise InputError(f"The seed is {options.seed}; it must be from 0 to {2**32 - 1}.")
    return options


def _run(node: Node, options: Options) -> None:
    listener = None if options.robot_description else DescriptionListener(node)
    from physeval_model.recordings.start import read_start
    from physeval_ros.virtual_robot import VirtualRobot

    start = read_start(options.start)
    robot, from_topic = _load_robot(options, listener)
    virtual_robot = VirtualRobot(node, robot, _load_world(robot, options), start, options)
    if not from_topic:
        virtual_robot.publish_description()
    # From here on there may be a bag to close, which no signal, nor a second one, may interrupt.
    for number in STOP_SIGNALS:
        signal.signal(number, lambda *_: virtual_robot.stop())
    source = "the topic" if from_topic else "the parameter" if options.robot_description else "the profile"
    virtual_robot.run(
        f"Robot '{robot.name}' (URDF from {source}) is running in the {options.world} world, "
        f"with cameras {', '.join(robot.cameras)} at {robot.profile.rate_hz:g} Hz."
    )
    for number in STOP_SIGNALS:
        signal.signal(number, signal.SIG_IGN)


def _load_robot(options: Options, listener: DescriptionListener | None) -> tuple["Robot", bool]:
    """The robot, and whether its URDF came from the topic."""
    from physeval_model.robot.profile import Profile, profile_path
    from physeval_model.robot.robot import Robot
    from physeval_model.yaml_files import read_yaml

    if listener is None:
        return Robot(options.profile, options.robot_description), False
    description = listener.wait(required=read_yaml(profile_path(options.profile), Profile).urdf is None)
    if description is None:
        return Robot(options.profile), False
    try:
        return Robot(options.profile, description), True
    except InputError as error:
        raise InputError(f"{error} The URDF came from the topic {listener.topic}.") from error


def _load_world(robot: "Robot", options: Options) -> "World":
    if options.world == "imagined":
        from physeval_model.imagination.world import ImaginedWorld

        return ImaginedWorld(robot, options.model)
    try:
        from physeval_model.twin.world import TwinWorld
    except ModuleNotFoundError as error:
        raise InputError(f"The twin needs {error.name}, which comes with physeval's `twin` extra.") from error
    return TwinWorld(robot)


def _one_line(error: Exception) -> str:
    return " ".join(str(error).split())
