"""A policy as robots' users have them, with no PhysEval in it: `runner.py MANNER`. Tests copy it beside their study.

It homes a gripper far out of range, waits for Enter, and never says that it is done.
"""

import os
import sys
import time

import rclpy
from sensor_msgs.msg import Image, JointState
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

manner = sys.argv[1]
rclpy.init()
node = rclpy.create_node("runner")
states, images = [], []
node.create_subscription(JointState, "joint_states", states.append, 1)
node.create_subscription(Image, "camera/head/color/image_raw", lambda image: images.append(image.header), 1)
commands = node.create_publisher(JointState, "joint_commands", 10)
trajectories = node.create_publisher(JointTrajectory, "joint_trajectory", 10)


def next_frame():
    seen = len(images)
    while len(images) == seen or not states:
        rclpy.spin_once(node)
    return dict(zip(states[-1].name, states[-1].position, strict=True))


while not (commands.get_subscription_count() and trajectories.get_subscription_count()):
    time.sleep(0.01)
first = next_frame()["left_joint1"]
settings = [os.environ.get(name) for name in ("ROS_DOMAIN_ID", "ROS_AUTOMATIC_DISCOVERY_RANGE", "ROS_STATIC_PEERS")]
print("pid", os.getpid(), *settings, f"first {first:.3f}")

if manner == "trajectory":
    point = JointTrajectoryPoint(positions=[first + 0.3])
    point.time_from_start.sec = 1
    while abs(next_frame()["left_joint1"] - first) < 1e-3:
        trajectories.publish(JointTrajectory(joint_names=["left_joint1"], points=[point]))
    sys.exit()
if manner == "drives":
    node.create_publisher(JointState, "joint_states", 10)
    time.sleep(1000)
while manner == "misnames":
    commands.publish(JointState(name=["elbow"], position=[0.0]))
    next_frame()

while next_frame()["left_gripper"] > 0.06:
    commands.publish(JointState(name=["left_joint1", "left_gripper"], position=[first, -0.34]))
print("Told:", input("Enter the task:"))
for step in range(10**6):
    commands.publish(
        JointState(name=["left_joint1", "left_gripper"], position=[first + 0.3 * min(step / 20, 1), -0.34])
    )
    if manner == "streams":
        time.sleep(0.005)
        continue
    next_frame()
    if manner == "crashes" and step == 3:
        raise MemoryError("out of memory")
    if manner == "says" and step == 3:
        print("Finished.")
