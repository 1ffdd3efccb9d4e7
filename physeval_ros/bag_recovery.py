"""Making a whole bag of one that a killed node or a full disk left open. The original is only read. Needs no ROS."""

import fcntl
import json
import os
import struct
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from mcap import records
from mcap.exceptions import McapError
from mcap.stream_reader import StreamReader
from rosbags.interfaces import Connection
from rosbags.rosbag2 import Writer
from rosbags.rosbag2.metadata import parse_qos
from rosbags.serde import SerdeError
from rosbags.typesys import Stores, TypesysError, get_types_from_msg, get_typestore
from zstandard import ZstdError

from physeval_model.errors import InputError
from physeval_model.recordings.new_bag import open_writer
from physeval_ros.bag_files import NOTES_TOPIC, RECOVERED, is_whole


class StillOpen(InputError):
    """A living node is writing the bag."""


@dataclass(frozen=True)
class Recovery:
    path: Path
    messages: int
    duration_s: float
    unread_bytes: int
    """From the first record that is cut short or damaged to the end of the file."""


def unfinished(path: Path) -> list[Path]:
    """The bags that are not whole: this one, or those in this folder. An MCAP file stands for its bag."""
    path = path.parent if path.suffix == ".mcap" and path.is_file() else path
    if not path.is_dir():
        raise InputError(f"{path} is neither a bag nor a folder of bags.")
    bags = [path] if any(path.glob("*.mcap")) else sorted({file.parent for file in path.glob("[!.]*/*.mcap")})
    if not bags:
        raise InputError(f"{path} holds no MCAP bag.")
    return [bag.resolve() if bag.name in ("", "..") else bag for bag in bags if not is_whole(bag)]


def recovered_path(bag: Path, out: Path | None = None) -> Path:
    return (out or bag.parent) / f"{bag.name}{RECOVERED}"


def recover(bag: Path, out: Path | None = None) -> Recovery:
    """Copy all that can be read into `NAME_recovered`, beside the bag or in `out`. It appears whole or not at all."""
    target = recovered_path(bag, out)
    if os.path.lexists(target):
        raise InputError(f"{target} exists already, and is left as it is.")
    if len(files := list(bag.glob("*.mcap"))) != 1:
        raise InputError(f"{bag} has {len(files)} MCAP files, where PhysEval writes one. Try `ros2 bag reindex`.")
    with files[0].open("rb") as file:
        _refuse_if_open(file, bag)
        try:
            target.parent.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(prefix=".recovering_", dir=target.parent) as scratch:
                recovery = _copy(file, bag, Path(scratch, target.name), target)
                _sync(Path(scratch, target.name))
                Path(scratch, target.name).rename(target)
        except OSError as error:
            raise InputError(
                f"Cannot recover {bag} into {target.parent}: {error.strerror}. The copy needs "
                f"{files[0].stat().st_size / 1e6:.1f} MB; `--out` names another folder for it."
            ) from error
    return recovery


def _refuse_if_open(file: BinaryIO, bag: Path) -> None:
    with suppress(OSError):  # a file system with no locks
        try:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            raise StillOpen(f"{bag} is still being recorded.") from None


def _copy(file: BinaryIO, bag: Path, draft: Path, target: Path) -> Recovery:
    writer, notes, read_bytes = open_writer(draft), {}, 0
    try:
        # Chunks have no checksum, so damage may first show in what a record says.
        with suppress(KeyError, TypesysError, SerdeError, UnicodeDecodeError, json.JSONDecodeError):
            for topic, data in _copied(file, bag, writer):
                if topic == NOTES_TOPIC:
                    text = get_typestore(Stores.ROS2_JAZZY).deserialize_cdr(data, "std_msgs/msg/String")
                    notes = json.loads(text.data)  # type: ignore[attr-defined]
                read_bytes = file.tell()
        if not (messages := sum(writer.counts.values())):
            raise InputError(f"{bag} holds no message that can be read.")
        for key, value in (notes | {"recovered_from": bag.name}).items():
            writer.set_custom_data(key, value)
        writer.close()
    finally:
        with suppress(OSError):
            writer.abort()
    duration_s = (writer.max_timestamp - writer.min_timestamp) / 1e9
    return Recovery(target, messages, duration_s, os.fstat(file.fileno()).st_size - read_bytes)


def _copied(file: BinaryIO, bag: Path, writer: Writer) -> Iterator[tuple[str, bytes]]:
    """Each record's topic and data once it is written, which are empty unless it is a message."""
    schemas: dict[int, records.Schema] = {}
    connections: dict[int, Connection] = {}
    for record in _readable(file):
        if isinstance(record, records.Message):
            writer.write(connections[record.channel_id], record.log_time, record.data)
            yield connections[record.channel_id].topic, record.data
            continue
        if isinstance(record, records.Header) and not record.library.startswith("rosbags"):
            raise InputError(f"{bag} was written by {record.library}, not by PhysEval. Try `ros2 bag reindex`.")
        if isinstance(record, records.Schema):
            schemas[record.id] = record
        elif isinstance(record, records.Channel) and record.id not in connections:
            connections[record.id] = _connect(writer, record, schemas[record.schema_id])
        yield "", b""


def _readable(file: BinaryIO) -> Iterator[records.McapRecord]:
    """By Foxglove's reader: that of rosbags needs the index at the end of the file."""
    # A damaged length asks for any amount of memory.
    with suppress(McapError, ZstdError, struct.error, UnicodeDecodeError, MemoryError, OverflowError):
        yield from StreamReader(file, record_size_limit=os.fstat(file.fileno()).st_size).records


def _connect(writer: Writer, channel: records.Channel, schema: records.Schema) -> Connection:
    types, text = get_typestore(Stores.EMPTY), schema.data.decode()
    types.register(get_types_from_msg(text, schema.name))
    try:
        qos = parse_qos(channel.metadata["offered_qos_profiles"])
    except Exception:  # its YAML parser's, or any that a wrong field causes. The messages are still worth saving
        qos = []
    digest = types.hash_rihs01(schema.name)
    return writer.add_connection(channel.topic, schema.name, msgdef=text, rihs01=digest, offered_qos_profiles=qos)


def _sync(bag: Path) -> None:
    """The user will delete the original next."""
    for path in bag.iterdir():
        with path.open("rb") as file:
            os.fsync(file.fileno())
