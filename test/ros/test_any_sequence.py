"""One node with the shipped model, and a client that sends it anything over DDS.

Only the order of events is fixed, so what is checked must hold however the threads run.
"""

import gc
import re
import threading
import time
from pathlib import Path

import numpy as np
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import JointState
from std_srvs.srv import SetBool

from any_commands import NAMES, TOPICS, UNKNOWN, Sent, commands
from physeval_model.imagination.world import ImaginedWorld
from physeval_model.robot.robot import Robot
from physeval_model.robot.wire_topics import nanoseconds
from physeval_msgs.msg import ActionChunk
from physeval_msgs.srv import Reset, Step
from physeval_ros import limits, services
from physeval_ros.client import TIMEOUT_S, RobotClient
from physeval_ros.episodes import Episodes, read_setup
from physeval_ros.loop import Loop
from physeval_ros.options import Options
from physeval_ros.ros_node import ros_node
from physeval_ros.virtual_robot import VirtualRobot
from physeval_ros.wire import Wire
from searches import search

SERVICES = {"reset": Reset, "pause": SetBool, "step": Step}
GOOD_RESETS = st.builds(Reset.Request, start=st.sampled_from(["", "stack"]), seed=st.integers(0, 2**32 - 1))
BAD_RESETS = st.builds(Reset.Request, start=UNKNOWN) | st.builds(Reset.Request, task=UNKNOWN)
PAUSES, STEPS = st.builds(SetBool.Request, data=st.booleans()), st.builds(Step.Request, frames=st.integers(0, 3))
ENDLESS = Step.Request(frames=2**32 - 1)


class Cell:
    """The node's loop runs on a thread, and the rest is its client."""

    def __init__(self, node, robot, client, options):
        self.node, self.robot, self.client = node, robot, client
        world, setup = ImaginedWorld(robot, "mini"), read_setup("place", "", 0)
        self.virtual = VirtualRobot(node, robot, Wire(robot), options)
        episodes = Episodes(node, robot, world, self.virtual, options)
        self.loop = Loop(node, self.virtual, episodes)
        episodes.open_bag(setup)
        self.thread = threading.Thread(target=self.loop.run, args=(setup, episodes.prepare(setup)))
        self.states, self.ticks = [], []
        client.node.create_subscription(JointState, "joint_states", self.states.append, 1000)
        client.node.create_subscription(Clock, "/clock", self.ticks.append, 1000)
        self.publishers = {topic: client.node.create_publisher(kind, topic, 1000) for topic, kind in TOPICS.items()}
        self.services = {kind.Request: client.node.create_client(kind, name) for name, kind in SERVICES.items()}

    def until(self, condition):
        deadline_s = time.monotonic() + TIMEOUT_S
        while not (met := condition()):
            assert self.thread.is_alive(), "The node has died."
            assert time.monotonic() < deadline_s
            time.sleep(0.002)
        return met

    def ask(self, request):
        return self.services[type(request)].call_async(request)

    def call(self, request):
        return self.until(self.ask(request).result)

    def is_accepted(self, topic, message):
        listener = self.virtual._listener
        accepted, refused = listener.accepted, listener.refused
        self.publishers[topic].publish(message)
        self.until(lambda: listener.accepted > accepted or listener.refused > refused)
        return listener.accepted > accepted

    def check_frames(self):
        """That one more comes, and all that came before it."""
        last_ns = nanoseconds(self.call(Step.Request(frames=1)).stamp)
        self.until(lambda: nanoseconds(self.states[-1].header.stamp) >= last_ns)
        states, ticks = self.states[:], self.ticks[:]
        assert (np.diff([nanoseconds(state.header.stamp) for state in states]) > 0).all()
        assert (np.diff([nanoseconds(tick.clock) for tick in ticks]) > 0).all()
        joints = np.array([state.position for state in states])
        assert ((joints >= self.robot.lower - 1e-6) & (joints <= self.robot.upper + 1e-6)).all()
        assert np.isfinite([state.velocity for state in states]).all()
        del self.states[: len(states) - 1], self.ticks[: len(ticks) - 1]


@pytest.fixture(scope="module")
def cell(robot, tmp_path_factory):
    folder = tmp_path_factory.mktemp("any")
    wire = {topic: {"type": kind.__name__, "qos": {"reliability": "reliable"}} for topic, kind in TOPICS.items()}
    wire["positions"]["joints"] = NAMES
    head = robot.profile.cameras["head"].model_dump(mode="json")
    head["camera_info"] = str(robot.profile_path.parent / head["camera_info"])
    profile = {"extends": "dual_arm", "cameras": {"head": head}, "wire": {"commands": wire}}
    (folder / "any.yaml").write_text(yaml.safe_dump(profile))
    options = Options(clock="lockstep", patience_s=0.01, record=str(folder))
    with ros_node() as node, RobotClient() as client:
        cell = Cell(node, Robot(folder / "any.yaml"), client, options)
        gc.freeze()  # as the node's process does, for each reset collects
        with cell.virtual:
            cell.thread.start()
            try:
                # Both sides of each pair must have seen the other.
                cell.until(lambda: cell.states and all(p.get_subscription_count() for p in cell.publishers.values()))
                cell.until(lambda: all(service.service_is_ready() for service in cell.services.values()))
                yield cell
            finally:
                cell.loop.stop()
                cell.thread.join()
                gc.unfreeze()


@search(10)
@given(st.lists(commands() | PAUSES | STEPS | st.just(ENDLESS) | BAD_RESETS | GOOD_RESETS, min_size=4, max_size=8))
def test_any_sequence_keeps_joints_within_limits_stamps_rising_and_the_node_alive(cell, events):
    endless = []
    for event in [*events, SetBool.Request(data=True)]:
        if isinstance(event, Sent):
            assert cell.is_accepted(event.topic, event.message) == (not event.fault), cell.virtual.refusal
        elif isinstance(event, Step.Request) and (endless or event is ENDLESS):
            endless.append(cell.ask(event))
            cell.until(lambda: len(cell.loop._stepping) == len(endless))
        else:
            is_bad = isinstance(event, Reset.Request) and (event.task or event.start not in ("", "stack"))
            response = cell.call(event)
            assert response.success == (not is_bad)
            assert len(response.message) <= limits.MAX_REASON_CHARS
            while endless and response.success and getattr(event, "data", True):
                assert not cell.until(endless.pop().result).success
    cell.check_frames()


def test_past_a_limit_of_the_wire_the_node_refuses_at_once_and_goes_on(cell, monkeypatch):
    def chunk(name="left_joint6", rows=1):
        return ActionChunk(joint_names=[name], period_s=0.001, positions=[0.1] * rows)

    assert cell.call(Reset.Request()).success
    assert not cell.is_accepted("action_chunk", chunk("x" * 10**5))
    assert len(cell.virtual.refusal) == limits.MAX_REASON_CHARS
    assert cell.virtual.refusal.endswith("right_gripper.")
    assert not cell.is_accepted("joint_trajectory", b"\0\1\0\0 cut")
    assert "no JointTrajectory" in cell.virtual.refusal

    monkeypatch.setattr(limits, "MAX_MESSAGE_BYTES", 500)
    monkeypatch.setattr(limits, "MAX_CHUNK_BYTES", 1000)
    assert not cell.is_accepted("joint_commands", JointState(name=["left_joint6"], position=[0.1], effort=[0.0] * 100))
    assert "bytes; the limit is 500" in cell.virtual.refusal
    assert not cell.is_accepted("action_chunk", chunk(rows=200))
    assert "bytes; the limit is 1,000" in cell.virtual.refusal
    assert cell.is_accepted("action_chunk", chunk(rows=100))
    with monkeypatch.context() as patch:
        patch.setattr(limits, "MAX_COMMAND_RATE_HZ", 0)
        assert not cell.is_accepted("action_chunk", chunk())
        assert "faster than the limit" in cell.virtual.refusal

    monkeypatch.setattr(services, "MAX_OPEN_REQUESTS", 1)
    endless = cell.ask(ENDLESS)
    cell.until(lambda: cell.loop._stepping)
    assert "unanswered" in cell.call(Step.Request()).message
    assert cell.call(SetBool.Request(data=True)).success
    assert "paused" in cell.until(endless.result).message
    cell.check_frames()


def test_the_manual_names_every_topic_and_service_with_its_type(cell):
    page, node = (Path(__file__).parents[2] / "docs/ros.md").read_text(), cell.node
    rows = set(re.findall(r"^\| `(/\S+)` \| `(\w+)` \|", page, re.MULTILINE))
    asks = (node.get_publisher_names_and_types_by_node, node.get_subscriber_names_and_types_by_node)
    served = {
        (re.sub(r"^/camera/\w+", "/camera/NAME", name), types[0].rpartition("/")[2])
        for ask in (*asks, node.get_service_names_and_types_by_node)
        for name, types in ask(node.get_name(), "/")
        if not types[0].startswith(("rcl_interfaces", "type_description_interfaces")) and name != "/positions"
    }
    assert rows == served | {("/robot_description", "String"), ("/tf_description", "String")}
