"""Listening to a robot's topics until they make a start. It publishes on none of them."""

import time
from collections.abc import Callable, Sequence
from typing import Any

from rclpy.node import Node
from sensor_msgs.msg import CompressedImage, Image, JointState

from physeval_model.errors import InputError
from physeval_model.importing.resting import Resting
from physeval_model.robot.robot import Robot
from physeval_model.robot.wire_profile import CameraTopics
from physeval_model.robot.wire_topics import camera_topics
from physeval_model.world import Start
from physeval_ros.description import DISCOVERY_S
from physeval_ros.discovery import all_reliable, listening_qos
from physeval_ros.ros_node import ros_node, spinning

NODE_NAME = "physeval_capture"
TYPES = {f"sensor_msgs/msg/{kind.__name__}": kind for kind in (Image, CompressedImage, JointState)}
SILENT_S = 2.0


def listen(robot: Robot, timeout_s: float) -> Start:
    with ros_node(name=NODE_NAME) as node, spinning(node) as spin:
        listener, deadline_s = _Listener(node, robot), time.monotonic() + timeout_s
        while (start := listener.start()) is None:
            if time.monotonic() > deadline_s:
                raise InputError(f"No start after {timeout_s:g} s. {listener.obstacle()}")
            spin()
        return start


class _Listener:
    def __init__(self, node: Node, robot: Robot) -> None:
        self._node, self._resting, self._wire = node, Resting(robot), robot.profile.wire
        self._cameras = {name: camera_topics(self._wire, name) for name in robot.profile.cameras}
        self._subscribed: set[str] = set()
        self._found_s = time.monotonic()

    def start(self) -> Start | None:
        for topic in self._wire.states:
            self._subscribe([topic], self._resting.add_state)
        colours, depths = self._images()
        # A camera has no depth only once discovery has gone quiet.
        if time.monotonic() < self._found_s + DISCOVERY_S:
            return None
        return self._resting.start(colours, depths)

    def obstacle(self) -> str:
        colours, depths = self._images()
        topics, heard_s = [*self._wire.states, *colours.values(), *depths.values()], self._resting.heard_s
        if absent := [self._node.resolve_topic_name(topic) for topic in topics if topic not in self._subscribed]:
            return f"Nothing publishes {', '.join(absent)}. Check the profile's wire, the drivers and ROS_DOMAIN_ID."
        if silent := [topic for topic in topics if heard_s.get(topic, -SILENT_S) < time.monotonic() - SILENT_S]:
            return f"Silent, though it has a publisher: {', '.join(map(self._node.resolve_topic_name, silent))}."
        if names := self._resting.unreported():
            return f"No state gives {', '.join(names)}. The profile's wire.states says what each name stands for."
        if self._resting.moving:
            return f"The robot does not come to rest: {self._resting.moving} moved last."
        return "The pictures come too slowly. Give a longer --timeout-s."

    def _images(self) -> tuple[dict[str, str], dict[str, str]]:
        """Each camera's topics. Depth is waited for if it has a publisher, or the profile names its topic."""
        colours, depths = {}, {}
        for name, topics in self._cameras.items():
            colours[name] = self._subscribe(topics.colors, self._resting.add_image) or topics.color
            named = self._wire.cameras.get(name, CameraTopics()).depth
            if depth := self._subscribe(topics.depths, self._resting.add_image) or named:
                depths[name] = depth
        return colours, depths

    def _subscribe(self, choices: Sequence[str], add: Callable[[str, Any, float], None]) -> str | None:
        """To the first that has a publisher, once."""
        if known := self._subscribed.intersection(choices):
            return known.pop()
        for topic in choices:
            publishers = self._node.get_publishers_info_by_topic(self._node.resolve_topic_name(topic))
            if publishers := [publisher for publisher in publishers if publisher.topic_type in TYPES]:

                def on_message(message: Any, topic: str = topic) -> None:
                    add(topic, message, time.monotonic())

                qos = listening_qos(all_reliable(publishers))
                self._node.create_subscription(TYPES[publishers[0].topic_type], topic, on_message, qos)
                self._subscribed.add(topic)
                self._found_s = time.monotonic()
                return topic
        return None
