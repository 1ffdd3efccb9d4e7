"""How much a camera's picture changes over time, and how fast the joints say that it should."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from jaxtyping import Bool, Float

from physeval_model.recordings.footage import read_greys
from physeval_model.robot.robot import Robot

WIDTH = 160
INTERVAL_S = 0.1
TYPICAL_DEPTH_M = 0.4
"""At which a camera's shift is counted as the angle that it makes."""
BRISK_RAD_S, RESTING_RAD_S = 0.15, 0.03
EDGE_LEVELS, SHIFT_PX, NOISE_LEVELS = 1.5, 0.25, 1.5
LEAST_EDGES = 0.02
PAIRS = 12


class Pair(NamedTuple):
    stamps_s: tuple[float, float]
    greys: tuple[np.ndarray, np.ndarray]


@dataclass(frozen=True, eq=False)
class Speeds:
    """Of a camera that the arm carries; for a fixed one, of the links that it may see. In radians a second."""

    stamps_s: Float[np.ndarray, " moment"]
    values: Float[np.ndarray, " moment"]
    carried: bool

    def at(self, stamps_s: np.ndarray) -> np.ndarray:
        return np.interp(stamps_s, self.stamps_s, self.values, np.nan, np.nan)

    def brisk(self, stamps_s: np.ndarray) -> Bool[np.ndarray, " stamp"]:
        """For a little before and after too, since every camera has some latency."""
        return np.min([self.at(stamps_s + shift_s) for shift_s in (-0.15, 0, 0.15)], axis=0) > BRISK_RAD_S

    def resting(self, stamps_s: np.ndarray) -> Bool[np.ndarray, " stamp"]:
        return self.carried * np.max([self.at(stamps_s + s) for s in (-0.15, 0, 0.15)], axis=0) < RESTING_RAD_S


@dataclass(frozen=True, eq=False)
class Watch:
    stamps_s: Float[np.ndarray, " interval"]
    shares: Float[np.ndarray, " interval"]
    """Of the picture's edges, those that moved. NaN if it has next to none."""
    pairs: list[Pair]
    """A few intervals in which the arm is brisk."""


def camera_speeds(robot: Robot, joints: np.ndarray, first: int, cameras: Sequence[str]) -> dict[str, Speeds]:
    """`first` is the number of the first of these moments. It needs no calibration."""
    every = max(round(INTERVAL_S / robot.period_s), 1)
    Ts, span_s = robot.link_poses(joints[::every]), every * robot.period_s
    turns = np.linalg.norm(np.diff(Ts[..., :3, :3], axis=0), axis=(-2, -1)) / np.sqrt(2) / span_s
    shifts = np.linalg.norm(np.diff(Ts[..., :3, 3], axis=0), axis=-1) / TYPICAL_DEPTH_M / span_s
    stamps_s, speeds = first * robot.period_s + span_s * (np.arange(len(turns)) + 0.5), {}
    for camera in cameras:
        name = robot.profile.cameras[camera].link
        link = robot.link_names.index(name) if name else 0
        carried = bool(robot.kinematics.moves[:, link].any())
        values = turns[:, link] + shifts[:, link] if carried else np.linalg.norm(shifts, axis=1)
        speeds[camera] = Speeds(stamps_s, values, carried)
    return speeds


def watch(footage: Path, camera: str, speeds: Speeds) -> Watch:
    brisk_s = speeds.stamps_s[speeds.brisk(speeds.stamps_s)]
    wanted_s = brisk_s[np.linspace(0, len(brisk_s) - 1, min(PAIRS, len(brisk_s))).astype(int)]
    rows, pairs, before = [], [], None
    for stamp_s, grey in read_greys(footage, camera, max(speeds.stamps_s[0] - INTERVAL_S, 0), 0.85 * INTERVAL_S):
        if stamp_s > speeds.stamps_s[-1] + INTERVAL_S:
            break
        grey = thumbnail(grey)
        if before is not None:
            rows.append(((before[0] + stamp_s) / 2, moved_share(before[1], grey)))
            if ((before[0] <= wanted_s) & (wanted_s < stamp_s)).any():
                pairs.append(Pair((before[0], stamp_s), (before[1], grey)))
        before = stamp_s, grey
    stamps_s, shares = np.reshape(rows, (-1, 2)).T
    return Watch(stamps_s, shares, pairs)


def thumbnail(grey: np.ndarray) -> np.ndarray:
    return cv2.resize(grey, (WIDTH, max(WIDTH * grey.shape[0] // grey.shape[1], 8)), interpolation=cv2.INTER_AREA)


def moved_share(before: np.ndarray, after: np.ndarray) -> float:
    """Of the edges in a thumbnail. Counting only edges makes a bare table and a cluttered one alike."""
    first, second = (cv2.pyrDown(grey.astype(np.float32)) for grey in (before, after))
    slopes = cv2.magnitude(cv2.Sobel(first, -1, 1, 0), cv2.Sobel(first, -1, 0, 1)) / 8
    # Less the median, which is the exposure's doing.
    steps, edges = np.abs(second - first - np.median(second - first)), slopes > EDGE_LEVELS
    moved = steps[edges] > np.maximum(SHIFT_PX * slopes[edges], NOISE_LEVELS)
    return float(moved.mean()) if edges.mean() > LEAST_EDGES else np.nan
