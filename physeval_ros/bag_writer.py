"""Writing one episode's MCAP rosbag, so that all but its last moment outlives a killed node."""

import fcntl
import itertools
import json
import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from rosbags import interfaces
from rosbags.rosbag2 import Writer, WriterError
from std_msgs.msg import String

from physeval_model.errors import InputError
from physeval_model.recordings.new_bag import open_writer
from physeval_ros.bag_files import NOTES_TOPIC, RECOVERED
from physeval_ros.bag_types import TYPES, serialised

FORMAT = "2"


class BagWriter:
    """It is not thread-safe."""

    def __init__(self, folder: Path, notes: Mapping[str, str]) -> None:
        """Open the folder's next `episode_NNNN`. `notes` become the bag's custom data."""
        try:
            self._writer = _open_next(folder)
            self._storage: Any = self._writer.storage
            self._begin()
        except OSError as error:
            raise InputError(f"Cannot record into {folder}: {error.strerror}.") from error
        self.path, self._notes = self._writer.path.absolute(), {"format": FORMAT, **notes}
        self._connections: dict[tuple[str, str], interfaces.Connection] = {}
        self._opening: list[tuple[str, str, bytes]] | None = []
        self._opening_ns = 0

    def write(self, topic: str, kind: str, data: bytes, time_ns: int, latched: bool = False) -> None:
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

    def flush(self) -> None:
        """rosbags has no call for this, and by itself writes only once it holds a megabyte."""
        if self._storage.chunk.msgs:
            self._storage.close_chunk()
        self._storage.bio.flush()

    def finish(self, notes: Mapping[str, str]) -> None:
        self._write_opening(self._opening_ns)
        self._notes.update(notes)
        self._write_notes(self._writer.max_timestamp)
        for key, value in self._notes.items():
            self._writer.set_custom_data(key, value)
        self._writer.close()

    def abort(self) -> None:
        with suppress(OSError):
            self._writer.abort()

    def _begin(self) -> None:
        """A disk that is already full is found out here, and is left with no empty bag."""
        # The lock tells recovery that the node is alive. Some network file systems have none.
        with suppress(OSError):
            fcntl.flock(self._storage.bio, fcntl.LOCK_EX)
        try:
            self.flush()
        except OSError:
            self.abort()
            self._storage.path.unlink()
            self._writer.path.rmdir()
            raise

    def _write_opening(self, time_ns: int) -> None:
        """What is latched before the first frame takes its time: the clock may jump by minutes between the two."""
        if self._opening is not None:
            opening, self._opening = self._opening, None
            self._write_notes(time_ns)
            for topic, kind, data in opening:
                self.write(topic, kind, data, time_ns, latched=True)

    def _write_notes(self, time_ns: int) -> None:
        self.write(NOTES_TOPIC, *serialised(String(data=json.dumps(self._notes))), time_ns, latched=True)


def _open_next(folder: Path) -> Writer:
    folder.mkdir(parents=True, exist_ok=True)
    matches = [re.fullmatch(rf"episode_(\d+)({RECOVERED})?", path.name) for path in folder.iterdir()]
    numbers = itertools.count(max((int(match[1]) for match in matches if match), default=-1) + 1)
    while True:
        with suppress(WriterError):  # another node took this name first
            return open_writer(folder / f"episode_{next(numbers):04d}")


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
