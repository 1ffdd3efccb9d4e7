"""The node's process: from options to a running robot, and a clean end."""

import gc
import signal
import sys
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from typing import TYPE_CHECKING

from rcl_interfaces.msg import ParameterDescriptor
from rclpy.node import Node
from std_msgs.msg import String

from physeval_model.errors import InputError
from physeval_ros.description import DescriptionListener
from physeval_ros.guard import Guard
from physeval_ros.loading import quick_loading, warmed_up
from physeval_ros.options import DESCRIPTIONS, Options
from physeval_ros.ros_node import ros_node
from physeval_ros.topics import LATCHED_QOS, ROBOT_DESCRIPTION

if TYPE_CHECKING:
    from physeval_model.robot.robot import Robot
    from physeval_model.world import World
    from physeval_ros.episodes import Setup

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
    try:
        with ros_node(ros_args) as node, suppress(KeyboardInterrupt):
            options = _declare(node, defaults)
            guard = Guard(node, options.observers)
            with quick_loading():
                loaded = _load(node, options)
            _run(node, guard, options, *loaded)
    except (InputError, FloatingPointError) as error:
        raise InputError(" ".join(str(error).split())) from error


def _declare(node: Node, defaults: Options) -> Options:
    values = {}
    for name, default in vars(defaults).items():
        descriptor = ParameterDescriptor(description=DESCRIPTIONS[name], read_only=True, dynamic_typing=True)
        value, kind = node.declare_parameter(name, default, descriptor).value, type(getattr(Options, name))
        if type(value) is not kind and (type(value), kind) != (int, float):
            raise InputError(f"Parameter '{name}' is {value!r}, and must be of type {kind.__name__}.")
        values[name] = value
    options = Options(**values)
    options.check()
    return options


def _load(node: Node, options: Options) -> tuple["Setup", "Robot", bool, "World"]:
    listener = None if options.robot_description else DescriptionListener(node)
    from physeval_model.robot.wire_profile import WireProfile
    from physeval_ros.episodes import read_setup

    setup = read_setup(options.start, options.task, options.seed)
    robot, from_topic = _load_robot(options, listener)
    if options.wire == "default":
        robot.profile = robot.profile.model_copy(update={"wire": WireProfile()})
    return setup, robot, from_topic, _load_world(robot, options)


def _run(
    node: Node, guard: Guard, options: Options, setup: "Setup", robot: "Robot", from_topic: bool, world: "World"
) -> None:
    from physeval_ros.episodes import Episodes
    from physeval_ros.loop import Loop
    from physeval_ros.tf import state_publisher
    from physeval_ros.virtual_robot import VirtualRobot
    from physeval_ros.wire import Wire

    wire = Wire(robot)
    guard.refuse(wire)
    virtual = VirtualRobot(node, robot, wire, options, lambda: guard.check(wire))
    episodes = Episodes(node, robot, world, virtual, options)
    loop, first = Loop(node, virtual, episodes), warmed_up(world, lambda: episodes.prepare(setup))
    if not from_topic:
        node.create_publisher(String, ROBOT_DESCRIPTION, LATCHED_QOS).publish(String(data=robot.description))
    # A full collection over torch's objects would stall the frames, and the exit.
    gc.freeze()
    # From here on there may be a bag to close, which no signal, nor a second one, may interrupt.
    for number in STOP_SIGNALS:
        signal.signal(number, lambda *_: loop.stop())
    with ExitStack() as stack:
        episodes.open_bag(setup)
        stack.callback(episodes.close_bag, {})
        source = "the topic" if from_topic else "the parameter" if options.robot_description else "the profile"
        node.get_logger().info(
            f"Robot '{robot.name}' (URDF from {source}) is running in the {options.world} world, "
            f"with cameras {', '.join(robot.cameras)} at {robot.profile.rate_hz:g} Hz. "
            f"No live driver is in {guard.scope}: start the policy with the same settings."
        )
        if options.tf:
            stack.enter_context(state_publisher(node, robot, wire))
        stack.enter_context(virtual)
        loop.run(setup, first)
    for number in STOP_SIGNALS:
        signal.signal(number, signal.SIG_IGN)


def _load_robot(options: Options, listener: DescriptionListener | None) -> tuple["Robot", bool]:
    """The robot, and whether its URDF came from the topic."""
    from physeval_model.robot.description import from_topic
    from physeval_model.robot.profile import read_profile
    from physeval_model.robot.robot import Robot

    if listener is None:
        return Robot(options.profile, options.robot_description), False
    profile = read_profile(options.profile)
    description = listener.wait(required=profile.urdf is None)
    if description is None:
        return Robot(options.profile), False
    try:
        return Robot(options.profile, from_topic(description, profile)), True
    except InputError as error:
        raise InputError(f"{error} The URDF came from the topic {listener.topic}.") from error


def _load_world(robot: "Robot", options: Options) -> "World":
    if options.world == "imagined":
        from physeval_model.imagination.world import ImaginedWorld

        return ImaginedWorld(robot, options.model, sampling_steps=options.sampling_steps or None)
    try:
        from physeval_model.twin.world import TwinWorld
    except ModuleNotFoundError as error:
        raise InputError(f"The twin needs {error.name}, which comes with physeval's `twin` extra.") from error
    return TwinWorld(robot)
