"""The one path of every command, whichever topic or action it came by: into the robot's terms, and onto the queue."""

import re
import threading
import time
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from rclpy.node import Node
from rclpy.serialization import deserialize_message
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray
from trajectory_msgs.msg import JointTrajectory

from physeval_model.errors import InputError
from physeval_model.robot.command_messages import read_command
from physeval_model.robot.robot import Robot
from physeval_model.robot.scheduler import Scheduler, Span
from physeval_model.world import Chunk
from physeval_msgs.msg import ActionChunk
from physeval_ros.bag import Bag
from physeval_ros.limits import RateLimit, brief, check_size
from physeval_ros.timekeeper import Timekeeper
from physeval_ros.wire import CommandPort, Wire

TYPES = {kind.__name__: kind for kind in (ActionChunk, JointTrajectory, JointState, Float64MultiArray)}
THROTTLE_S = 5.0
MAX_CAUSES = 20
"""How many different refusals are logged within one throttling period."""


class CommandListener:
    """Callbacks run on the executor's thread, and `take` on the world's."""

    def __init__(self, node: Node, robot: Robot, wire: Wire, keeper: Timekeeper) -> None:
        self._node, self._robot, self._keeper, self._lock = node, robot, keeper, threading.Lock()
        self.scheduler = Scheduler(robot, 1, robot.home)
        self.bag: Bag | None = None
        self.accepted, self.refused, self.refusal = 0, 0, ""
        self.on_queued: Callable[[Span], None] = lambda _: None
        self._logged_s: dict[str, float] = {}
        self._rates: dict[str, RateLimit] = defaultdict(RateLimit)
        self._subscriptions = [
            # Raw, so that a message past the limits is refused before the costly work of decoding it.
            node.create_subscription(
                TYPES[port.type],
                topic,
                partial(self._on_bytes, node.resolve_topic_name(topic), port),
                port.qos,
                raw=True,
            )
            for topic, port in wire.commands.items()
        ]

    def discard_unread(self) -> None:
        """Drop the commands that wait in the middleware. Call it on the executor's thread."""
        for subscription in self._subscriptions:
            with subscription.handle:
                for _ in range(subscription.qos_profile.depth):
                    if subscription.handle.take_message(subscription.msg_type, True) is None:
                        break

    def begin(self, scheduler: Scheduler, bag: Bag | None) -> None:
        self.scheduler, self.bag = scheduler, bag
        self.accepted, self.refused, self.refusal = 0, 0, ""

    def take(self) -> Chunk:
        with self._lock:
            # As of the stride's first frame, so that in lockstep the answer to each frame has a row of its own.
            return self.scheduler.take(self._keeper.clock.scheduler_s(self.scheduler.steps + 1))

    def hold(self, joints: list[int], positions: np.ndarray) -> None:
        with self._lock:
            self.scheduler.hold(joints, positions)

    def admit(self, topic: str) -> None:
        """Call it as each command comes. It raises for those that come too fast."""
        self._rates[topic].admit(time.monotonic())

    def submit(self, topic: str, port: CommandPort, message: Any) -> Span | None:
        """None if it is refused."""
        clock = self._keeper.clock
        if bag := self.bag:
            bag.write(topic, message, clock.now_ns())
        try:
            command = read_command(self._robot, port, message, clock.delay_s)
            with self._lock:
                span = self.scheduler.submit(command, clock.scheduler_s())
        except InputError as error:
            self.refuse(topic, error)
            return None
        self.accepted += 1
        self.on_queued(span)
        length = span.due[-1] - span.begin + command.delay_s / self._robot.period_s
        self._keeper.heard((topic, frozenset(span.joints)), length, self.scheduler.lag_s)
        return span

    def refuse(self, topic: str, error: InputError) -> None:
        """The log is throttled by cause, so that a stream of one mistake does not hide another."""
        self.refused, self.refusal = self.refused + 1, brief(f"Refused a command on {topic}. {error}")
        now_s, cause = time.monotonic(), re.sub(r"\d+", "", self.refusal)
        self._logged_s = {cause: at_s for cause, at_s in self._logged_s.items() if now_s - at_s < THROTTLE_S}
        if cause not in self._logged_s and len(self._logged_s) < MAX_CAUSES:
            self._logged_s[cause] = now_s
            self._node.get_logger().warning(self.refusal)

    def _on_bytes(self, topic: str, port: CommandPort, data: bytes) -> None:
        try:
            self.admit(topic)
            message = _decoded(data, port.type)
        except InputError as error:
            self.refuse(topic, error)
        else:
            self.submit(topic, port, message)


def _decoded(data: bytes, kind: str) -> Any:
    check_size(data, kind)
    try:
        return deserialize_message(data, TYPES[kind])
    except (RuntimeError, UnicodeError) as error:
        raise InputError(f"Its bytes are no {kind}. Build the sender with the node's message definitions.") from error
