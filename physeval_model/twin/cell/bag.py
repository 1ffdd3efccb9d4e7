"""An episode as a robot's drivers would record it: a rosbag2 of joints, commands and cameras, and nothing else."""

import heapq
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.random import Generator
from rosbags.typesys import Stores, get_typestore

from physeval_model.geometry.camera import Camera
from physeval_model.recordings.episode import Episode
from physeval_model.recordings.footage import Frame
from physeval_model.recordings.new_bag import open_writer
from physeval_model.recordings.start import millimetres

TYPES = get_typestore(Stores.ROS2_JAZZY)
JOINT_LATENCY_S, CAMERA_LATENCY_S = (0.001, 0.004), (0.04, 0.06)
JPEG_QUALITY = 90


class _Received(NamedTuple):
    time_s: float
    topic: str
    message: Any


def write_bag(
    path: Path,
    episode: Episode,
    films: Mapping[str, tuple[Camera, Iterable[Frame]]],
    began_s: int,
    rng: Generator,
) -> None:
    """Moment 0 is stamped `began_s`. Messages are filed by when they arrived, which is after their stamps."""
    names, stamps_s = episode.info.joint_names, episode.stamps_s
    streams = [
        _joints("/joint_states", names, stamps_s, episode.joints, began_s, rng),
        _joints("/joint_commands", names, stamps_s, episode.commands, began_s, rng),
        *(_camera(name, camera, frames, began_s, rng) for name, (camera, frames) in films.items()),
    ]
    connections = {}
    with closing(open_writer(path)) as writer:
        for time_s, topic, message in heapq.merge(*streams, key=lambda received: received.time_s):
            if topic not in connections:
                connections[topic] = writer.add_connection(topic, message.__msgtype__, typestore=TYPES)
            data = TYPES.serialize_cdr(message, message.__msgtype__)
            writer.write(connections[topic], began_s * 10**9 + round(time_s * 1e9), data)


def _joints(
    topic: str, names: list[str], stamps_s: np.ndarray, rows: np.ndarray, began_s: int, rng: Generator
) -> Iterator[_Received]:
    for stamp_s, row in zip(stamps_s, rows, strict=False):
        message = _message("JointState", _header(began_s, stamp_s, ""), names, row, np.empty(0), np.empty(0))
        yield _Received(stamp_s + rng.uniform(*JOINT_LATENCY_S), topic, message)


def _camera(name: str, camera: Camera, frames: Iterable[Frame], began_s: int, rng: Generator) -> Iterator[_Received]:
    k = np.array([[camera.fx, 0, camera.cx], [0, camera.fy, camera.cy], [0, 0, 1]])
    lens = "plumb_bob", np.zeros(5), k.ravel(), np.eye(3).ravel(), (k @ np.eye(3, 4)).ravel()
    whole, size = (0, 0, _message("RegionOfInterest", 0, 0, 0, 0, False)), (camera.height, camera.width)
    for stamp_s, rgb, depth_m in frames:
        assert depth_m is not None
        header, time_s = (
            _header(began_s, stamp_s, f"{name}_color_optical_frame"),
            stamp_s + rng.uniform(*CAMERA_LATENCY_S),
        )
        jpeg = cv2.imencode(".jpg", cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR), (cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY))[1]
        depth = millimetres(depth_m).ravel().view(np.uint8)
        for topic, message in {
            "color/camera_info": _message("CameraInfo", header, *size, *lens, *whole),
            "color/image_raw/compressed": _message("CompressedImage", header, "rgb8; jpeg compressed bgr8", jpeg),
            "aligned_depth_to_color/image_raw": _message("Image", header, *size, "16UC1", 0, 2 * camera.width, depth),
        }.items():
            yield _Received(time_s, f"/camera/{name}/{topic}", message)


def _header(began_s: int, stamp_s: float, frame: str) -> Any:
    stamp = TYPES.types["builtin_interfaces/msg/Time"](*divmod(began_s * 10**9 + round(stamp_s * 1e9), 10**9))
    return TYPES.types["std_msgs/msg/Header"](stamp, frame)


def _message(kind: str, *fields: Any) -> Any:
    return TYPES.types[f"sensor_msgs/msg/{kind}"](*fields)
