"""Listening for commands on every topic, and handing them to the episode's scheduler."""

import re
import threading
import time
from functools import partial
from typing import Any

from rclpy.node import Node
from sensor_msgs.msg import JointState
from trajectory_msgs.msg import JointTrajectory

from physeval_model.errors import InputError
from physeval_model.imagination.scheduler import Scheduler
from physeval_model.world import Chunk
from physeval_msgs.msg import ActionChunk
from physeval_ros.bag import Bag
from physeval_ros.messages import read_command
from physeval_ros.topics import ACTION_CHUNK, CHUNKS_QOS, JOINT_COMMANDS, JOINT_TRAJECTORY, STREAMS_QOS

THROTTLE_S = 5.0
MAX_CAUSES = 20
"""How many different refusals are logged within one throttling period."""


class CommandListener:
    """Callbacks run on the executor's thread, and `take` on the world's."""

    def __init__(self, node: Node, scheduler: Scheduler) -> None:
        self._node, self._lock = node, threading.Lock()
        self.scheduler = scheduler
        self.bag: Bag | None = None
        self._logged_s: dict[str, float] = {}
        self._subscriptions = [
            node.create_subscription(kind, topic, partial(self._on_command, node.resolve_topic_name(topic)), qos)
            for kind, topic, qos in (
                (ActionChunk, ACTION_CHUNK, CHUNKS_QOS),
                (JointTrajectory, JOINT_TRAJECTORY, STREAMS_QOS),
                (JointState, JOINT_COMMANDS, STREAMS_QOS),
            )
        ]

    def take(self) -> Chunk:
        with self._lock:
            return self.scheduler.take(time.monotonic())

    def discard_unread(self) -> None:
        """Drop the commands that wait in the middleware. Call it on the executor's thread."""
        for subscription in self._subscriptions:
            with subscription.handle:
                for _ in range(subscription.qos_profile.depth):
                    if subscription.handle.take_message(subscription.msg_type, True) is None:
                        break

    def _on_command(self, topic: str, message: Any) -> None:
        arrival_s, now_ns = time.monotonic(), self._node.get_clock().now().nanoseconds
        if self.bag:
            self.bag.write(topic, message, now_ns)
        try:
            command = read_command(message, now_ns)
            with self._lock:
                self.scheduler.submit(command, arrival_s)
        except InputError as error:
            self._warn(f"Refused a command on {topic}. {error}", arrival_s)

    def _warn(self, text: str, now_s: float) -> None:
        """Throttled by cause, so that a stream of one mistake does not hide another."""
        self._logged_s = {cause: at_s for cause, at_s in self._logged_s.items() if now_s - at_s < THROTTLE_S}
        cause = re.sub(r"\d+", "", text)
        if cause not in self._logged_s and len(self._logged_s) < MAX_CAUSES:
            self._logged_s[cause] = now_s
            self._node.get_logger().warning(text)
