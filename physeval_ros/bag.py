"""One episode's MCAP rosbag. A thread of its own encodes and writes it."""

import array
import itertools
import re
import threading
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from rosbags import interfaces
from rosbags.rosbag2 import CompressionFormat, CompressionMode, StoragePlugin, Writer, WriterError
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore
from std_msgs.msg import Header

from physeval_model.errors import InputError
from physeval_msgs.msg import ActionChunk
from physeval_ros.images import ReusedMessages, image_message, jpeg_message

MAX_WAITING_FRAMES = 30
"""Past this the robot waits for the disk, so no frame is dropped and memory is bounded."""


class Bag:
    def __init__(self, folder: Path, notes: Mapping[str, str], on_error: Callable[[str], Any]) -> None:
        """Open the folder's next `episode_NNNN`. `notes` become the bag's custom data."""
        self._writer = _open_next(folder)
        self.path = self._writer.path.resolve()
        for key, value in notes.items():
            self._writer.set_custom_data(key, value)
        self._types, self._on_error, self._failed = _typestore(), on_error, False
        self._connections: dict[str, interfaces.Connection] = {}
        self._messages = ReusedMessages()
        self._thread = ThreadPoolExecutor(1, "bag")
        self._room = threading.Semaphore(MAX_WAITING_FRAMES)

    def write(self, topic: str, message: Any, time_ns: int, latched: bool = False) -> None:
        """The message is serialised at once, so the caller may use it again."""
        self._thread.submit(self._guarded, self._write, topic, type(message), _serialised(message), time_ns, latched)

    def write_views(self, views: Mapping[str, tuple[np.ndarray, Header]], time_ns: int) -> None:
        """One frame's colour and depth images, by topic. Colour is kept as JPEG, on image_transport's topic for it."""
        self._room.acquire()
        written = self._thread.submit(self._guarded, self._write_views, views, time_ns)
        written.add_done_callback(lambda _: self._room.release())

    def close(self) -> None:
        self._thread.shutdown()
        self._guarded(self._writer.close)

    def _write_views(self, views: Mapping[str, tuple[np.ndarray, Header]], time_ns: int) -> None:
        for raw_topic, (image, header) in views.items():
            topic, encode = (raw_topic, image_message) if image.ndim == 2 else (f"{raw_topic}/compressed", jpeg_message)
            message = self._messages.get(topic, image, header, encode)
            self._write(topic, type(message), _serialised(message), time_ns)

    def _write(self, topic: str, kind: type, data: bytes, time_ns: int, latched: bool = False) -> None:
        if topic not in self._connections:
            self._connections[topic] = self._writer.add_connection(
                topic, _type_name(kind), typestore=self._types, offered_qos_profiles=[_qos(latched)]
            )
        self._writer.write(self._connections[topic], time_ns, data)

    def _guarded(self, job: Callable[..., None], *arguments: Any) -> None:
        if self._failed:
            return
        try:
            job(*arguments)
        except Exception as error:  # a full disk ends the recording, not the robot
            self._failed = True
            with suppress(OSError):
                self._writer.abort()
            self._on_error(f"Recording stopped, and {self.path} is incomplete: {error}")


def _open_next(folder: Path) -> Writer:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        numbers = [int(match[1]) for path in folder.iterdir() if (match := re.fullmatch(r"episode_(\d+)", path.name))]
        for number in itertools.count(max(numbers, default=-1) + 1):
            with suppress(WriterError):  # another node took this name first
                # Jazzy reads version 8 too, and older releases read no later one.
                writer = Writer(folder / f"episode_{number:04d}", version=8, storage_plugin=StoragePlugin.MCAP)
                writer.set_compression(CompressionMode.STORAGE, CompressionFormat.ZSTD)
                writer.open()
                break
    except OSError as error:
        raise InputError(f"Cannot record into {folder}: {error.strerror}.") from error
    return writer


@cache
def _typestore() -> Typestore:
    """ActionChunk's definition comes from its class: the .msg file can be found only through a sourced workspace."""
    fields = ActionChunk.get_fields_and_field_types().items()
    lines = [
        re.sub(r"sequence<(.*)>", r"\1[]", kind).replace("double", "float64") + f" {name}" for name, kind in fields
    ]
    store = get_typestore(Stores.ROS2_JAZZY)
    store.register(get_types_from_msg("\n".join(lines), _type_name(ActionChunk)))
    return store


def _serialised(message: Any) -> bytes:
    """By rosbags: after an empty array of floats, rclpy leaves spare bytes that make strict readers refuse the bag."""
    return bytes(_typestore().serialize_cdr(_plain(message), _type_name(type(message))))


def _plain(value: Any) -> Any:
    if hasattr(value, "get_fields_and_field_types"):
        fields = {name: _plain(getattr(value, name)) for name in value.get_fields_and_field_types()}
        return _typestore().types[_type_name(type(value))](**fields)
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return np.asarray(value) if isinstance(value, array.array) else value


def _type_name(kind: type) -> str:
    return f"{kind.__module__.partition('.')[0]}/msg/{kind.__name__}"


def _qos(latched: bool) -> interfaces.Qos:
    """What `ros2 bag play` will offer."""
    unset = interfaces.QosTime(0, 0)
    return interfaces.Qos(
        interfaces.QosHistory.KEEP_LAST,
        1 if latched else 10,
        interfaces.QosReliability.RELIABLE,
        interfaces.QosDurability.TRANSIENT_LOCAL if latched else interfaces.QosDurability.VOLATILE,
        unset,
        unset,
        interfaces.QosLiveliness.AUTOMATIC,
        unset,
        avoid_ros_namespace_conventions=False,
    )
