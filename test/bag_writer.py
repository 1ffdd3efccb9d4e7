"""Writing bags as other people's drivers and recorders do, with no ROS."""

import sqlite3
from functools import cache

import cv2
import numpy as np
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from physeval_model.bundled import SHARE

EPOCH_S = 1_700_000_000


@cache
def types(ros1=False):
    store = get_typestore(Stores.ROS1_NOETIC if ros1 else Stores.ROS2_HUMBLE)
    chunk = (SHARE / "physeval_msgs/msg/ActionChunk.msg").read_text()
    store.register(get_types_from_msg(chunk, "physeval_msgs/msg/ActionChunk"))
    return store


class Bag:
    """Times are seconds from an arbitrary beginning. A stamp of None is zero."""

    def __init__(self, storage="mcap", latency_s=0.0):
        self.storage, self.latency_s, self.rows, self.types = storage, latency_s, [], types(storage == "ros1")

    def add(self, topic, time_s, kind, *fields, stamp_s=..., late_s=0.0):
        if "header" in self.types.types[kind].__dataclass_fields__:
            stamp = self._time("Time", None if stamp_s is None else EPOCH_S, time_s if stamp_s is ... else stamp_s)
            fields = self.types.types["std_msgs/msg/Header"](*[0] * (self.storage == "ros1"), stamp, "frame"), *fields
        received_ns = EPOCH_S * 10**9 + round((time_s + self.latency_s + late_s) * 1e9)
        self.rows.append((received_ns, topic, kind, self.types.types[kind](*fields)))

    def joints(self, topic, time_s, names, positions, **times):
        nans = np.full(len(names), np.nan)
        self.add(topic, time_s, "sensor_msgs/msg/JointState", list(names), np.float64(positions), nans, nans, **times)

    def array(self, topic, time_s, positions):
        layout = self.types.types["std_msgs/msg/MultiArrayLayout"]([], 0)
        self.add(topic, time_s, "std_msgs/msg/Float64MultiArray", layout, np.float64(positions))

    def chunk(self, topic, time_s, names, period_s, rows, **times):
        self.add(topic, time_s, "physeval_msgs/msg/ActionChunk", names, period_s, np.float64(rows).ravel(), **times)

    def trajectory(self, topic, time_s, names, points, **times):
        point, none = self.types.types["trajectory_msgs/msg/JointTrajectoryPoint"], np.empty(0)
        timed = [point(np.float64(row), none, none, none, self._time("Duration", 0, s)) for s, row in points.items()]
        self.add(topic, time_s, "trajectory_msgs/msg/JointTrajectory", names, timed, **times)

    def image(self, topic, time_s, image, encoding="rgb8", padding=0, **times):
        rows = np.pad(np.ascontiguousarray(image).view(np.uint8).reshape(len(image), -1), [(0, 0), (0, padding)])
        fields = *image.shape[:2], encoding, 0, rows.shape[1], rows.ravel()
        self.add(topic, time_s, "sensor_msgs/msg/Image", *fields, **times)

    def compressed(self, topic, time_s, form, data, **times):
        self.add(topic, time_s, "sensor_msgs/msg/CompressedImage", form, np.frombuffer(data, np.uint8), **times)

    def jpeg(self, topic, time_s, rgb, **times):
        self.compressed(f"{topic}/compressed", time_s, "rgb8; jpeg compressed bgr8", encoded(rgb[..., ::-1]), **times)

    def write(self, path):
        """`sqlite3` is as Humble writes it, with no definitions."""
        if is_ros1 := self.storage == "ros1":
            writer = rosbag1.Writer(path := path.with_suffix(".bag"))
        else:
            writer = rosbag2.Writer(path, version=8, storage_plugin=rosbag2.StoragePlugin[self.storage.upper()])
        serialise, connections = self.types.serialize_ros1 if is_ros1 else self.types.serialize_cdr, {}
        path.parent.mkdir(parents=True, exist_ok=True)
        with writer:
            for received_ns, topic, kind, message in sorted(self.rows, key=lambda row: row[0]):
                if topic not in connections:
                    connections[topic] = writer.add_connection(topic, kind, typestore=self.types)
                writer.write(connections[topic], received_ns, serialise(message, kind))
        for file in path.glob("*.db3"):
            with sqlite3.connect(file) as database:
                database.executescript("DROP TABLE message_definitions; UPDATE schema SET schema_version = 3;")
        return path

    def _time(self, kind, whole_s, time_s):
        time_ns = 0 if whole_s is None else whole_s * 10**9 + round(time_s * 1e9)
        return self.types.types[f"builtin_interfaces/msg/{kind}"](*divmod(time_ns, 10**9))


def encoded(image, suffix=".jpg"):
    return cv2.imencode(suffix, image)[1].tobytes()
