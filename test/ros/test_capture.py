"""Capturing a start from drivers that the test runs."""

import threading
from contextlib import contextmanager

import numpy as np
import pytest
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import CompressedImage, Image, JointState
from typer.testing import CliRunner

from physeval_model.cli.main import build_app
from physeval_model.errors import InputError
from physeval_model.importing.resting import Resting
from physeval_model.recordings.start import read_start
from physeval_ros.capture import listen
from physeval_ros.images import image_message, jpeg_message
from physeval_ros.messages import stamp
from physeval_ros.ros_node import ros_node

RGB = np.full((16, 16, 3), (250, 120, 10), np.uint8)


@contextmanager
def drivers(robot, silent=""):
    """The head has depth with one spike in four frames, and the wrists only JPEG."""
    with ros_node() as node:
        depths = [image_message(np.full((16, 16), mm, np.uint16)) for mm in (700, 700, 700, 9000)]
        topics = {
            "joint_states": (JointState, [JointState(name=robot.joint_names, position=robot.home.tolist())]),
            "camera/head/color/image_raw": (Image, [image_message(RGB)]),
            "camera/head/aligned_depth_to_color/image_raw": (Image, depths),
            "camera/left_wrist/color/image_raw/compressed": (CompressedImage, [jpeg_message(RGB)]),
            "camera/right_wrist/color/image_raw/compressed": (CompressedImage, [jpeg_message(RGB)]),
        }
        publishers = {t: node.create_publisher(kind, t, qos_profile_sensor_data) for t, (kind, _) in topics.items()}
        stop = threading.Event()

        def publish(tick=0):
            while not stop.wait(0.03):
                for topic, (_, messages) in topics.items():
                    if topic != silent:
                        publishers[topic].publish(messages[tick % len(messages)])
                tick += 1

        (thread := threading.Thread(target=publish)).start()
        try:
            yield
        finally:
            stop.set()
            thread.join()


def test_a_start_is_saved_from_live_topics_on_a_draft_profile(robot, tmp_path):
    (tmp_path / "draft.yaml").write_text("extends: dual_arm\ncameras: {head: {}, left_wrist: {link: left_link6}}")
    arguments = ["capture", f"--profile={tmp_path / 'draft.yaml'}", f"--out={tmp_path / 'one'}", "--timeout-s=120"]
    with drivers(robot):
        assert "left_wrist (no depth)" in CliRunner().invoke(build_app(), arguments, catch_exceptions=False).stdout
    start = read_start(tmp_path / "one")
    np.testing.assert_allclose(list(start.joints.values()), robot.home)
    np.testing.assert_array_equal(start.views["head"].rgb, RGB)
    np.testing.assert_allclose(start.views["head"].depth_m, 0.7, atol=1e-6)
    assert "exists already" in str(CliRunner().invoke(build_app(), arguments).exception)


def test_the_time_out_names_the_silent_topic(robot):
    with drivers(robot, silent := "camera/head/color/image_raw"), pytest.raises(InputError, match=f"/{silent}"):
        listen(robot, 1.5)


def test_pictures_count_only_while_the_robot_rests(robot):
    resting, colours = Resting(robot), {"head": "rgb"}

    def tick(time_s, turn, taken_s):
        state, image = JointState(name=robot.joint_names, position=(robot.home + turn).tolist()), image_message(RGB)
        state.header.stamp, image.header.stamp = stamp(round(time_s * 1e9)), stamp(round(taken_s * 1e9))
        resting.add_image("rgb", image, time_s)
        resting.add_state("joint_states", state, time_s)
        return resting.start(colours, {})

    assert [tick(time_s, 0.01 * time_s, time_s) for time_s in (1, 2, 3)] == [None] * 3 and resting.moving
    assert tick(4, 0.03, taken_s=2.5) is None
    assert tick(5, 0.03, taken_s=4.9).joints["left_joint4"] == pytest.approx(0.03)
