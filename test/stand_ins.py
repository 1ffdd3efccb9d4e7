"""Processes for the guard's tests. Each prints a line once it is up, and ends when its input does."""

import sys
import threading
from typing import NamedTuple

import rclpy
from sensor_msgs.msg import JointState


class Topics(NamedTuple):
    driver_topics: tuple = ("joint_states",)
    command_topics: tuple = ("joint_commands",)
    actions: tuple = ("arm/follow_joint_trajectory",)


def driver(name, states, commands):
    rclpy.init()
    node = rclpy.create_node(name)
    node.create_publisher(JointState, states, 1)
    node.create_subscription(JointState, commands, print, 1)
    print("up", flush=True)
    sys.stdin.read()


def guarded():
    """The guard alone, which starts much sooner than the whole node."""
    from physeval_ros.discovery import see_whole_graph
    from physeval_ros.guard import Guard, LiveDriver

    see_whole_graph()
    rclpy.init()
    guard = Guard(rclpy.create_node("sim_robot"))
    (waiting := threading.Thread(target=sys.stdin.read, daemon=True)).start()
    print("up", flush=True)
    try:
        while waiting.is_alive():
            guard.check(Topics())
            waiting.join(0.03)
    except LiveDriver as alarm:
        print(alarm, flush=True)


if __name__ == "__main__":
    {"driver": driver, "guarded": guarded}[sys.argv[1]](*sys.argv[2:])
