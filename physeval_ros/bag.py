"""One episode's MCAP rosbag. A thread of its own encodes and writes it."""

import fcntl
import itertools
import json
import re
import shlex
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from queue import Empty, Queue
from typing import Any

import numpy as np
from rosbags import interfaces
from rosbags.rosbag2 import Writer, WriterError
from std_msgs.msg import Header, String

from physeval_model.errors import InputError
from physeval_model.recordings.new_bag import open_writer
from physeval_ros.bag_files import NOTES_TOPIC, RECOVERED
from physeval_ros.bag_types import TYPES, serialised
from physeval_ros.images import ReusedMessages, image_message, jpeg_message

FORMAT = "2"
MAX_WAITING_FRAMES, MAX_WAITING_MESSAGES = 30, 2000
"""Past these the robot waits for the disk, so nothing is dropped and memory is bounded."""
FLUSH_S = 0.25
"""What has been encoded reaches the file within twice this, however little it is, and so outlives a killed node."""


class Bag:
    """Any thread may write. What comes after `close`, or after a failure, is ignored."""

    def __init__(self, folder: Path, notes: Mapping[str, str], on_error: Callable[[str], Any]) -> None:
        """Open the folder's next `episode_NNNN`. `notes` become the bag's custom data."""
        self._writer = _open_next(folder)
        self.path = self._writer.path.absolute()
        self.problem = ""
        """Why the bag is incomplete, if it is."""
        self._notes, self._on_error, self._closed = {"format": FORMAT, **notes}, on_error, False
        self._connections: dict[tuple[str, str], interfaces.Connection] = {}
        self._opening: list[tuple[str, str, bytes]] | None = []
        self._opening_ns = 0
        self._messages = ReusedMessages()
        self._jobs: Queue[Callable[[], None] | None] = Queue(MAX_WAITING_MESSAGES)
        self._room = threading.Semaphore(MAX_WAITING_FRAMES)
        self._thread = threading.Thread(target=self._work, name="bag", daemon=True)
        self._thread.start()

    def write(self, topic: str, message: Any, time_ns: int, latched: bool = False) -> None:
        """The message is serialised at once, so the caller may use it again."""
        if not self._closed and not self.problem:
            self._jobs.put(partial(self._guarded, self._write, topic, *serialised(message), time_ns, latched))

    def write_views(self, views: Mapping[str, tuple[np.ndarray, Header]], time_ns: int) -> None:
        """One frame's colour and depth images, by topic. Colour is kept as JPEG, on image_transport's topic for it."""
        if not self._closed and not self.problem:
            self._room.acquire()
            self._jobs.put(partial(self._guarded, self._write_views, views, time_ns))
            self._jobs.put(self._room.release)

    def close(self, notes: Mapping[str, str] | None = None) -> None:
        """`notes` tell how the episode ended, and join the first ones."""
        if not self._closed:
            self._closed = True
            self._jobs.put(None)
            self._thread.join()
            self._guarded(self._finish, notes or {})

    def _work(self) -> None:
        due_s = 0.0
        while True:
            with suppress(Empty):
                if (job := self._jobs.get(timeout=FLUSH_S)) is None:
                    return
                job()
            if time.monotonic() > due_s:
                self._guarded(_flush, self._writer)
                due_s = time.monotonic() + FLUSH_S

    def _write_views(self, views: Mapping[str, tuple[np.ndarray, Header]], time_ns: int) -> None:
        for raw_topic, (image, header) in views.items():
            topic, encode = (raw_topic, image_message) if image.ndim == 2 else (f"{raw_topic}/compressed", jpeg_message)
            self._write(topic, *serialised(self._messages.get(topic, image, header, encode)), time_ns)

    def _write(self, topic: str, kind: str, data: bytes, time_ns: int, latched: bool = False) -> None:
        if self._opening is not None and latched:
            self._opening.append((topic, kind, data))
            self._opening_ns = time_ns
            return
        self._write_opening(time_ns)
        if (topic, kind) not in self._connections:
            self._connections[topic, kind] = self._writer.add_connection(
                topic, kind, typestore=TYPES, offered_qos_profiles=[_qos(latched)]
            )
        self._writer.write(self._connections[topic, kind], time_ns, data)

    def _write_opening(self, time_ns: int) -> None:
        """What is latched before the first frame takes its time: the clock may jump by minutes between the two."""
        if self._opening is not None:
            opening, self._opening = self._opening, None
            self._write_notes(time_ns)
            for topic, kind, data in opening:
                self._write(topic, kind, data, time_ns, latched=True)

    def _write_notes(self, time_ns: int) -> None:
        self._write(NOTES_TOPIC, *serialised(String(data=json.dumps(self._notes))), time_ns, latched=True)

    def _finish(self, notes: Mapping[str, str]) -> None:
        self._write_opening(self._opening_ns)
        self._notes.update(notes)
        self._write_notes(self._writer.max_timestamp)
        for key, value in self._notes.items():
            self._writer.set_custom_data(key, value)
        self._writer.close()

    def _guarded(self, job: Callable[..., None], *arguments: Any) -> None:
        if self.problem:
            return
        try:
            job(*arguments)
        except Exception as error:  # a full disk ends the recording, not the robot
            with suppress(OSError):
                self._writer.abort()
            self.problem = (
                f"Recording stopped, and {self.path} is incomplete: {getattr(error, 'strerror', None) or error}. "
                f"`physeval recover {shlex.quote(str(self.path))}` saves what was written."
            )
            self._on_error(self.problem)


def _open_next(folder: Path) -> Writer:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        matches = [re.fullmatch(rf"episode_(\d+)({RECOVERED})?", path.name) for path in folder.iterdir()]
        for number in itertools.count(max((int(match[1]) for match in matches if match), default=-1) + 1):
            with suppress(WriterError):  # another node took this name first
                writer = open_writer(folder / f"episode_{number:04d}")
                break
        _begin(writer)
    except OSError as error:
        raise InputError(f"Cannot record into {folder}: {error.strerror}.") from error
    return writer


def _begin(writer: Writer) -> None:
    """A disk that is already full is found out here, and is left with no empty bag."""
    storage: Any = writer.storage
    # The lock tells recovery that the node is alive. Some network file systems have none.
    with suppress(OSError):
        fcntl.flock(storage.bio, fcntl.LOCK_EX)
    try:
        _flush(writer)
    except OSError:
        with suppress(OSError):
            writer.abort()
        storage.path.unlink()
        writer.path.rmdir()
        raise


def _flush(writer: Writer) -> None:
    """rosbags has no call for this, and by itself writes only once it holds a megabyte."""
    storage: Any = writer.storage
    if storage.chunk.msgs:
        storage.close_chunk()
    storage.bio.flush()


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
