"""Reading bags back in tests."""

from rosbags.highlevel import AnyReader
from rosbags.rosbag2 import Reader


def read_bag(folder):
    topics = {}
    with AnyReader([folder]) as reader:
        for connection, _, data in reader.messages():
            topics.setdefault(connection.topic, []).append(reader.deserialize(data, connection.msgtype))
    return topics


def read_notes(folder):
    with Reader(folder) as reader:
        return reader.storage.metadata.custom


def read_raw(folder):
    """All that `ros2 bag play` goes by."""
    with Reader(folder) as reader:
        return [(c.topic, c.msgtype, c.digest, c.ext, time_ns, data) for c, time_ns, data in reader.messages()]


def files(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
