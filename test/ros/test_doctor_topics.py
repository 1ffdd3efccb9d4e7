"""`physeval doctor --topics`, against a driver with known faults."""

import time
from dataclasses import replace

from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import CameraInfo, Image, JointState
from std_msgs.msg import Float64MultiArray, Header

from physeval_model.checkup.findings import Area, Checkup
from physeval_model.checkup.topics import TopicCheck, wanted_topics
from physeval_model.geometry.lens import Lens
from physeval_model.robot.camera_info import message_lens
from physeval_model.robot.robot import Robot
from physeval_ros import checkup, messages
from physeval_ros.client import RobotClient


def test_each_fault_of_a_driver_is_named_with_its_key(small_profile):
    robot = Robot(small_profile)
    head = robot.cameras["head"]
    bent = Lens(head.camera, "equidistant", (-0.5, 0, 0, 0))
    info = messages.camera_info(replace(head, camera=bent.pinhole, lens=bent))
    assert message_lens(info, "") == bent
    with RobotClient() as driver:
        node, listeners = driver.node, []
        states = node.create_publisher(JointState, "joint_states", 10)
        colour = node.create_publisher(Image, "camera/head/color/image_raw", qos_profile_sensor_data)
        depth = node.create_publisher(Image, "camera/head/aligned_depth_to_color/image_raw", 10)
        infos = node.create_publisher(CameraInfo, "camera/head/color/camera_info", 10)
        node.create_publisher(Image, "camera/left_wrist/color/image_raw", 10)
        node.create_subscription(Float64MultiArray, "joint_commands", print, 10)

        def publish():
            now, past = (Header(stamp=messages.stamp(time.time_ns() - ago * 10**9)) for ago in (0, 60))
            states.publish(JointState(header=now, name=robot.joint_names[:-1], position=[90.0, *robot.home[1:-1]]))
            colour.publish(Image(header=past, width=80, height=60, step=240, encoding="bgr8", data=bytes(14400)))
            depth.publish(Image(width=40, height=30, step=80, encoding="16UC1", data=bytes(2400)))
            infos.publish(info)
            listeners.append(node.count_subscribers("/action_chunk") + node.count_subscribers("/joint_commands"))

        node.create_timer(0.1, publish)
        heard = checkup.listen(wanted_topics(robot), 2)
    assert set(listeners) == {1}, "Whoever listens to commands counts as a live driver."
    TopicCheck(Area(found := Checkup(), "topics"), robot, heard).run()
    said = {level: " ".join(f.text for f in found.findings if f.level == level) for level in ("warning", "fault")}
    for cause in (
        "lacks right_gripper",
        "left_joint1 at 90",
        "depth is 40×30",
        "aligned_depth_to_color/image_raw do not advance",
        "s behind those of /joint_states",
        "offers /camera/left_wrist/color/image_raw, but nothing came",
        "Nothing publishes camera/right_wrist/color/image_raw",
        "joint_commands is a Float64MultiArray",
    ):
        assert cause in said["fault"]
    for cause in "wire.cameras.head.rate_hz", "reliability to best_effort", "head.color_encoding", "pixels apart":
        assert cause in said["warning"]
