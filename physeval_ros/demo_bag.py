"""What the demo reads back from an episode's bag: the frames as they were published, and the targets behind them."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from jaxtyping import Float
from rosbags.highlevel import AnyReader

from physeval_model.errors import InputError
from physeval_model.recordings.image_messages import read_depth_m, read_rgb
from physeval_model.robot.robot import Robot
from physeval_model.world import Chunk, View
from physeval_ros.bag_files import is_whole
from physeval_ros.topics import ACTION_CHUNK, COLOUR, DEPTH, JOINT_STATES, JOINT_TARGETS, Stream


@dataclass(frozen=True, eq=False)
class Recording:
    joints: Float[np.ndarray, "frame joint"]
    targets: Chunk
    """What the node executed: one row for each frame after the first."""
    jpegs: dict[str, list[Any]]
    """Each camera's `CompressedImage` of each frame."""
    last_views: dict[str, View]
    chunks: list[tuple[int, Chunk]]
    """Each with the last frame published before it arrived."""
    times_s: Float[np.ndarray, " frame"]

    @property
    def commanded(self) -> slice:
        """The frames from the first chunk's arrival to the last one's end."""
        return slice(self.chunks[0][0], self.chunks[-1][0] + len(self.chunks[-1][1])) if self.chunks else slice(0, 2)

    @property
    def rate_hz(self) -> float:
        """Frames per second of the wall clock, while commanded."""
        times_s = self.times_s[self.commanded]
        return (len(times_s) - 1) / max(float(np.ptp(times_s)), 1e-9)


def read_recording(bag: Path, robot: Robot) -> Recording:
    """For bags in which every chunk names all joints in the robot's order, as the demo's policy sends them."""
    colour = {name: f"/{Stream(name, COLOUR).topic}/compressed" for name in robot.cameras}
    depth = {name: f"/{Stream(name, DEPTH).topic}" for name in robot.cameras}
    if not is_whole(bag):
        raise InputError(f"{bag} is not a whole bag. `physeval recover` saves what it holds.")
    heard: dict[str, list[Any]] = defaultdict(list)
    times_ns: dict[str, list[int]] = defaultdict(list)
    with AnyReader([bag]) as reader:
        for connection, time_ns, data in reader.messages():
            if connection.topic in depth.values():
                heard[connection.topic].clear()  # only the last is needed, and together they fill gigabytes
            heard[connection.topic].append(reader.deserialize(data, connection.msgtype))
            times_ns[connection.topic].append(time_ns)
    frames_ns = times_ns[f"/{JOINT_STATES}"]
    arrivals = np.maximum(np.searchsorted(frames_ns, times_ns[f"/{ACTION_CHUNK}"]) - 1, 0).tolist()
    chunks = [message.positions.reshape(-1, len(robot.joint_names)) for message in heard[f"/{ACTION_CHUNK}"]]
    return Recording(
        np.array([state.position for state in heard[f"/{JOINT_STATES}"]]),
        np.array([state.position for state in heard[f"/{JOINT_TARGETS}"]])[1:],
        {name: heard[topic] for name, topic in colour.items()},
        {name: View(read_rgb(heard[colour[name]][-1]), read_depth_m(heard[depth[name]][-1])) for name in colour},
        list(zip(arrivals, chunks, strict=True)),
        np.array(frames_ns) / 1e9,
    )
