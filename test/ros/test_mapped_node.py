"""One node in lockstep, whose profile maps every part of the wire, met over DDS."""

import os
import sys
from itertools import pairwise

import numpy as np
import pytest
import yaml
from builtin_interfaces.msg import Duration
from rclpy.action import ActionClient
from rclpy.qos import ReliabilityPolicy, qos_profile_sensor_data
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import CameraInfo, CompressedImage, Image, JointState
from std_msgs.msg import Float64MultiArray, String
from std_srvs.srv import SetBool
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from physeval_model.recordings.start import read_start
from physeval_model.robot.wire_topics import nanoseconds
from physeval_msgs.msg import ActionChunk, EpisodeEvent
from physeval_msgs.srv import Step
from physeval_ros.client import RobotClient
from physeval_ros.images import read_depth_m, read_rgb
from physeval_ros.messages import stamp
from physeval_ros.options import Options
from physeval_ros.process import SimProcess
from physeval_ros.topics import EVENTS_QOS, LATCHED_QOS
from ros_client import arrive, frames_until, publisher, receive, skip

PERIOD_NS = 33_333_333
SUCCEEDED, CANCELED, ABORTED = 4, 5, 6
WIRE = """
conventions:
  right_joint6: {sign: -1, unit: deg, offset: 10}
  right_gripper: {unit: mm}
states:
  joint_states: {}
  arm/state: {joints: &arm {hand: right_gripper, roll: right_joint6, finger: right_joint8}, rate_hz: 90}
commands:
  action_chunk: {type: ActionChunk}
  arm/goal: {type: JointState, joints: *arm}
  arm/commands: {type: Float64MultiArray, joints: [right_joint6, left_joint6]}
  arm/joint_trajectory: {type: JointTrajectory}
actions:
  arm/follow_joint_trajectory: {type: FollowJointTrajectory}
  hand/gripper_cmd: {type: GripperCommand, joints: [left_gripper]}
cameras:
  left_wrist:
    {color: eye/rgb/image, depth: eye/depth/image, frame_id: eye, color_encoding: bgr8, depth_encoding: 32FC1,
     rate_hz: 15, qos: {reliability: best_effort}}
"""
# There is no wheel of the real one. This takes the same parameter and topics, and tells what it was given.
STATE_PUBLISHER = f"""#!{sys.executable}
import rclpy, rclpy.qos
from sensor_msgs.msg import JointState
from std_msgs.msg import String
rclpy.init()
node = rclpy.create_node("robot_state_publisher")
latched = rclpy.qos.QoSProfile(depth=1, durability=rclpy.qos.DurabilityPolicy.TRANSIENT_LOCAL)
description = String(data=node.declare_parameter("robot_description", "").value)
node.create_publisher(String, "robot_description", latched).publish(description)
node.create_subscription(JointState, "joint_states", lambda _: None, 1)
rclpy.spin(node)
"""


@pytest.fixture(scope="module")
def sim(small_profile, tmp_path_factory):
    folder = tmp_path_factory.mktemp("mapped")
    profile = {"extends": str(small_profile), "wire": yaml.safe_load(WIRE), "limits": {"left_joint6": {"upper": 0.6}}}
    (folder / "mapped.yaml").write_text(yaml.safe_dump(profile, sort_keys=False))
    for name in ("share/ament_index/resource_index/packages", "lib/robot_state_publisher"):
        (folder / name).mkdir(parents=True)
        (program := folder / name / "robot_state_publisher").write_text(STATE_PUBLISHER)
    program.chmod(0o755)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AMENT_PREFIX_PATH", str(folder), prepend=os.pathsep)
        process = SimProcess(Options(str(folder / "mapped.yaml"), world="twin", clock="lockstep", patience_s=0.2))
    with process:
        yield process
        assert process.stop() == 0


@pytest.fixture(scope="module")
def connected(sim):
    with RobotClient(["head"], check=sim.check) as client:
        client.next_frame()
        yield client


@pytest.fixture
def client(connected):
    assert connected.reset("place").success
    return connected


def result(client, future):
    client.wait_until(future.done, "an answer")
    return future.result()


@pytest.fixture(scope="module")
def call(connected):
    services = {
        name: connected.node.create_client(kind, name) for name, kind in {"/pause": SetBool, "/step": Step}.items()
    }
    connected.wait_until(lambda: all(service.service_is_ready() for service in services.values()), "the services")
    # An answer is lost if the node does not know the caller yet.
    skip(connected, 10)
    return lambda name, **request: result(
        connected, services[name].call_async(services[name].srv_type.Request(**request))
    )


@pytest.fixture
def paused(client, call):
    assert call("/pause", data=True).success
    yield
    assert call("/pause", data=False).success
    skip(client, 3)


@pytest.fixture(scope="module")
def chunks(connected):
    return publisher(connected, ActionChunk, "/action_chunk")


def collect(client, kind, topic, count, qos=100):
    heard = []
    subscription = client.node.create_subscription(kind, topic, heard.append, qos)
    client.wait_until(lambda: len(heard) >= count, topic)
    client.node.destroy_subscription(subscription)
    return heard[:count]


def trajectory(names, rows, step_s):
    times = [Duration(sec=int(t), nanosec=round(t % 1 * 1e9)) for t in step_s * np.arange(1, len(rows) + 1)]
    points = [JointTrajectoryPoint(positions=row, time_from_start=time) for row, time in zip(rows, times, strict=True)]
    return JointTrajectory(joint_names=names, points=points)


def test_names_order_and_units_hold_both_ways_and_a_subset_leaves_the_rest(client):
    goals = publisher(client, JointState, "/arm/goal")
    goals.publish(JointState(name=["roll", "hand"], position=[-20.0, 30.0], velocity=[np.nan] * 2, effort=[np.nan]))
    arrive(client, {"right_joint6": -20, "right_gripper": 30}, tolerance=0.2)
    targets = receive(client, JointState, "/joint_targets")
    wanted = {**read_start("place").joints, "right_joint6": np.radians(30), "right_gripper": 0.03}
    assert dict(zip(targets.name, targets.position, strict=True)) == pytest.approx(wanted, abs=1e-4)
    state = receive(client, JointState, "/arm/state")
    assert state.name == ["hand", "roll", "finger"]
    assert state.position.tolist() == pytest.approx([30, -20, 0.015], rel=0.01)
    assert len(state.velocity) == len(state.effort) == 3


def test_an_array_moves_its_joints_in_order_within_limits_and_a_bad_one_moves_nothing(client, sim):
    commands = publisher(client, Float64MultiArray, "/arm/commands")
    commands.publish(Float64MultiArray(data=[25.0, 1e308]))
    arrive(client, {"left_joint6": 0.6})
    for data, cause in (([0.0], "1 positions for 2 joints"), ([0.0, np.nan], "nan for 'left_joint6'")):
        commands.publish(Float64MultiArray(data=data))
        client.wait_until(lambda cause=cause: cause in sim.output, cause)
    joints = skip(client, 5).joints
    assert (joints["right_joint6"], joints["left_joint6"]) == pytest.approx((25, 0.6), rel=0.01)


def test_a_trajectory_replaces_a_running_one(client):
    trajectories = publisher(client, JointTrajectory, "/arm/joint_trajectory")
    trajectories.publish(trajectory(["left_joint6"], [[0.3], *[[0.3]] * 200, [0.5]], 0.2))
    arrive(client, {"left_joint6": 0.3})
    trajectories.publish(trajectory(["left_joint6"], [[-0.2]], 0.2))
    frames = arrive(client, {"left_joint6": -0.2})
    assert max(frame.joints["left_joint6"] for frame in frames) < 0.31


def test_a_camera_has_its_own_topics_encodings_rate_and_qos(client):
    colour, later = collect(client, Image, "/eye/rgb/image", 2, qos_profile_sensor_data)
    depth, jpeg, info = (
        receive(client, kind, topic, qos_profile_sensor_data)
        for kind, topic in (
            (Image, "/eye/depth/image"),
            (CompressedImage, "/eye/rgb/image/compressed"),
            (CameraInfo, "/eye/rgb/camera_info"),
        )
    )
    assert (colour.encoding, depth.encoding) == ("bgr8", "32FC1")
    assert {message.header.frame_id for message in (colour, depth, jpeg, info)} == {"eye"}
    assert (nanoseconds(later.header.stamp) - nanoseconds(colour.header.stamp)) % (2 * PERIOD_NS) == 0
    photograph = read_start("place").views["left_wrist"]
    for message in (colour, jpeg):
        np.testing.assert_allclose(read_rgb(message).mean(axis=(0, 1)), photograph.rgb.mean(axis=(0, 1)), atol=4)
    assert np.median(read_depth_m(depth)) == pytest.approx(np.median(photograph.depth_m), abs=0.01)
    (offer,) = client.node.get_publishers_info_by_topic("/eye/rgb/image")
    assert offer.qos_profile.reliability == ReliabilityPolicy.BEST_EFFORT


def test_the_clock_runs_on_while_idle_and_a_reset_never_sets_it_back(client):
    ticks, states = [], []
    subscriptions = [
        client.node.create_subscription(Clock, "/clock", lambda tick: ticks.append(nanoseconds(tick.clock)), 1000),
        client.node.create_subscription(JointState, "/arm/state", states.append, 1000),
    ]
    client.wait_until(lambda: ticks and states, "the clock")
    heard_ns = max(ticks[0], nanoseconds(states[0].header.stamp))
    frames_until(client, lambda frame: frame.stamp_ns > heard_ns)
    stamps = [client.next_frame().stamp_ns for _ in range(5)]
    # More than four, if this process fell behind and lost frames.
    periods, rest_ns = divmod(stamps[-1] - stamps[0], PERIOD_NS)
    assert periods >= 4 and rest_ns == 0
    assert client.reset("stack").success
    last_ns = skip(client, 3).stamp_ns
    client.wait_until(lambda: min(ticks[-1], nanoseconds(states[-1].header.stamp)) > last_ns, "the clock to go on")
    for subscription in subscriptions:
        client.node.destroy_subscription(subscription)
    assert all(0 < later - tick <= PERIOD_NS for tick, later in pairwise(ticks))
    assert set(stamps) < set(ticks)
    assert sum(stamps[0] <= tick < stamps[-1] for tick in ticks) == periods * 7
    assert sum(stamps[0] <= nanoseconds(state.header.stamp) < stamps[-1] for state in states) == periods * 3


def test_a_paused_robot_moves_only_by_steps(client, call, paused):
    first = client.reset()
    stepped = call("/step", frames=3)
    assert nanoseconds(stepped.stamp) - nanoseconds(first.stamp) == 3 * PERIOD_NS
    assert nanoseconds(call("/step").stamp) - nanoseconds(first.stamp) == 4 * PERIOD_NS
    assert client.reset().ended.steps == 4


def test_stamped_chunks_of_any_length_give_the_same_motion(client, sim, chunks, call, paused):
    def after_five_frames():
        last_ns = nanoseconds(call("/step", frames=5).stamp)
        return frames_until(client, lambda frame: frame.stamp_ns == last_ns)[-1].joints["left_joint6"]

    targets, paths = 0.5 * np.sin(np.linspace(0.1, 2.5, 24)), []
    for length, marker in (1, "elbow"), (8, "knee"), (24, "ankle"):
        begin_ns = nanoseconds(client.reset().stamp) + 3 * PERIOD_NS
        for row in range(0, 24, length):
            rows = targets[row:][:length].tolist()
            chunk = ActionChunk(joint_names=["left_joint6"], period_s=PERIOD_NS / 1e9, positions=rows)
            chunk.header.stamp = stamp(begin_ns + row * PERIOD_NS)
            chunks.publish(chunk)
        # Its refusal shows that the node has read all before it.
        chunks.publish(ActionChunk(joint_names=[marker], period_s=0.1, positions=[0.0]))
        client.wait_until(lambda marker=marker: f"'{marker}'" in sim.output, "the node to read the chunks")
        paths.append([after_five_frames() for _ in range(6)])
    assert max(paths[2]) > 0.45
    np.testing.assert_allclose(paths[:2], [paths[2]] * 2, atol=0.002)


def test_each_episode_ends_with_the_judges_verdict(client, tmp_path):
    events = []
    client.node.create_subscription(EpisodeEvent, "/episode_events", events.append, EVENTS_QOS)
    assert client.reset("stack", seed=7).success
    (tmp_path / "free.yaml").write_text("instruction: Wave.\n")
    ended = client.reset(task=str(tmp_path / "free.yaml")).ended
    assert (ended.task, ended.seed, ended.judged, ended.success, ended.valid) == ("stack", 7, True, False, True)
    assert ended.reason
    assert "neither a file nor a bundled task" in client.reset(task="juggle").message
    free = client.reset().ended
    assert (free.episode, free.instruction, free.judged) == (ended.episode + 1, "Wave.", False)
    client.wait_until(lambda: events[-2:] == [ended, free], "the events")


def test_a_state_publisher_gets_the_cameras_frames_and_the_fingers(client, robot):
    assert '<link name="eye"' in receive(client, String, "/tf_description", LATCHED_QOS).data
    assert client.node.count_publishers("/robot_description") == 1
    client.wait_until(lambda: client.node.count_subscribers("/urdf_joint_states"), "it to listen")
    state = receive(client, JointState, "/urdf_joint_states")
    joints = dict(zip(state.name, state.position, strict=True))
    assert set(joints) == {joint.name for joint in robot.urdf.actuated_joints}
    assert joints["right_joint7"] == pytest.approx(-read_start("place").joints["right_gripper"] / 2, abs=1e-3)


@pytest.fixture(scope="module")
def control():
    return pytest.importorskip("control_msgs.action", reason="control_msgs comes only with a ROS install.")


@pytest.fixture(scope="module")
def send(connected, control):
    kinds = {"/arm/follow_joint_trajectory": control.FollowJointTrajectory, "/hand/gripper_cmd": control.GripperCommand}
    clients = {kind.Goal: ActionClient(connected.node, kind, name) for name, kind in kinds.items()}
    connected.wait_until(lambda: all(client.server_is_ready() for client in clients.values()), "the servers")
    skip(connected, 10)

    def send(goal):
        feedback = []
        sent = clients[type(goal)].send_goal_async(goal, lambda message: feedback.append(message.feedback))
        return result(connected, sent), feedback

    return send


def test_a_trajectory_goal_gives_feedback_and_succeeds(client, control, send):
    handle, feedback = send(control.FollowJointTrajectory.Goal(trajectory=trajectory(["right_joint6"], [[40.0]], 0.5)))
    answer = result(client, handle.get_result_async())
    assert (answer.status, answer.result.error_code) == (SUCCEEDED, 0)
    assert client.latest_frame().joints["right_joint6"] == pytest.approx(40, abs=0.2)
    assert feedback[5].joint_names == ["right_joint6"]
    assert 12 < feedback[5].actual.positions[0] < feedback[5].desired.positions[0] < 40


def test_a_goal_is_refused_canceled_replaced_or_ended_by_a_reset(client, control, send):
    def goal(name="left_joint6", step_s=20.0, **more):
        return control.FollowJointTrajectory.Goal(trajectory=trajectory([name], [[-3.0]], step_s), **more)

    assert not send(goal("elbow"))[0].accepted
    handle, feedback = send(goal())
    client.wait_until(lambda: len(feedback) > 5, "feedback")
    assert result(client, handle.cancel_goal_async()).goals_canceling
    assert result(client, handle.get_result_async()).status == CANCELED
    assert skip(client, 10).joints["left_joint6"] == pytest.approx(skip(client, 5).joints["left_joint6"], abs=1e-3)

    (first, _), (second, _) = send(goal()), send(goal())
    assert "replaced" in result(client, first.get_result_async()).result.error_string
    client.reset()
    assert result(client, second.get_result_async()).status == ABORTED

    tolerance = pytest.importorskip("control_msgs.msg").JointTolerance(name="left_joint6", position=0.1)
    too_fast, _ = send(goal(step_s=0.3, path_tolerance=[tolerance]))
    answer = result(client, too_fast.get_result_async())
    assert (answer.status, answer.result.error_code) == (ABORTED, answer.result.PATH_TOLERANCE_VIOLATED)


def test_a_gripper_goal(client, control, send):
    def goal(position):
        made = control.GripperCommand.Goal()
        made.command.position = position
        return made

    assert not send(goal(np.nan))[0].accepted
    handle, feedback = send(goal(0.02))
    answer = result(client, handle.get_result_async())
    assert (answer.status, answer.result.reached_goal, answer.result.stalled) == (SUCCEEDED, True, False)
    assert feedback[1].position > answer.result.position == pytest.approx(0.02, abs=0.001)
    handle, _ = send(goal(3.56))
    assert result(client, handle.get_result_async()).result.position == pytest.approx(0.076, abs=0.001)
