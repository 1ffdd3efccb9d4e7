"""Timing the node as a policy meets it: from another process, over DDS, with the arms moving and a bag recording."""

import gc
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import psutil

from physeval_model.robot.profile import read_profile
from physeval_ros.bench_client import Exercise, dropped_frames
from physeval_ros.client import RobotClient
from physeval_ros.options import OWN_CLIENT, Options
from physeval_ros.process import SimProcess, private_domain
from physeval_ros.topics import COLOUR, VIEWS

HELP_RUNS = 5
LOW_M = 0.002


@dataclass(frozen=True)
class RosTimings:
    help_s: float
    first_image_s: float
    first_image_cpu_s: float
    memory_gb: float
    """The most that the node held."""
    frames: int
    frames_per_s: float
    """Whole frames, with every camera, whose images differ from the frame's before."""
    longest_gap_ms: float
    dropped: int
    """Frames that the client or the bag has, and the other lacks in whole or in part."""
    frame_cpu_ms: float
    """Of all the node's threads."""
    commands: int
    latency_median_ms: float
    """From sending a command to holding a whole frame in which the joint has moved."""
    latency_p99_ms: float
    latency_worst_ms: float

    def __str__(self) -> str:
        return (
            f"`physeval --help` takes {self.help_s:.2f} s.\n"
            f"First image after {self.first_image_s:.1f} s, and {self.first_image_cpu_s:.1f} s of CPU time. "
            f"The node held at most {self.memory_gb:.2f} GB.\n"
            f"{self.frames_per_s:.1f} new frames/s, at most {self.longest_gap_ms:.0f} ms apart, each for "
            f"{self.frame_cpu_ms:.0f} ms of CPU time. {self.dropped} of {self.frames} were dropped.\n"
            f"Command to image, of {self.commands}: median {self.latency_median_ms:.0f} ms, "
            f"99th percentile {self.latency_p99_ms:.0f} ms, worst {self.latency_worst_ms:.0f} ms."
        )


def measure(options: Options, seconds: float, depth: bool) -> RosTimings:
    """With no start, the twin photographs one for the robot. With no folder to record into, the bags are deleted."""
    with tempfile.TemporaryDirectory(prefix="physeval-bench-") as scratch, private_domain():
        start = options.start or _photographed_start(options, Path(scratch, "start"))
        options = replace(options, start=start, record=options.record or scratch, **OWN_CLIENT)
        # A collection in this process would count as the node's delay.
        gc.freeze()
        # The first run fills the caches: the disk's, Python's and Numba's.
        with _node_and_client(replace(options, record=scratch), depth) as (_, client):
            client.next_frame()
        return _run(options, seconds, depth, statistics.median(_help_s() for _ in range(HELP_RUNS)))


@contextmanager
def _node_and_client(options: Options, depth: bool) -> Iterator[tuple[psutil.Process, RobotClient]]:
    cameras = list(read_profile(options.profile).cameras)
    with SimProcess(options) as sim, RobotClient(cameras, VIEWS if depth else (COLOUR,), sim.check) as client:
        yield psutil.Process(sim.process.pid), client


def _run(options: Options, seconds: float, depth: bool, help_s: float) -> RosTimings:
    profile, began_s = read_profile(options.profile), time.monotonic()
    with _node_and_client(options, depth) as (node, client):
        first = client.next_frame()
        first_cpu_s, exercise = _cpu_s(node), Exercise(client, profile, first, seconds)
        before_s = _cpu_s(node)
        exercise.run()
        cpu_s, memory_gb = _cpu_s(node) - before_s, _peak_gb(node)
        bag = Path(client.reset().ended.bag)
    arrivals_s, latencies_ms = exercise.new_arrivals_s, 1000 * np.array(exercise.latencies_s)
    return RosTimings(
        help_s,
        first.arrival_s - began_s,
        first_cpu_s,
        memory_gb,
        len(exercise.stamps_ns),
        (len(arrivals_s) - 1) / (arrivals_s[-1] - arrivals_s[0]),
        1000 * float(np.diff(arrivals_s).max()),
        dropped_frames(exercise.stamps_ns, bag),
        1000 * cpu_s / len(exercise.stamps_ns),
        len(latencies_ms),
        *np.percentile(latencies_ms, [50, 99, 100]).tolist(),
    )


def _photographed_start(options: Options, folder: Path) -> str:
    """The last hand is low over the table, and scrapes it as it sways: in free space the network does not run."""
    from physeval_model.recordings.start import write_start
    from physeval_model.robot.moves import tool_pose
    from physeval_model.robot.robot import Robot
    from physeval_model.twin.starts import make_start, photographed

    robot = Robot(options.profile, options.robot_description or None)
    start, joints = make_start(robot, Options.start, 0), robot.home
    for gripper in robot.grippers[-1:]:
        T_world_tool = tool_pose(robot, gripper, joints)
        T_world_tool[2, 3] = LOW_M
        joints = robot.reach(gripper, T_world_tool, joints)
    lowered = replace(start, joints=dict(zip(robot.joint_names, joints.tolist(), strict=True)))
    write_start(photographed(robot, lowered), folder)
    return str(folder)


def _help_s() -> float:
    began_s = time.monotonic()
    subprocess.run([sys.executable, "-m", "physeval_model", "--help"], stdout=subprocess.DEVNULL, check=True)
    return time.monotonic() - began_s


def _cpu_s(process: psutil.Process) -> float:
    return sum(process.cpu_times()[:2])


def _peak_gb(process: psutil.Process) -> float:
    """psutil knows no peak on Linux."""
    return int(Path(f"/proc/{process.pid}/status").read_text().partition("VmHWM:")[2].split()[0]) * 1024 / 1e9
