"""Timing the node as a policy meets it: from another process, over DDS, with the arms moving."""

import time
from dataclasses import dataclass, replace

import numpy as np

from physeval_model.robot.profile import read_profile
from physeval_ros.client import RobotClient
from physeval_ros.options import OWN_CLIENT, Options
from physeval_ros.process import SimProcess, private_domain
from physeval_ros.topics import COLOUR, VIEWS

SWAY_RAD, SWAY_S = 0.1, 3.0
WARM_UP_FRAMES = 30
NUDGES, NUDGE_RAD = 20, 0.02


@dataclass(frozen=True)
class RosTimings:
    first_image_s: float
    frames_per_s: float
    """Whole frames, with every camera, whose images differ from the frame's before."""
    longest_gap_ms: float
    latency_median_ms: float
    """From sending a command to holding a whole frame in which the joint has moved."""
    latency_worst_ms: float

    def __str__(self) -> str:
        return (
            f"First image after {self.first_image_s:.1f} s.\n"
            f"{self.frames_per_s:.1f} new frames/s, at most {self.longest_gap_ms:.0f} ms apart.\n"
            f"Command to image: median {self.latency_median_ms:.0f} ms, worst {self.latency_worst_ms:.0f} ms."
        )


def measure(options: Options, seconds: float, depth: bool) -> RosTimings:
    profile = read_profile(options.profile)
    began_s, period_s = time.monotonic(), 1 / profile.rate_hz
    with (
        private_domain(),
        SimProcess(replace(options, **OWN_CLIENT)) as sim,
        RobotClient(list(profile.cameras), VIEWS if depth else (COLOUR,), sim.check) as client,
    ):
        first = client.next_frame()
        arms = {name: position for name, position in first.joints.items() if name not in profile.grippers}
        # Twice as long as needed: a chunk plays in the world's time, which the warm-up uses too.
        times_s = np.arange(0, min(2 * seconds + 10, 500), period_s)[:, None]
        client.send_chunk(list(arms), [*arms.values()] + SWAY_RAD * np.sin(2 * np.pi * times_s / SWAY_S), period_s)
        arrivals_s = _new_frames(client, seconds)
        latencies_s = _latencies(client, arms, period_s)
    return RosTimings(
        first.arrival_s - began_s,
        (len(arrivals_s) - 1) / (arrivals_s[-1] - arrivals_s[0]),
        1000 * float(np.diff(arrivals_s).max()),
        1000 * float(np.median(latencies_s)),
        1000 * max(latencies_s),
    )


def _new_frames(client: RobotClient, seconds: float) -> list[float]:
    for _ in range(WARM_UP_FRAMES):
        last = client.latest_frame()
    arrivals_s = [last.arrival_s]
    while last.arrival_s < arrivals_s[0] + seconds:
        frame = client.next_frame()
        if any(frame.images[stream].data != image.data for stream, image in last.images.items()):
            arrivals_s.append(frame.arrival_s)
        last = frame
    return arrivals_s


def _latencies(client: RobotClient, arms: dict[str, float], period_s: float) -> list[float]:
    """One joint is told to turn back, at random moments of the stride, and is watched until it does."""
    client.reset()
    name, latencies_s = next(iter(arms)), []
    for nudge, pause_s in enumerate(np.random.default_rng(0).uniform(2, 6, NUDGES) * period_s):
        time.sleep(pause_s)
        direction, sent_s = (-1) ** nudge, time.monotonic()
        client.send_chunk([name], [arms[name] + direction * NUDGE_RAD], period_s)
        while True:
            frame = client.next_frame()
            if frame.arrival_s > sent_s and direction * frame.state.velocity[frame.state.name.index(name)] > 0.05:
                break
        latencies_s.append(frame.arrival_s - sent_s)
    return latencies_s
