import hashlib
import json
import signal
from pathlib import Path

import numpy as np
import yaml
from ament_index_python import get_package_share_directory
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from rclpy.serialization import deserialize_message
from scipy.spatial.transform import Rotation
from sensor_msgs.msg import JointState
from std_msgs.msg import String
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from bags import files, read_bag, read_notes, read_raw
from physeval_model.bundled import SHARE
from physeval_model.geometry.poses import pose
from physeval_model.robot.wire_topics import nanoseconds
from physeval_msgs.msg import EpisodeEvent
from physeval_ros.bag import MAX_WAITING_FRAMES, Bag
from physeval_ros.bag_files import is_whole
from physeval_ros.bag_recovery import recover, unfinished
from physeval_ros.client import RobotClient
from physeval_ros.images import read_depth_m, read_rgb
from physeval_ros.options import Options
from physeval_ros.process import SimProcess
from physeval_ros.topics import VIEWS
from ros_client import arrive


def look_up(bag, index, frame):
    """The frame's pose in the root, as tf2 would chain it."""
    edges = {edge.child_frame_id: edge for edge in [*bag["/tf_static"][0].transforms, *bag["/tf"][index].transforms]}
    T = np.eye(4)
    while frame in edges:
        shift, turn = edges[frame].transform.translation, edges[frame].transform.rotation
        R = Rotation.from_quat([turn.x, turn.y, turn.z, turn.w]).as_matrix()
        T, frame = pose(R, np.array([shift.x, shift.y, shift.z])) @ T, edges[frame].header.frame_id
    return T


def test_each_episode_leaves_a_whole_bag(robot, small_profile, tmp_path):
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
        assert sim.stop(signal.SIGTERM) == 0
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
    played = [(time_ns, topic) for topic, *_, time_ns, _ in read_raw(response.bag)]
    assert played[0][0] == stamps[0] and (stamps[0], "/robot_description") in played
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
    np.testing.assert_allclose(
        look_up(bag, index, bag["/camera/left_wrist/color/camera_info"][index].header.frame_id),
        robot.cameras["left_wrist"].pose(robot.link_poses(np.array(last.state.position))),
        atol=1e-6,
    )

    (event,), notes = bag["/episode_events"], read_notes(response.bag)
    assert (event.steps, event.judged, event.success) == (len(stamps) - 1, True, False)
    assert (notes["task"], notes["verdict"], notes["reason"]) == ("stack", "failure", event.reason)
    assert json.loads(bag["/episode_notes"][-1].data) == notes
    calibration = json.loads(notes["calibration"])["left_wrist"]
    assert (calibration["link"], calibration["width"]) == ("left_link6", 80)
    assert "joint_states" in json.loads(notes["profile_json"])["wire"]["states"]


def test_a_killed_node_leaves_finished_bags_whole_and_the_open_one_recoverable(tmp_path):
    with (
        SimProcess(Options(record=str(tmp_path))) as sim,
        RobotClient(["head"], check=sim.check) as client,
    ):
        client.next_frame()
        response = client.reset(seed=7)
        finished = files(tmp_path / "episode_0000")
        client.send_chunk(["left_joint6"], [0.1, 0.2], 0.1)
        arrive(client, {"left_joint6": 0.2})
        for _ in range(MAX_WAITING_FRAMES + 2):
            client.next_frame()
        assert sim.stop(signal.SIGKILL) == -signal.SIGKILL

    assert is_whole(tmp_path / "episode_0000") and files(tmp_path / "episode_0000") == finished
    assert unfinished(tmp_path) == [Path(response.bag)]
    copy = recover(Path(response.bag)).path
    bag, notes = read_bag(copy), read_notes(copy)
    weights = (SHARE / "config/models/mini/model.safetensors").read_bytes()
    assert (notes["seed"], notes["model"], notes["model_sha256"]) == ("7", "mini", hashlib.sha256(weights).hexdigest())
    assert "verdict" not in notes and notes["recovered_from"] == "episode_0001"
    assert list(bag["/action_chunk"][0].positions) == [0.1, 0.2]
    stamps = [nanoseconds(image.header.stamp) for image in bag["/camera/head/color/image_raw/compressed"]]
    assert stamps[0] == nanoseconds(response.stamp) and len(stamps) > 1
    assert stamps == [nanoseconds(state.header.stamp) for state in bag["/joint_states"]][: len(stamps)]


def test_a_type_that_rosbags_does_not_know_is_defined_as_ros_defines_it(tmp_path):
    bag = Bag(tmp_path, {}, print)
    bag.write("/episode_events", EpisodeEvent(seed=7, reason="På bordet", score=12.5), 1)
    bag.write("/diagnostics", DiagnosticArray(status=[DiagnosticStatus(level=DiagnosticStatus.ERROR)]), 2)
    bag.close()
    bag.write("/late", JointState(), 3)
    topics = read_bag(bag.path)
    assert topics["/diagnostics"][0].status[0].level == 2 and "/late" not in topics
    ((digest, data),) = [(row[2], row[-1]) for row in read_raw(bag.path) if row[0] == "/episode_events"]
    assert deserialize_message(data, EpisodeEvent) == EpisodeEvent(seed=7, reason="På bordet", score=12.5)
    built = Path(get_package_share_directory("physeval"), "../physeval_msgs/msg/EpisodeEvent.json")
    assert digest == json.loads(built.read_text())["type_hashes"][0]["hash_string"]


def test_the_description_takes_the_first_frames_time_and_is_kept_if_none_comes(tmp_path):
    for frames, times_ns in (([900], {900}), ([], {5})):
        bag = Bag(tmp_path, {}, print)
        bag.write("/robot_description", String(data="<robot/>"), 5, latched=True)
        for time_ns in frames:
            bag.write("/joint_states", JointState(), time_ns)
        bag.close()
        assert {time_ns for *_, time_ns, _ in read_raw(bag.path)} == times_ns
        assert read_bag(bag.path)["/robot_description"][0].data == "<robot/>"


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
