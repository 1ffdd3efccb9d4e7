"""Publishing the cameras. Nothing is drawn or encoded that nobody subscribes to or records."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from rclpy.node import Node
from rclpy.publisher import Publisher
from sensor_msgs.msg import CameraInfo, CompressedImage, Image
from std_msgs.msg import Header

from physeval_model.robot.robot import Robot
from physeval_ros import messages
from physeval_ros.bag import Bag
from physeval_ros.drawing import Drawing
from physeval_ros.images import ReusedMessages, bgr_message, image_message, jpeg_message
from physeval_ros.moment import Moment
from physeval_ros.topics import COLOUR, CONTROLS, DEPTH, Stream
from physeval_ros.wire import Wire


class _Outlet(NamedTuple):
    stream: Stream
    publisher: Publisher
    encode: Callable[[np.ndarray], Any]


class CameraPublisher:
    def __init__(self, node: Node, robot: Robot, wire: Wire) -> None:
        self._ports = wire.cameras
        self._outlets: list[_Outlet] = []
        self._infos: dict[str, tuple[list[Publisher], CameraInfo]] = {}
        self._recorded: dict[Stream, str] = {}
        for name, port in wire.cameras.items():
            for kind, topic, message_type, encode in (
                (COLOUR, port.color, Image, bgr_message if port.color_encoding == "bgr8" else image_message),
                (COLOUR, port.compressed, CompressedImage, jpeg_message),
                (DEPTH, port.depth, Image, image_message),
                *((kind, Stream(name, kind).topic, Image, image_message) for kind in CONTROLS),
            ):
                publisher = node.create_publisher(message_type, topic, port.qos)
                self._outlets.append(_Outlet(Stream(name, kind), publisher, encode))
            for kind, topic in ((COLOUR, port.color), (DEPTH, port.depth)):
                self._recorded[Stream(name, kind)] = node.resolve_topic_name(topic)
            publishers = [node.create_publisher(CameraInfo, topic, port.qos) for topic in port.camera_infos]
            self._infos[name] = publishers, messages.camera_info(robot.cameras[name])
        self._drawing = Drawing([name for name, port in wire.cameras.items() if port.depth_encoding == "32FC1"])
        self._messages = ReusedMessages()

    def draw(self, moment: Moment, recording: bool) -> dict[Stream, np.ndarray]:
        heard = [outlet.stream for outlet in self._outlets if outlet.publisher.get_subscription_count()]
        wanted, due = dict.fromkeys([*heard, *(self._recorded if recording else ())]), self._due(moment)
        return self._drawing.draw(moment.observation, [stream for stream in wanted if stream.camera in due])

    def send(self, moment: Moment, images: dict[Stream, np.ndarray], stamp_ns: int, bag: Bag | None) -> None:
        stamp = messages.stamp(stamp_ns)
        headers = {name: Header(stamp=stamp, frame_id=self._ports[name].frame_id) for name in self._due(moment)}
        for name, header in headers.items():
            publishers, info = self._infos[name]
            info.header = header
            for publisher in publishers:
                publisher.publish(info)
        for stream, publisher, encode in self._outlets:
            if stream in images and publisher.get_subscription_count():
                message = self._messages.get(publisher.topic_name, images[stream], headers[stream.camera], encode)
                publisher.publish(message)
        # Only now, since a policy is waiting for the images.
        if bag:
            for publishers, info in map(self._infos.__getitem__, headers):
                for publisher in publishers:
                    bag.write(publisher.topic_name, info, stamp_ns)
            views = {topic: (images[s], headers[s.camera]) for s, topic in self._recorded.items() if s in images}
            bag.write_views(views, stamp_ns)

    def _due(self, moment: Moment) -> list[str]:
        return [name for name, port in self._ports.items() if moment.step % port.every == 0]
