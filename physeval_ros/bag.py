"""One episode's bag, as the node's threads see it. A thread of its own encodes and writes it."""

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
from std_msgs.msg import Header

from physeval_ros.bag_types import serialised
from physeval_ros.bag_writer import BagWriter
from physeval_ros.images import ReusedMessages, image_message, jpeg_message

MAX_WAITING_FRAMES, MAX_WAITING_MESSAGES = 30, 2000
"""Past these the robot waits for the disk, so nothing is dropped and memory is bounded."""
LARGE_BYTES = 50_000
"""A larger message counts as a frame."""
FLUSH_S = 0.25
"""What has been encoded reaches the file within twice this, however little it is, and so outlives a killed node."""


class Bag:
    """Any thread may write. What comes after `close`, or after a failure, is ignored."""

    def __init__(self, folder: Path, notes: Mapping[str, str], on_error: Callable[[str], Any]) -> None:
        """Open the folder's next `episode_NNNN`. `notes` become the bag's custom data."""
        self._writer = BagWriter(folder, notes)
        self.path, self._on_error, self._closed = self._writer.path, on_error, False
        self.problem = ""
        """Why the bag is incomplete, if it is."""
        self._messages = ReusedMessages()
        self._jobs: Queue[Callable[[], None] | None] = Queue(MAX_WAITING_MESSAGES)
        self._room = threading.Semaphore(MAX_WAITING_FRAMES)
        self._thread = threading.Thread(target=self._work, name="bag", daemon=True)
        self._thread.start()

    def write(self, topic: str, message: Any, time_ns: int, latched: bool = False) -> None:
        """The message is serialised at once, so the caller may use it again."""
        kind, data = serialised(message)
        self._queue(partial(self._writer.write, topic, kind, data, time_ns, latched), len(data) > LARGE_BYTES)

    def write_views(self, views: Mapping[str, tuple[np.ndarray, Header]], time_ns: int) -> None:
        """One frame's colour and depth images, by topic. Colour is kept as JPEG, on image_transport's topic for it."""
        self._queue(partial(self._write_views, views, time_ns), large=True)

    def close(self, notes: Mapping[str, str] | None = None) -> None:
        """`notes` tell how the episode ended, and join the first ones."""
        if not self._closed:
            self._closed = True
            self._jobs.put(None)
            self._thread.join()
            self._guarded(partial(self._writer.finish, notes or {}))

    def _queue(self, job: Callable[[], None], large: bool) -> None:
        if self._closed or self.problem:
            return
        if large:
            self._room.acquire()
        self._jobs.put(partial(self._guarded, job))
        if large:
            self._jobs.put(self._room.release)

    def _work(self) -> None:
        due_s = 0.0
        while True:
            with suppress(Empty):
                if (job := self._jobs.get(timeout=FLUSH_S)) is None:
                    return
                job()
            if time.monotonic() > due_s:
                self._guarded(self._writer.flush)
                due_s = time.monotonic() + FLUSH_S

    def _write_views(self, views: Mapping[str, tuple[np.ndarray, Header]], time_ns: int) -> None:
        for raw_topic, (image, header) in views.items():
            topic, encode = (raw_topic, image_message) if image.ndim == 2 else (f"{raw_topic}/compressed", jpeg_message)
            self._writer.write(topic, *serialised(self._messages.get(topic, image, header, encode)), time_ns)

    def _guarded(self, job: Callable[[], None]) -> None:
        if self.problem:
            return
        try:
            job()
        except Exception as error:  # a full disk ends the recording, not the robot
            self._writer.abort()
            self.problem = (
                f"Recording stopped, and {self.path} is incomplete: {getattr(error, 'strerror', None) or error}. "
                f"`physeval recover {shlex.quote(str(self.path))}` saves what was written."
            )
            self._on_error(self.problem)
