"""Reading any bag, with no ROS: rosbag2 in MCAP or sqlite3, and ROS 1."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from rosbags.highlevel import AnyReader
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from physeval_model.errors import InputError

SUFFIXES = (".mcap", ".db3", ".bag")
IMAGE_TYPES = ("Image", "CompressedImage")
JOINT_TYPES = ("JointState", "JointTrajectory", "Float64MultiArray", "ActionChunk")
ACTION_CHUNK = "std_msgs/Header header\nstring[] joint_names\nfloat64 period_s\nfloat64[] positions"


class Topic(NamedTuple):
    type: str
    """Such as `sensor_msgs/msg/Image`, in a ROS 1 bag too."""
    messages: int


class BagReader:
    """Topics begin with a slash, however the bag spells them. Messages are those of `rosbags`."""

    def __init__(self, path: Path, reader: AnyReader) -> None:
        self.path, self._reader = path, reader
        self.duration_s = reader.duration / 1e9
        self.topics: dict[str, Topic] = {}
        """Those that have a message."""
        for connection in reader.connections:
            if connection.msgcount:
                kind, count = self.topics.get(absolute(connection.topic), (connection.msgtype, 0))
                self.topics[absolute(connection.topic)] = Topic(kind, count + connection.msgcount)

    def messages(self, topics: Collection[str]) -> Iterator[tuple[str, int, Any]]:
        """Each with its topic and the nanosecond at which it was received, in that order and one at a time."""
        connections = [c for c in self._reader.connections if absolute(c.topic) in topics]
        silent = set(topics) & set(self.topics)
        with _named(self.path):
            for connection, received_ns, data in self._reader.messages(connections) if connections else ():
                silent.discard(topic := absolute(connection.topic))
                yield topic, received_ns, self._reader.deserialize(data, connection.msgtype)
            if silent:
                raise ValueError(f"it lists messages on {min(silent)}, and holds none")

    def first(self, topic: str) -> Any:
        """None if there is none."""
        return next((message for *_, message in self.messages([topic])), None)


@contextmanager
def open_bag(path: Path) -> Iterator[BagReader]:
    """A rosbag2 folder, or one `.mcap`, `.db3` or `.bag` file."""
    if not is_bag(path):
        raise InputError(f"{path} is not a bag: a rosbag2 folder, or a file that ends in {', '.join(SUFFIXES)}.")
    # A recorder that was killed leaves its files with no metadata.
    whole = path.is_file() or (path / "metadata.yaml").is_file()
    with _named(path):
        for file in [path] if path.is_file() else _storage_files(path):
            if file.suffix == ".db3":
                _check_pages(file)
        reader = AnyReader([path] if whole else _storage_files(path), default_typestore=_usual_types())
        reader.open()
    try:
        with _named(path):
            bag = BagReader(path, reader)
        yield bag
    finally:
        reader.close()


def is_bag(path: Path) -> bool:
    """A folder of files that were recorded apart is not one: those of one bag are NAME_0, NAME_1 and so on."""
    if path.is_file():
        return path.suffix in SUFFIXES
    if (path / "metadata.yaml").is_file():
        return any(any(path.glob(f"*{suffix}*")) for suffix in SUFFIXES[:2])
    return bool(files := _storage_files(path)) and all(file.stem.rpartition("_")[0] == path.name for file in files)


def absolute(topic: str) -> str:
    return "/" + topic.lstrip("/")


def _storage_files(folder: Path) -> list[Path]:
    return sorted(file for suffix in SUFFIXES[:2] for file in folder.glob(f"*{suffix}"))


def _check_pages(database: Path) -> None:
    """SQLite notices a missing page, but fills a part of one with zeros."""
    with database.open("rb") as file:
        page_bytes = int.from_bytes(file.read(18)[16:], "big")
    # The largest size does not fit in its field, and is written as 1.
    if not page_bytes or database.stat().st_size % (2**16 if page_bytes == 1 else page_bytes):
        raise ValueError(f"{database.name} ends inside a page")


@cache
def _usual_types() -> Typestore:
    """For bags with no definitions, which are Humble's or older."""
    types = get_typestore(Stores.ROS2_HUMBLE)
    types.register(get_types_from_msg(ACTION_CHUNK, "physeval_msgs/msg/ActionChunk"))
    return types


@contextmanager
def _named(path: Path) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # each storage and each compression has errors of its own
        remedy = "`rosbag reindex`" if path.suffix == ".bag" else "`physeval recover` or `ros2 bag reindex`"
        raise InputError(
            f"{path} is cut short or damaged: {str(error).rstrip('.')}. {remedy} may save what was written."
        ) from error
