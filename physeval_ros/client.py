"""The robot from a policy's side of the wire: whole frames in, chunks and resets out. It loads no model."""

import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
import rclpy
from numpy.typing import ArrayLike
from rclpy.executors import SingleThreadedExecutor
from rclpy.signals import SignalHandlerOptions
from sensor_msgs.msg import Image, JointState

from physeval_model.recordings.image_messages import read_depth_m, read_rgb
from physeval_model.robot.wire_topics import nanoseconds
from physeval_msgs.msg import ActionChunk
from physeval_msgs.srv import Reset
from physeval_ros.topics import ACTION_CHUNK, CHUNKS_QOS, COLOUR, DEPTH, FRAMES_QOS, JOINT_STATES, RESET, Stream

TIMEOUT_S = 180.0
"""Long enough for a first run, in which kernels are compiled."""
KEPT_FRAMES = 60


@dataclass(eq=False)
class Frame:
    """The messages that share a stamp."""

    stamp_ns: int
    state: JointState = None
    images: dict[Stream, Image] = field(default_factory=dict)
    arrival_s: float = 0.0
    """When its last message came, by `time.monotonic`."""

    @property
    def joints(self) -> dict[str, float]:
        return dict(zip(self.state.name, self.state.position, strict=True))

    def rgb(self, camera: str, kind: str = COLOUR) -> np.ndarray:
        return read_rgb(self.images[Stream(camera, kind)])

    def depth_m(self, camera: str) -> np.ndarray:
        return read_depth_m(self.images[Stream(camera, DEPTH)])


class RobotClient:
    """A node with a ROS context and a thread of its own. Use it in a `with` block.

    `check` is called while waiting, and may raise: `SimProcess.check` turns a dead node into its error.
    """

    def __init__(
        self, cameras: Sequence[str] = (), kinds: Sequence[str] = (COLOUR,), check: Callable[[], None] = lambda: None
    ) -> None:
        self._context, self._check = rclpy.Context(), check
        rclpy.init(args=[], context=self._context, signal_handler_options=SignalHandlerOptions.NO)
        self.node = rclpy.create_node("client", context=self._context, start_parameter_services=False)
        self._streams = [Stream(camera, kind) for camera in cameras for kind in kinds]
        self._partial: dict[int, Frame] = {}
        self._frames: deque[Frame] = deque(maxlen=KEPT_FRAMES)
        self._changed, self._read_ns = threading.Condition(), 0
        self.node.create_subscription(JointState, JOINT_STATES, partial(self._on_message, None), FRAMES_QOS)
        for stream in self._streams:
            self.node.create_subscription(Image, stream.topic, partial(self._on_message, stream), FRAMES_QOS)
        self._chunks = self.node.create_publisher(ActionChunk, ACTION_CHUNK, CHUNKS_QOS)
        self._reset = self.node.create_client(Reset, RESET)
        self._closing = False
        self._thread = threading.Thread(target=self._spin, name="client", daemon=True)
        self._thread.start()

    def next_frame(self) -> Frame:
        """The oldest whole frame not yet read, of the last `KEPT_FRAMES`."""
        self.wait_until(lambda: self._frames and self._frames[-1].stamp_ns > self._read_ns, "a frame")
        with self._changed:
            frame = next(frame for frame in self._frames if frame.stamp_ns > self._read_ns)
        self._read_ns = frame.stamp_ns
        return frame

    def latest_frame(self) -> Frame:
        """The newest whole frame, or the next to come if that one has been read."""
        with self._changed:
            self._read_ns = max(self._read_ns, self._frames[-1].stamp_ns - 1 if self._frames else 0)
        return self.next_frame()

    def send_chunk(self, joint_names: Sequence[str], rows: ArrayLike, period_s: float) -> None:
        self.wait_until(self._chunks.get_subscription_count, "the robot to listen")
        positions = np.ravel(rows).astype(float).tolist()
        self._chunks.publish(ActionChunk(joint_names=joint_names, period_s=float(period_s), positions=positions))

    def reset(self, start: str = "", seed: int = 0, task: str = "") -> Reset.Response:
        """If it succeeds, the next frame read is the new episode's first."""
        self.wait_until(self._reset.service_is_ready, "the reset service")
        future = self._reset.call_async(Reset.Request(start=start, seed=seed, task=task))
        self.wait_until(future.done, "the reset")
        if future.result().success:
            self._read_ns = nanoseconds(future.result().stamp) - 1
        return future.result()

    def wait_until(self, condition: Callable[[], Any], what: str) -> None:
        deadline_s = time.monotonic() + TIMEOUT_S
        with self._changed:
            while not self._changed.wait_for(condition, 0.02):
                self._check()
                if time.monotonic() > deadline_s:
                    raise TimeoutError(f"Waited {TIMEOUT_S:g} s for {what}.")

    def __enter__(self) -> "RobotClient":
        return self

    def __exit__(self, *_: object) -> None:
        self._closing = True
        self._thread.join()
        self.node.destroy_node()
        self._context.try_shutdown()

    def _spin(self) -> None:
        executor = SingleThreadedExecutor(context=self._context)
        executor.add_node(self.node)
        while not self._closing:
            executor.spin_once(0.05)
        executor.shutdown()

    def _on_message(self, stream: Stream | None, message: Any) -> None:
        stamp_ns = nanoseconds(message.header.stamp)
        frame = self._partial.setdefault(stamp_ns, Frame(stamp_ns))
        if stream:
            frame.images[stream] = message
        else:
            frame.state = message
        if frame.state is not None and len(frame.images) == len(self._streams):
            frame.arrival_s = time.monotonic()
            self._partial = {later_ns: later for later_ns, later in self._partial.items() if later_ns > stamp_ns}
            with self._changed:
                self._frames.append(frame)
                self._changed.notify_all()
        elif len(self._partial) > KEPT_FRAMES:
            del self._partial[min(self._partial)]
