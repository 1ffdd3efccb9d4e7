"""What `physeval doctor` asks of ROS. It only listens, and imports ROS when called: it must load without it."""

import os
import time
from collections.abc import Sequence
from functools import partial
from importlib import import_module
from typing import TYPE_CHECKING, Any

from physeval_model.drafting.survey import Heard
from physeval_model.errors import InputError
from physeval_model.robot.robot import Robot
from physeval_ros.commands import require_ros

if TYPE_CHECKING:
    from rclpy.node import Node

NODE_NAME = "physeval_doctor"
NEEDED = ("rclpy", "cv_bridge", "physeval_msgs.msg", "physeval_msgs.srv", "sensor_msgs.msg", "trajectory_msgs.msg")
OPTIONAL = {"control_msgs.action": "action server", "launch.actions": "`ros2 launch`"}
HEARD_TYPES = ("JointState", "Image", "CompressedImage", "CameraInfo")


def describe_install() -> str:
    require_ros()
    for name in NEEDED:
        if fault := _import_fault(name):
            raise InputError(f"{name} does not import: {fault}. Run `make setup`, or build the workspace again.")
    off = [
        f" With no {name.partition('.')[0]}, there is no {use}."
        for name, use in OPTIONAL.items()
        if _import_fault(name)
    ]
    domain = os.environ.get("ROS_DOMAIN_ID") or 0
    return f"ROS 2 and PhysEval's messages load. The domain is {domain}.{''.join(off)}"


def check_wire(robot: Robot) -> None:
    from physeval_ros.wire import Wire

    Wire(robot)


def hear_description() -> str | None:
    from physeval_ros.description import DescriptionListener
    from physeval_ros.ros_node import ros_node

    with ros_node(name=NODE_NAME) as node:
        return DescriptionListener(node).wait(required=True)


def listen(wanted: Sequence[Sequence[str]], seconds: float) -> dict[str, Heard]:
    """All topics of the graph, with the messages of the first of each wanted group that is published."""
    import sensor_msgs.msg

    from physeval_ros.discovery import listening_qos
    from physeval_ros.guard import DISCOVERY_S
    from physeval_ros.ros_node import ros_node, spinning

    with ros_node(name=NODE_NAME) as node, spinning(node) as spin:
        time.sleep(DISCOVERY_S)
        graph = _graph(node)
        for group in wanted:
            published = [name for topic in group if (name := topic.lstrip("/")) in graph and graph[name].publishers]
            if published and (one := graph[published[0]]).type in HEARD_TYPES:
                kind, qos = getattr(sensor_msgs.msg, one.type), listening_qos(one.reliable)
                node.create_subscription(kind, f"/{published[0]}", partial(_add, one), qos)
        until_s = time.monotonic() + seconds
        while time.monotonic() < until_s:
            spin()
    return graph


def _graph(node: "Node") -> dict[str, Heard]:
    from physeval_ros.discovery import all_reliable, node_name

    graph = {}
    for topic, types in node.get_topic_names_and_types():
        publishers = node.get_publishers_info_by_topic(topic)
        graph[topic.lstrip("/")] = Heard(
            (publishers[0].topic_type if publishers else types[0]).rpartition("/")[2],
            publishers=list(map(node_name, publishers)),
            subscribers=node.count_subscribers(topic),
            reliable=all_reliable(publishers),
        )
    return graph


def _add(heard: Heard, message: Any) -> None:
    heard.add(message, time.time())


def _import_fault(name: str) -> str:
    try:
        import_module(name)
    except Exception as error:  # a library that was built for another NumPy or Python may raise anything
        return repr(error)
    return ""
