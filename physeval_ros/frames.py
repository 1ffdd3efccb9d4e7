"""Publishing frames: all that the drivers would, under one stamp, and the ticks between one frame and the next."""

import math
import time
from collections import defaultdict, deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor

import numpy as np
from rclpy.node import Node
from rosgraph_msgs.msg import Clock

from physeval_model.robot.robot import Robot
from physeval_ros import messages
from physeval_ros.bag import Bag
from physeval_ros.bag_tf import BagTf
from physeval_ros.cameras import CameraPublisher
from physeval_ros.moment import Moment
from physeval_ros.states import StatePublisher
from physeval_ros.timekeeper import Timekeeper
from physeval_ros.topics import CLOCK, FRAMES_QOS, Stream
from physeval_ros.wire import Wire

CLOCK_RATE_HZ = 200
"""A timer on sim time fires at most once a tick, and policies stream at up to this rate."""


class FramePublisher:
    """Draws on the caller's thread, which may own a GL context, and sends on another while the world goes on."""

    def __init__(
        self, node: Node, robot: Robot, wire: Wire, keeper: Timekeeper, with_clock: bool, check: Callable[[], None]
    ) -> None:
        self._keeper, self._check, self._ticks = keeper, check, math.ceil(CLOCK_RATE_HZ * robot.period_s)
        self._states, self._cameras = StatePublisher(node, robot, wire), CameraPublisher(node, robot, wire)
        self._clock = node.create_publisher(Clock, CLOCK, FRAMES_QOS) if with_clock else None
        self._tf = BagTf(robot, wire)
        self._sender = ThreadPoolExecutor(1, "frames")
        self._sending: deque[Future[None]] = deque()
        self._sent_s = 0.0

    @property
    def clock_is_heard(self) -> bool:
        return bool(self._clock and self._clock.get_subscription_count())

    def publish(self, moment: Moment, bag: Bag | None, after_s: float, gap_s: float) -> None:
        """Send it no sooner than `after_s` after the frame before, and spread its ticks over `gap_s`.

        Blocks rather than let frames pile up.
        """
        images = self._cameras.draw(moment, recording=bag is not None)
        self._join(leave=2)
        self._sending.append(self._sender.submit(self._send, moment, images, bag, after_s))
        self._sending.append(self._sender.submit(self._tick, self._sending[-1], moment.step, gap_s))

    def flush(self) -> None:
        """Until the last frame is out. A policy on sim time must have had its ticks too."""
        self._join(leave=0 if self.clock_is_heard else 1)

    def close(self) -> None:
        self._sender.shutdown()

    def _join(self, leave: int) -> None:
        while len(self._sending) > leave:
            self._sending.popleft().result()

    def _send(self, moment: Moment, images: dict[Stream, np.ndarray], bag: Bag | None, after_s: float) -> None:
        time.sleep(max(self._sent_s + after_s - time.monotonic(), 0))
        self._check()
        self._sent_s, stamp_ns = time.monotonic(), self._keeper.stamp_frame(moment.step)
        # The images go last: a policy that wakes on one then reads the time and the joints of that image.
        if self._clock:
            self._clock.publish(Clock(clock=messages.stamp(stamp_ns)))
        self._states.send(moment, stamp_ns, bag)
        self._cameras.send(moment, images, stamp_ns, bag)
        if bag:
            if moment.step == 0:
                self._tf.write_static(bag, stamp_ns)
            self._tf.write(bag, moment.joints, stamp_ns)

    def _tick(self, frame: Future[None], step: int, gap_s: float) -> None:
        frame.result()
        clock = self._clock if self.clock_is_heard else None
        due: dict[float, list[str]] = defaultdict(list)
        for topic, count in (self._states.repeats(step) | ({CLOCK: self._ticks} if clock else {})).items():
            for index in range(1, count):
                due[index / count].append(topic)
        # Sim time waits for its ticks, however late they are. The wall clock does not.
        paced = clock and self._keeper.clock.lockstep
        began_s = time.monotonic() if paced else self._sent_s
        for share, topics in sorted(due.items()):
            time.sleep(max(began_s + share * gap_s - time.monotonic(), 0))
            if not paced and time.monotonic() > began_s + gap_s:
                return
            stamp_ns = self._keeper.stamp_between(share, CLOCK in topics)
            for topic in topics:
                if clock and topic == CLOCK:
                    clock.publish(Clock(clock=messages.stamp(stamp_ns)))
                else:
                    self._states.repeat(topic, stamp_ns)
