"""`physeval init`, on bags as drivers write them. What it drafts must import unedited."""

from xml.etree import ElementTree

import cv2
import numpy as np
import pytest
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from physeval_model.bundled import SHARE
from physeval_model.drafting.arms import find_arms, match_joints
from physeval_model.drafting.cameras import camera_name
from physeval_model.drafting.fingers import find_grippers
from physeval_model.recordings.episode import read_episode
from physeval_model.robot.profile import read_profile
from physeval_model.robot.robot import Robot
from physeval_model.robot.urdf import parse_urdf

URDF = SHARE / "urdf/dual_arm.urdf"
K, D = np.array([50.0, 0, 31, 0, 50, 23, 0, 0, 1]), np.array([-0.2, 0.05, 0, 0, 0])


class Drivers:
    """Writes a ROS 1 bag if the name ends in .bag."""

    def __init__(self, path):
        self.path, self.old, self.rows = path, path.suffix == ".bag", []
        self.types = get_typestore(Stores.ROS1_NOETIC if self.old else Stores.ROS2_JAZZY)
        if self.old:
            self.types.register(
                get_types_from_msg("geometry_msgs/TransformStamped[] transforms", "tf2_msgs/msg/TFMessage")
            )

    def make(self, kind, *fields):
        return self.types.types[kind.replace("/", "/msg/")](*fields)

    def header(self, time_s, frame=""):
        stamp = self.make("builtin_interfaces/Time", *divmod(round((100 + time_s) * 1e9), 10**9))
        return self.make("std_msgs/Header", *[0] * self.old, stamp, frame)

    def joints(self, topic, names, positions, rate_hz):
        for time_s in np.arange(0, 0.6, 1 / rate_hz):
            fields = self.header(time_s), names, np.array(positions, float), np.empty(0), np.empty(0)
            self.rows.append((time_s, topic, self.make("sensor_msgs/JointState", *fields)))

    def camera(self, colour, depth, frame, rate_hz):
        bgr, roi = np.zeros((48, 64, 3), np.uint8), self.make("sensor_msgs/RegionOfInterest", 0, 0, 0, 0, False)
        for time_s in np.arange(0, 0.6, 1 / rate_hz):
            header = self.header(time_s, frame)
            image = self.make("sensor_msgs/Image", header, 48, 64, "bgr8", 0, 192, bgr.ravel())
            if colour.endswith("compressed"):
                image = self.make("sensor_msgs/CompressedImage", header, "jpeg", cv2.imencode(".jpg", bgr)[1])
            lens = "plumb_bob", D, K, np.eye(3).ravel(), np.zeros(12), 0, 0, roi
            info = self.make("sensor_msgs/CameraInfo", header, 48, 64, *lens)
            self.rows += [(time_s, colour, image), (time_s, colour.partition("image_raw")[0] + "camera_info", info)]
            if depth:
                metres = np.ones(48 * 64, np.float32).view(np.uint8)
                self.rows.append(
                    (time_s, depth, self.make("sensor_msgs/Image", header, 48, 64, "32FC1", 0, 256, metres))
                )

    def static(self, parent, child, xyz, xyzw):
        parts = self.make("geometry_msgs/Vector3", *xyz), self.make("geometry_msgs/Quaternion", *xyzw)
        fields = self.header(0, parent), child, self.make("geometry_msgs/Transform", *parts)
        stamped = self.make("geometry_msgs/TransformStamped", *fields)
        self.rows.append((0, "/tf_static", self.make("tf2_msgs/TFMessage", [stamped])))

    def write(self):
        serialize, connections = self.types.serialize_ros1 if self.old else self.types.serialize_cdr, {}
        with rosbag1.Writer(self.path) if self.old else rosbag2.Writer(self.path, version=8) as writer:
            for time_s, topic, message in sorted(self.rows, key=lambda row: row[0]):
                if topic not in connections:
                    connections[topic] = writer.add_connection(topic, message.__msgtype__, typestore=self.types)
                writer.write(connections[topic], round((100 + time_s) * 1e9), serialize(message, message.__msgtype__))
        return self.path


def imported(physeval, bag, profile):
    status, printed = physeval("import", bag, "--profile", profile, "--out", profile.with_name("data"))
    assert status == 0, printed
    return read_episode(next(profile.with_name("data").glob("episodes/*.episode")))


def test_a_cobot_magics_ros_1_bag_gives_a_profile_that_imports_it(physeval, robot, tmp_path):
    drivers, out, joints = Drivers(tmp_path / "run.bag"), tmp_path / "draft.yaml", robot.home.copy()
    joints[13] = 0.03
    for side, arm in zip(("left", "right"), joints.reshape(2, 7), strict=True):
        drivers.joints(f"/puppet/joint_{side}", [f"joint{i}" for i in range(7)], arm, 200)
        drivers.joints(f"/master/joint_{side}", [f"joint{i}" for i in range(7)], arm * 0.9, 50)
    for letter in "flr":
        drivers.camera(
            f"/camera_{letter}/color/image_raw", f"/camera_{letter}/depth/image_raw", f"{letter}_optical", 15
        )
    status, printed = physeval("init", "--urdf", URDF, "--bag", drivers.write(), "--out", out)
    assert status == 0, printed
    assert "joint0 is right_joint1" in printed and "Left to do" in printed and "# TO DO" in out.read_text()

    draft, bundled = Robot(out, draft=True), read_profile("cobot_magic")
    assert (draft.profile.grippers, draft.profile.wire.states) == (bundled.grippers, bundled.wire.states)
    assert draft.profile.wire.commands.items() <= bundled.wire.commands.items()
    links = {name: camera.link for name, camera in draft.profile.cameras.items()}
    assert links == {"camera_f": None, "camera_l": "left_link6", "camera_r": "right_link6"}
    topics = draft.profile.wire.cameras["camera_l"]
    assert (topics.rate_hz, topics.color_encoding, topics.depth_encoding) == (15, "bgr8", "32FC1")
    assert (draft.lenses["camera_f"].coefficients, draft.profile.rate_hz) == (tuple(D), 30)
    episode = imported(physeval, drivers.path, out)
    np.testing.assert_allclose([draft.home, episode.joints[5], episode.commands[5] / 0.9], [joints] * 3, atol=1e-4)


def test_the_urdf_the_mounts_and_the_units_come_from_the_bag(physeval, robot, tmp_path):
    drivers, out = Drivers(tmp_path / "run"), tmp_path / "new/draft.yaml"
    drivers.rows.append((0, "/robot_description", drivers.make("std_msgs/String", URDF.read_text())))
    names = [name.replace("gripper", "jaw_width") for name in robot.joint_names]
    drivers.joints("/joint_states", [*names, "wheel"], [*robot.home * np.tile([180 / np.pi] * 6 + [1000], 2), 3], 30)
    drivers.camera("/cell/eye/color/image_raw/compressed", None, "eye_optical", 30)
    drivers.static("right_link5", "eye_link", (0.1, 0, 0), (0, 0, np.sqrt(0.5), np.sqrt(0.5)))
    drivers.static("eye_link", "eye_optical", (0.02, 0, 0), (0, 0, 0, 1))
    status, printed = physeval("init", "--bag", drivers.write(), "--out", out)
    assert status == 0, printed
    assert "no commands" in printed and "colour only" in printed and "wheel matched no joint" in printed

    whole = Robot(out)
    assert whole.link_names[whole.cameras["cell_eye"].link] == "right_link5"
    expected = [[0, -1, 0, 0.1], [1, 0, 0, 0.02], [0, 0, 1, 0], [0, 0, 0, 1]]
    np.testing.assert_allclose(whole.cameras["cell_eye"].T_link_optical, expected, atol=1e-5)
    assert whole.profile.wire.cameras["cell_eye"].color == "cell/eye/color/image_raw"
    np.testing.assert_allclose(whole.home, robot.home, atol=1e-4)


def test_a_urdf_alone_gives_a_draft_and_nothing_is_overwritten(physeval, robot, tmp_path):
    out = tmp_path / "draft.yaml"
    assert "Give --urdf" in physeval("init", "--out", out)[1]
    assert "absent.urdf" in physeval("init", "--urdf", tmp_path / "absent.urdf", "--out", out)[1]
    assert "is not a bag" in physeval("init", "--urdf", URDF, "--bag", URDF, "--out", out)[1]
    assert not any(tmp_path.iterdir())
    assert physeval("init", "--urdf", URDF, "--out", out)[0] == 0
    assert Robot(out, draft=True).joint_names == robot.joint_names
    text = out.read_text()
    assert "exists" in physeval("init", "--urdf", URDF, "--out", out)[1]
    assert out.read_text() == text


def test_the_last_joint_of_a_bare_arm_is_no_gripper():
    text = URDF.read_text().replace('type="prismatic"', 'type="fixed"')
    assert find_grippers(parse_urdf(text, "", [])) == {}


ARM = [f"joint{i}" for i in range(1, 7)]


@pytest.mark.parametrize(
    ("topic", "names", "last"),
    [
        ("right/joint_states", [*ARM, "gripper"], "right_gripper"),
        ("right/joint_states", [*ARM, "joint7", "joint8"], "right_joint8"),
        ("follower_right/states", ["waist", "shoulder", "elbow", "roll", "angle", "rotate", "claw"], "right_gripper"),
        ("joint_states", [*(f"right_{name}" for name in ARM), "right_opening"], "right_gripper"),
    ],
)
def test_a_drivers_names_are_matched_to_one_arm(robot, topic, names, last):
    joints = list(match_joints(robot, find_arms(robot), topic, names)[0].values())
    assert (joints[:6], joints[-1], len(joints)) == ([f"right_{name}" for name in ARM], last, len(names))


def test_order_is_from_the_base_outwards_however_the_urdf_lists_its_joints(robot):
    root = ElementTree.fromstring(robot.description)
    root[:] = root[::-1]
    backwards = Robot(description=ElementTree.tostring(root, "unicode"))
    joints, _ = match_joints(backwards, find_arms(backwards), "puppet/joint_left", [f"joint{i}" for i in range(7)])
    assert tuple(joints.values()) == robot.joint_names[:7]


def test_a_cameras_streams_share_a_name():
    streams = "camera/camera/color/image_raw", "camera/camera/aligned_depth_to_color/image_raw", "image_raw/compressed"
    assert set(map(camera_name, streams)) == {"camera"}
    assert camera_name("cam_high/color/image_rect_raw") == camera_name("cam_high/color/camera_info") == "cam_high"
