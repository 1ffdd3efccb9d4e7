"""Images to messages, by cv_bridge. `physeval_model.recordings.image_messages` reads them."""

from collections.abc import Callable
from typing import Any

import cv2
import numpy as np
from cv_bridge import CvBridge
from jaxtyping import UInt8
from sensor_msgs.msg import CompressedImage, Image
from std_msgs.msg import Header

# Scripts that read bags import these from here.
from physeval_model.recordings.image_messages import read_depth_m as read_depth_m
from physeval_model.recordings.image_messages import read_rgb as read_rgb

JPEG_QUALITY = 95
_BRIDGE = CvBridge()


def image_message(image: np.ndarray) -> Image:
    """RGB, RGBA, or depth in 16-bit millimetres or 32-bit metres."""
    return _BRIDGE.cv2_to_imgmsg(image, "passthrough" if image.ndim == 2 else {3: "rgb8", 4: "rgba8"}[image.shape[2]])


def bgr_message(rgb: UInt8[np.ndarray, "height width 3"]) -> Image:
    return _BRIDGE.cv2_to_imgmsg(cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR), "bgr8")


def jpeg_message(rgb: UInt8[np.ndarray, "height width 3"]) -> CompressedImage:
    """As image_transport would publish it."""
    message = CompressedImage(format="rgb8; jpeg compressed bgr8")
    jpeg = cv2.imencode(".jpg", cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR), [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])[1]
    # Assigning to `data` would have rclpy check every byte in Python.
    message.data.frombytes(jpeg.tobytes())
    return message


class ReusedMessages:
    """Each topic's last message, which needs only a new header for as long as its image is the same array."""

    def __init__(self) -> None:
        self._last: dict[str, tuple[np.ndarray, Any]] = {}

    def get(self, topic: str, image: np.ndarray, header: Header, encode: Callable[[np.ndarray], Any]) -> Any:
        if topic not in self._last or self._last[topic][0] is not image:
            self._last[topic] = image, encode(image)
        message = self._last[topic][1]
        message.header = header
        return message
