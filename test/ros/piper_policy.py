"""A Cobot Magic policy with no PhysEval in it: `piper_policy.py blocking|streaming`. It puts red on blue.

It knows the robot only as AgileX's SDK does, and the front camera by its calibration.
"""

import sys
import time

import numpy as np
import rclpy
from sensor_msgs.msg import CameraInfo, Image, JointState

A_M, D_M = (0, 0, 0.28503, -0.02198, 0, 0), (0.123, 0, 0, 0.25075, 0, 0.091 + 0.135)
ALPHA, THETA = np.radians([0, -90, 0, 90, -90, 90]), np.radians([0, -172.22, -102.78, 0, 0, 0])
T_LEFT_CAMERA = np.array([[0, -0.848048, 0.529919, -0.02], [-1, 0, 0, -0.3], [0, -0.529919, -0.848048, 0.65]])
NAMES, RATE_HZ, STREAM_HZ = [f"joint{index}" for index in range(7)], 30, 200
OPEN, SHUT = 3.56, -0.34
IMAGES = [f"/camera_{camera}/color/image_raw" for camera in "flr"]
TOPICS = dict.fromkeys(IMAGES, Image) | {"/puppet/joint_left": JointState, "/puppet/joint_right": JointState}
TOPICS |= {"/camera_f/depth/image_raw": Image, "/camera_f/color/camera_info": CameraInfo}
latest = {}


def stamps():
    return {(latest[topic].header.stamp.sec, latest[topic].header.stamp.nanosec) for topic in IMAGES}


def wait_for_images(seen=None):
    while len(latest) < len(TOPICS) or len(stamps()) > 1 or stamps() == seen:
        rclpy.spin_once(node)
    return stamps()


def top_of(channel):
    """The middle of the top of the thing whose colour is mostly this channel."""
    colour, depth, k = latest[IMAGES[0]], latest["/camera_f/depth/image_raw"], latest["/camera_f/color/camera_info"].k
    rgb = np.reshape(colour.data, (colour.height, colour.width, 3)).astype(int)
    v, u = np.nonzero(rgb[..., channel] > 1.6 * np.delete(rgb, channel, axis=-1).max(axis=-1) + 10)
    z = np.frombuffer(depth.data, np.uint16).reshape(rgb.shape[:2])[v, u] / 1000
    points = (T_LEFT_CAMERA @ [(u - k[2]) / k[0] * z, (v - k[5]) / k[4] * z, z, np.ones_like(z)]).T
    points = points[points[:, 2] < 0.06]
    return np.median(points[points[:, 2] > np.quantile(points[:, 2], 0.9) - 0.008], axis=0)


def fingertips(joints):
    T = np.eye(4)
    for a, d, alpha, theta in zip(A_M, D_M, ALPHA, THETA + joints, strict=True):
        c, s, ca, sa = np.cos(theta), np.sin(theta), np.cos(alpha), np.sin(alpha)
        T = T @ [[c, -s, 0, a], [s * ca, c * ca, -sa, -sa * d], [s * sa, c * sa, ca, ca * d], [0, 0, 0, 1]]
    return T


def reach(point, joints):
    """With the hand pointing down, and closing along the base's y."""

    def miss(joints):
        T = fingertips(joints)
        return np.concatenate([T[:3, 3] - point, 0.1 * T[:2, 2], [0.1 * T[0, 1]]])

    for _ in range(40):
        jacobian = np.column_stack([miss(joints + 1e-6 * row) - miss(joints) for row in np.eye(6)]) / 1e-6
        joints = joints - np.clip(np.linalg.lstsq(jacobian, miss(joints), rcond=1e-4)[0], -0.2, 0.2)
    return joints


def plan():
    red, blue, joints = top_of(0), top_of(2), np.array(latest["/puppet/joint_left"].position[:6])
    rows = []
    for point, height_m, gripper, steps in [
        (red, 0.03, OPEN, 20),
        (red, 0.03, OPEN, 3),
        (red, -0.02, OPEN, 10),
        (red, -0.02, SHUT, 13),
        (red, 0.03, SHUT, 8),
        (blue, 0.05, SHUT, 16),
        (blue, 0.018, SHUT, 9),
        (blue, 0.018, OPEN, 7),
        (blue, 0.07, OPEN, 10),
    ]:
        before, joints = joints, reach(np.add(point, (0, 0, height_m)), joints)
        rows += [[*row, gripper] for row in np.linspace(before, joints, steps + 1)[1:]]
    return rows


def send(left):
    for arm, position in zip(arms, (left, right), strict=True):
        arm.publish(JointState(name=NAMES, position=position))


if __name__ == "__main__":
    rclpy.init()
    node = rclpy.create_node("piper_policy")
    for topic, kind in TOPICS.items():
        node.create_subscription(kind, topic, lambda message, topic=topic: latest.update({topic: message}), 1)
    arms = [node.create_publisher(JointState, f"/master/joint_{side}", 10) for side in ("left", "right")]
    seen = wait_for_images()
    while not all(arm.get_subscription_count() for arm in arms):
        seen = wait_for_images(seen)
    rows, right = plan(), latest["/puppet/joint_right"].position
    if sys.argv[1] == "blocking":
        for row in rows:
            seen = wait_for_images(seen)
            send(row)
        wait_for_images(seen)
    else:
        # A busy machine delays rows, and skips none.
        for row in rows:
            until_s = time.monotonic() + 1 / RATE_HZ - 0.5 / STREAM_HZ
            while time.monotonic() < until_s:
                send(row)
                time.sleep(1 / STREAM_HZ)
