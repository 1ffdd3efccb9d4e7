"""Reading ROS's image messages, whether rclpy's or those that `rosbags` reads.

By rosbags-image: the cv_bridge on PyPI silently reads 16-bit depth as bytes.
"""

import struct
from types import SimpleNamespace
from typing import Any

import cv2
import numpy as np
from jaxtyping import Float, UInt8, UInt16
from rosbags.image import ImageError, message_to_cvimage
from rosbags.image.image import to_cvtype

from physeval_model.errors import InputError
from physeval_model.recordings.pictures import decode_picture, picture_size
from physeval_model.recordings.start import millimetres

PNG = b"\x89PNG"
DEPTH_HEADER = struct.Struct("<iff")
"""What compressedDepth puts before its PNG: a format, and for 32FC1 the two numbers that quantise inverse depth."""


def read_rgb(message: Any) -> UInt8[np.ndarray, "height width 3"]:
    """An `Image` in any colour encoding, or a `CompressedImage`."""
    return _read(message, "rgb8")


def read_depth_m(message: Any) -> Float[np.ndarray, "height width"]:
    """An `Image` in `16UC1` millimetres or `32FC1` metres, or either as `compressedDepth`. 0 is no depth."""
    depth = _read_depth(message)
    return depth / np.float32(1000) if depth.dtype == np.uint16 else depth


def read_depth_mm(message: Any) -> UInt16[np.ndarray, "height width"]:
    depth = _read_depth(message)
    return depth if depth.dtype == np.uint16 else millimetres(depth)


def _read_depth(message: Any) -> np.ndarray:
    depth = _decompressed_depth(message) if hasattr(message, "format") else _read(message, None)
    if depth.ndim != 2 or depth.dtype not in (np.uint16, np.float32):
        raise InputError(f"Depth must be 16UC1 or 32FC1, not {getattr(message, 'encoding', None) or message.format}.")
    return depth if depth.dtype == np.uint16 else np.nan_to_num(depth, posinf=0, neginf=0)


def _decompressed_depth(message: Any) -> np.ndarray:
    data = np.frombuffer(message.data, np.uint8)
    png = data if data[: len(PNG)].tobytes() == PNG else data[DEPTH_HEADER.size :]
    if png[: len(PNG)].tobytes() != PNG:
        raise InputError(f"Cannot read depth in the format '{message.format}': it must hold a whole 16-bit PNG.")
    depth = decode_picture(png.tobytes(), cv2.IMREAD_UNCHANGED, _named(message))
    if not message.format.startswith("32FC1"):
        return depth
    _, scale, shift = DEPTH_HEADER.unpack_from(data.data)
    return np.divide(scale, depth - shift, out=np.zeros(depth.shape, np.float32), where=depth > 0)


def _read(message: Any, encoding: str | None) -> np.ndarray:
    if hasattr(message, "format"):
        picture_size(bytes(message.data), _named(message))
    try:
        return message_to_cvimage(message if hasattr(message, "format") else _without_padding(message), encoding)
    except (ImageError, ValueError, TypeError, AssertionError, cv2.error) as error:
        raise InputError(f"Cannot read an image from '{message.header.frame_id}': {error}") from error


def _named(message: Any) -> str:
    return f"A message from '{message.header.frame_id}'"


def _without_padding(message: Any) -> Any:
    """rosbags-image ignores `step`."""
    *_, dtype, channels = to_cvtype(message.encoding)
    rows = np.frombuffer(message.data, np.uint8).reshape(message.height, message.step)
    data = np.ascontiguousarray(rows[:, : message.width * channels * np.dtype(dtype).itemsize])
    return SimpleNamespace(
        data=data, **{n: getattr(message, n) for n in ("height", "width", "encoding", "is_bigendian")}
    )
