"""Images to and from messages, whether rclpy's or those that `rosbags` reads.

cv_bridge writes and rosbags-image reads: the cv_bridge on PyPI silently reads 16-bit depth as bytes.
"""

from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import cv2
import numpy as np
from cv_bridge import CvBridge
from jaxtyping import Float, UInt8
from rosbags.image import ImageError, message_to_cvimage
from rosbags.image.image import to_cvtype
from sensor_msgs.msg import CompressedImage, Image
from std_msgs.msg import Header

from physeval_model.errors import InputError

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


def read_rgb(message: Any) -> UInt8[np.ndarray, "height width 3"]:
    """An `Image` in any colour encoding, or a `CompressedImage`."""
    return _read(message, "rgb8")


def read_depth_m(message: Any) -> Float[np.ndarray, "height width"]:
    """An `Image` in `16UC1` millimetres or `32FC1` metres. 0 is no depth."""
    depth = _read(message, None)
    if depth.ndim != 2 or depth.dtype not in (np.uint16, np.float32):
        raise InputError(f"Depth must be 16UC1 or 32FC1, not {getattr(message, 'encoding', 'a compressed image')}.")
    return depth / np.float32(1000) if depth.dtype == np.uint16 else np.nan_to_num(depth, posinf=0, neginf=0)


def _read(message: Any, encoding: str | None) -> np.ndarray:
    try:
        return message_to_cvimage(message if hasattr(message, "format") else _without_padding(message), encoding)
    except (ImageError, ValueError, TypeError, AssertionError, cv2.error) as error:
        raise InputError(f"Cannot read an image from '{message.header.frame_id}': {error}") from error


def _without_padding(message: Any) -> Any:
    """rosbags-image ignores `step`."""
    *_, dtype, channels = to_cvtype(message.encoding)
    rows = np.frombuffer(message.data, np.uint8).reshape(message.height, message.step)
    data = np.ascontiguousarray(rows[:, : message.width * channels * np.dtype(dtype).itemsize])
    return SimpleNamespace(
        data=data, **{n: getattr(message, n) for n in ("height", "width", "encoding", "is_bigendian")}
    )
