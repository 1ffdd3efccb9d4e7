"""Publishing frames: all that the drivers would, under one stamp."""

import time
from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor

import numpy as np
from rclpy.node import Node
from sensor_msgs.msg import CameraInfo, Image, JointState
from std_msgs.msg import Header

from physeval_model.robot.robot import Robot
from physeval_model.world import Observation
from physeval_ros import messages
from physeval_ros.bag import Bag
from physeval_ros.drawing import Drawing
from physeval_ros.images import ReusedMessages, image_message
from physeval_ros.topics import (
    CONTROLS,
    FRAMES_QOS,
    JOINT_STATES,
    JOINT_TARGETS,
    VIEWS,
    Stream,
    camera_info_topic,
    optical_frame,
)


class FramePublisher:
    """Draws on the caller's thread, which may own a GL context, and sends on another while the world goes on."""

    def __init__(self, node: Node, robot: Robot) -> None:
        self._robot, self._clock = robot, node.get_clock()
        self._states = node.create_publisher(JointState, JOINT_STATES, FRAMES_QOS)
        self._targets = node.create_publisher(JointState, JOINT_TARGETS, FRAMES_QOS)
        self._infos = {
            name: (
                node.create_publisher(CameraInfo, camera_info_topic(name), FRAMES_QOS),
                messages.camera_info(m.camera),
            )
            for name, m in robot.cameras.items()
        }
        streams = [Stream(camera, kind) for camera in robot.cameras for kind in (*VIEWS, *CONTROLS)]
        self._images = {stream: node.create_publisher(Image, stream.topic, FRAMES_QOS) for stream in streams}
        self._drawing, self._messages = Drawing(), ReusedMessages()
        self._sender = ThreadPoolExecutor(1, "frames")
        self._sending: deque[Future[None]] = deque()
        self._sent_s = 0.0
        self.stamp_ns = 0
        """The stamp of the last frame sent."""

    def publish(
        self, observation: Observation, previous: Observation, targets: np.ndarray, bag: Bag | None, gap_s: float = 0
    ) -> None:
        """Send the frame no sooner than `gap_s` after the one before. Blocks rather than let frames pile up."""
        heard = [stream for stream, publisher in self._images.items() if publisher.get_subscription_count()]
        recorded = [stream for stream in self._images if bag and stream.kind in VIEWS]
        images = self._drawing.draw(observation, dict.fromkeys(heard + recorded))
        velocities = (observation.joints - previous.joints) / self._robot.period_s
        self.flush(leave=1)
        self._sending.append(
            self._sender.submit(self._send, observation.joints, velocities, targets, images, bag, gap_s)
        )

    def flush(self, leave: int = 0) -> None:
        while len(self._sending) > leave:
            self._sending.popleft().result()

    def close(self) -> None:
        self._sender.shutdown()

    def _send(
        self,
        joints: np.ndarray,
        velocities: np.ndarray,
        targets: np.ndarray,
        images: dict[Stream, np.ndarray],
        bag: Bag | None,
        gap_s: float,
    ) -> None:
        time.sleep(max(self._sent_s + gap_s - time.monotonic(), 0))
        self._sent_s = time.monotonic()
        self.stamp_ns = max(self._clock.now().nanoseconds, self.stamp_ns + 1)
        stamp = messages.stamp(self.stamp_ns)
        headers = {camera: Header(stamp=stamp, frame_id=optical_frame(camera)) for camera in self._infos}

        # The state goes first: a policy that wakes on an image then reads the joints of that image.
        names, header = self._robot.joint_names, Header(stamp=stamp)
        small = [
            (self._states, messages.joint_state(header, names, joints, velocities)),
            (self._targets, JointState(header=header, name=names, position=targets.tolist())),
        ]
        for camera, (publisher, info) in self._infos.items():
            info.header = headers[camera]
            small.append((publisher, info))
        for publisher, message in small:
            publisher.publish(message)
            if bag:
                bag.write(publisher.topic_name, message, self.stamp_ns)
        for stream, image in images.items():
            if (publisher := self._images[stream]).get_subscription_count():
                publisher.publish(
                    self._messages.get(publisher.topic_name, image, headers[stream.camera], image_message)
                )
        if bag:
            views = {
                self._images[s].topic_name: (image, headers[s.camera]) for s, image in images.items() if s.kind in VIEWS
            }
            bag.write_views(views, self.stamp_ns)
