import itertools
import time
from contextlib import ExitStack

import pytest
from action_msgs.msg import GoalStatusArray
from rclpy.context import Context
from rclpy.node import Node
from sensor_msgs.msg import JointState

from physeval_ros import guard as guarding
from physeval_ros.guard import Guard, LiveDriver
from stand_ins import Topics

WIRE = Topics()
CELLS = itertools.count()


@pytest.fixture(scope="module")
def contexts(domain):
    """Two DDS participants: the robot's, and everyone else's."""
    pair = Context(), Context()
    for context in pair:
        context.init([])
    # A participant lasts as long as its context has a node.
    keepers = [Node(f"keeper_{index}", context=context) for index, context in enumerate(pair)]
    yield pair
    for keeper in keepers:
        keeper.destroy_node()
        keeper.context.shutdown()


@pytest.fixture
def make(contexts, monkeypatch):
    monkeypatch.setattr(guarding, "DISCOVERY_S", 0)
    monkeypatch.setattr(guarding, "NAMING_S", 60)
    cell = f"/cell_{next(CELLS)}"
    with ExitStack() as stack:

        def make(name, ours=False, **settings):
            node = Node(name, context=contexts[not ours], namespace=cell, enable_rosout=False, **settings)
            stack.callback(node.destroy_node)
            return node

        yield make


def take_posts(node):
    node.create_publisher(JointState, "joint_states", 1)
    node.create_subscription(JointState, "joint_commands", print, 1)
    return node


def until(condition):
    deadline_s = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline_s
        time.sleep(0.01)


def alarm(guard):
    with pytest.raises(LiveDriver) as raised:
        until(lambda: guard.check(WIRE))
    return str(raised.value)


@pytest.mark.parametrize(
    ("deed", "words"),
    [
        (lambda node: node.create_publisher(JointState, "joint_states", 1), "publishes {}/joint_states."),
        (
            lambda node: node.create_subscription(JointState, "joint_commands", print, 1),
            "listens to {}/joint_commands.",
        ),
        (
            lambda node: node.create_publisher(GoalStatusArray, "arm/follow_joint_trajectory/_action/status", 1),
            "serves {}/arm/follow_joint_trajectory.",
        ),
    ],
)
def test_any_of_a_drivers_deeds_stops_the_robot_for_good(make, deed, words):
    guard = Guard(node := take_posts(make("sim_robot", ours=True)))
    guard.check(WIRE)
    deed(driver := make("piper"))
    assert f"Node {node.get_namespace()}/piper {words.format(node.get_namespace())}" in (text := alarm(guard))
    assert ("`observers`" in text) == ("listens" in words)
    driver.destroy_node()
    until(lambda: "piper" not in node.get_node_names())
    with pytest.raises(LiveDriver):
        guard.check(WIRE)


def test_policies_tools_and_named_observers_come_and_go(make):
    guard = Guard(node := take_posts(make("sim_robot", ours=True)), observers="logger, /*/dagger_*")
    policy = make("policy")
    policy.create_subscription(JointState, "joint_states", print, 1)
    policy.create_publisher(JointState, "joint_commands", 1)
    take_posts(make("other_cell", cli_args=["--ros-args", "-r", "__ns:=/elsewhere"]))
    for name in ("_ros2cli_123", "rosbag2_recorder", "foxglove_bridge", "logger", "dagger_1"):
        (watcher := make(name)).create_subscription(JointState, "joint_commands", print, 1)
        until(lambda: guard.check(WIRE) or node.count_subscribers("joint_commands") == 2)
        guard.check(WIRE)
        watcher.destroy_node()
        until(lambda: guard.check(WIRE) or node.count_subscribers("joint_commands") == 1)
    make("logger").create_publisher(JointState, "joint_states", 1)
    assert "/logger publishes" in alarm(guard)


def test_a_second_robot_is_refused_and_one_that_got_in_is_noticed(make):
    first = Guard(take_posts(make("sim_robot", ours=True)))
    second = make("sim_robot")
    until(lambda: second.count_publishers("joint_states"))
    with pytest.raises(LiveDriver, match=r"Refusing to start.*/sim_robot .*publishes"):
        Guard(second).refuse(WIRE)
    first.check(WIRE)
    take_posts(second)
    assert "/sim_robot publishes" in alarm(first)


def test_remapped_topics_are_guarded_under_their_new_names(make):
    swap = ["--ros-args", "-r", "joint_commands:=arm_in", "-r", "arm_in:=joint_commands"]
    guard = Guard(node := take_posts(make("sim_robot", ours=True, cli_args=swap)))
    make("piper").create_subscription(JointState, "arm_in", print, 1)
    assert f"listens to {node.get_namespace()}/arm_in" in alarm(guard)
