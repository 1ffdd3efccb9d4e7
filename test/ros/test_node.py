"""One node that serves the twin, met over DDS as a policy would meet it."""

import numpy as np
import pytest
from builtin_interfaces.msg import Duration
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import CameraInfo, JointState
from std_msgs.msg import String
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from physeval_model.recordings.start import read_start
from physeval_model.robot.robot import Robot
from physeval_model.robot.wire_topics import nanoseconds
from physeval_model.twin.world import TwinWorld
from physeval_msgs.msg import ActionChunk
from physeval_ros.client import RobotClient
from physeval_ros.options import Options
from physeval_ros.process import SimProcess
from physeval_ros.topics import LATCHED_QOS, VIEWS
from ros_client import arrive, frames_until, publisher, receive, skip

PERIOD_S = 1 / 30


@pytest.fixture(scope="module")
def sim(small_profile):
    with SimProcess(Options(profile=str(small_profile), world="twin")) as process:
        yield process
        assert process.stop() == 0
        assert "Traceback" not in process.output


@pytest.fixture(scope="module")
def connected(sim):
    with RobotClient(check=sim.check) as client:
        client.next_frame()
        yield client


@pytest.fixture
def client(connected):
    assert connected.reset("place").success
    return connected


@pytest.fixture(scope="module")
def home():
    return dict(read_start("place").joints)


def test_an_idle_robot_publishes_the_worlds_views_under_one_stamp(sim, small_profile):
    robot = Robot(small_profile)
    expected = TwinWorld(robot).reset([read_start("stack")], [0])[0]
    with RobotClient(list(robot.cameras), VIEWS, sim.check) as client:
        client.next_frame()
        response = client.reset("stack")
        frame, later = client.next_frame(), client.next_frame()
        info = receive(client, CameraInfo, "/camera/left_wrist/color/camera_info", qos_profile_sensor_data)
    assert nanoseconds(response.stamp) == frame.stamp_ns < later.stamp_ns
    assert frame.state.name == list(robot.joint_names)
    np.testing.assert_array_equal(frame.state.position, expected.joints)
    assert len(frame.state.velocity) == len(frame.state.effort) == len(robot.joint_names)
    for camera, view in expected.views().items():
        np.testing.assert_array_equal(frame.rgb(camera), view.rgb)
        np.testing.assert_allclose(frame.depth_m(camera), view.depth_m, atol=0.00051)
    camera = robot.cameras["left_wrist"].camera
    assert (info.width, info.height, *info.k[[0, 4, 2, 5]]) == (80, 60, *camera.intrinsics)
    np.testing.assert_array_equal(info.p.reshape(3, 4)[:, :3].ravel(), info.k)
    assert info.header.frame_id == frame.images["left_wrist", "color"].header.frame_id


def test_the_description_is_latched(client, robot):
    assert receive(client, String, "/robot_description", LATCHED_QOS).data == robot.description


def test_a_chunk_moves_the_joints_that_it_names(client, home):
    targets = {"right_joint6": 0.4, "left_gripper": 0.02}
    client.send_chunk(list(targets), np.linspace([home[n] for n in targets], [*targets.values()], 10), PERIOD_S)
    frames = arrive(client, targets)
    assert frames[-1].joints == pytest.approx({**home, **targets}, abs=0.01)
    joint = frames[0].state.name.index("right_joint6")
    # Not in every pair, since a client that falls behind loses frames.
    speeds = np.diff([frame.state.position[joint] for frame in frames]) / PERIOD_S
    assert (np.isclose(speeds, [frame.state.velocity[joint] for frame in frames[1:]]) & (speeds != 0)).sum() >= 3


@pytest.mark.parametrize("times_ms", [(200, 400), (0, 0), (0,)], ids=["timed", "untimed", "one point"])
def test_a_trajectory(client, times_ms):
    points = [
        JointTrajectoryPoint(positions=[0.3 * (i + 1) / len(times_ms)], time_from_start=Duration(nanosec=ms * 10**6))
        for i, ms in enumerate(times_ms)
    ]
    trajectories = publisher(client, JointTrajectory, "/joint_trajectory")
    trajectories.publish(JointTrajectory(joint_names=["left_joint6"], points=points))
    arrive(client, {"left_joint6": 0.3})


def test_a_best_effort_set_point_replaces_a_running_chunk_for_its_joint_alone(client):
    commands = publisher(client, JointState, "/joint_commands", qos_profile_sensor_data)
    client.send_chunk(["left_joint6", "right_joint6"], [[0.3, 0.3]] * 60 + [[0.6, 0.6]], PERIOD_S)
    frames_until(client, lambda frame: frame.joints["left_joint6"] > 0.2)
    commands.publish(JointState(name=["left_joint6"], position=[-0.3], velocity=[np.nan], effort=[np.nan]))
    arrive(client, {"left_joint6": -0.3, "right_joint6": 0.6})


def test_bad_commands_are_refused_whole_and_named_once(client, sim, home):
    chunks = publisher(client, ActionChunk, "/action_chunk")
    trajectories = publisher(client, JointTrajectory, "/joint_trajectory")
    commands = publisher(client, JointState, "/joint_commands")
    one, two = ["left_joint6"], ["left_joint6", "right_joint6"]
    backwards = [JointTrajectoryPoint(positions=[1.0], time_from_start=Duration(sec=sec)) for sec in (2, 1)]
    bad = {
        "nan for 'right_joint6'": (chunks, ActionChunk(joint_names=two, period_s=0.1, positions=[1.0, np.nan])),
        "whole rows": (chunks, ActionChunk(joint_names=two, period_s=0.1, positions=[1.0] * 3)),
        "period_s is 0": (chunks, ActionChunk(joint_names=one, positions=[1.0])),
        "the limit is 600 s": (chunks, ActionChunk(joint_names=one, period_s=1.0, positions=[1.0] * 1000)),
        "'elbow'": (commands, JointState(name=[*one, "elbow"], position=[1.0, 1.0])),
        "twice": (commands, JointState(name=one * 2, position=[1.0, 1.0])),
        "1 positions for 2 joints": (commands, JointState(name=two, position=[1.0])),
        "not after": (trajectories, JointTrajectory(joint_names=one, points=backwards)),
        "names no joint": (trajectories, JointTrajectory()),
    }
    for cause, (topic, message) in bad.items():
        for _ in range(20):
            topic.publish(message)
        client.wait_until(lambda cause=cause: cause in sim.output, cause)
    assert skip(client, 10).joints == pytest.approx(home, abs=0.01)
    assert all(sim.output.count(cause) < 5 for cause in bad)


def test_no_queued_action_crosses_a_reset(client, home):
    client.send_chunk(["left_joint6"], np.full(3000, 0.5), PERIOD_S)
    arrive(client, {"left_joint6": 0.5})
    assert client.reset(seed=3).success
    for _ in range(15):
        assert client.next_frame().joints == pytest.approx(home, abs=0.01)


def test_a_bad_start_is_refused_and_the_episode_goes_on(client, tmp_path):
    (tmp_path / "joints.yaml").write_text("elbow: 1\n")
    client.send_chunk(["left_joint6"], np.linspace(0, 0.5, 40), PERIOD_S)
    for start in ("nowhere", str(tmp_path)):
        response = client.reset(start)
        assert not response.success
        assert start in response.message
    arrive(client, {"left_joint6": 0.5})
