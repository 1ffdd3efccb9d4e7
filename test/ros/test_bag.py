import signal

import numpy as np
import pytest
import yaml
from rosbags.highlevel import AnyReader
from sensor_msgs.msg import JointState
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from physeval_ros.bag import Bag
from physeval_ros.client import RobotClient
from physeval_ros.images import read_depth_m, read_rgb
from physeval_ros.messages import nanoseconds
from physeval_ros.options import Options
from physeval_ros.process import SimProcess
from physeval_ros.topics import VIEWS
from ros_client import arrive


def read_bag(folder):
    topics = {}
    with AnyReader([folder]) as reader:
        for connection, _, data in reader.messages():
            topics.setdefault(connection.topic, []).append(reader.deserialize(data, connection.msgtype))
    return topics


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_each_episode_leaves_a_whole_bag(robot, small_profile, tmp_path, number):
    (tmp_path / "episode_0000").write_text("someone else's")
    with (
        SimProcess(Options(profile=str(small_profile), world="twin", record=str(tmp_path))) as sim,
        RobotClient(["head"], VIEWS, sim.check) as client,
    ):
        client.next_frame()
        assert not client.reset("nowhere").success
        response = client.reset("stack", seed=7)
        client.send_chunk(["left_joint6"], [0.1, 0.2], 0.1)
        frames = arrive(client, {"left_joint6": 0.2})
        assert sim.stop(number) == 0
        assert "Traceback" not in sim.output

    assert sorted(path.name for path in tmp_path.iterdir()) == ["episode_0000", "episode_0001", "episode_0002"]
    assert (tmp_path / "episode_0000").read_text() == "someone else's"
    assert response.bag == str(tmp_path / "episode_0002")
    assert (tmp_path / "episode_0002/episode_0002.mcap").is_file()
    metadata = yaml.safe_load((tmp_path / "episode_0002/metadata.yaml").read_text())
    assert metadata["rosbag2_bagfile_information"]["custom_data"]["seed"] == "7"
    before, bag = read_bag(tmp_path / "episode_0001"), read_bag(tmp_path / "episode_0002")
    assert "/action_chunk" not in before
    assert list(bag["/action_chunk"][0].positions) == [0.1, 0.2]
    assert bag["/robot_description"][0].data == robot.description

    stamps = [nanoseconds(state.header.stamp) for state in bag["/joint_states"]]
    assert nanoseconds(before["/joint_states"][-1].header.stamp) < stamps[0] == nanoseconds(response.stamp)
    for camera in robot.cameras:
        for topic in ("color/image_raw/compressed", "color/camera_info", "aligned_depth_to_color/image_raw"):
            assert [nanoseconds(m.header.stamp) for m in bag[f"/camera/{camera}/{topic}"]] == stamps
    last, index = frames[-1], stamps.index(frames[-1].stamp_ns)
    np.testing.assert_array_equal(bag["/joint_states"][index].position, last.state.position)
    assert bag["/joint_targets"][index].position[robot.joint_names.index("left_joint6")] == 0.2
    depth_m = read_depth_m(bag["/camera/head/aligned_depth_to_color/image_raw"][index])
    np.testing.assert_array_equal(depth_m, last.depth_m("head"))
    rgb = read_rgb(bag["/camera/head/color/image_raw/compressed"][index])
    assert np.abs(rgb.astype(int) - last.rgb("head")).mean() < 5


def test_a_command_with_empty_arrays_can_be_read_back(tmp_path):
    bag = Bag(tmp_path, {}, print)
    bag.write("/joint_commands", JointState(name=["a"], position=[0.5]), 1)
    bag.write(
        "/joint_trajectory", JointTrajectory(joint_names=["a"], points=[JointTrajectoryPoint(positions=[0.25])]), 2
    )
    bag.close()
    topics = read_bag(bag.path)
    assert list(topics["/joint_commands"][0].position) == [0.5]
    assert list(topics["/joint_trajectory"][0].points[0].positions) == [0.25]


def test_a_bag_that_cannot_be_finished_is_reported_once(tmp_path):
    errors = []
    bag = Bag(tmp_path, {}, errors.append)
    (bag.path / "metadata.yaml").mkdir()
    bag.write("/joint_states", JointState(), 1)
    bag.close()
    bag.close()
    assert len(errors) == 1
    assert f"{bag.path} is incomplete" in errors[0]
