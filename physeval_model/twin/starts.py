"""Random starts, photographed in the twin."""

import zlib
from collections.abc import Callable
from dataclasses import replace
from enum import IntEnum

import cv2
import numpy as np
from jaxtyping import Float
from numpy.random import Generator

from physeval_model.errors import InputError
from physeval_model.recordings.start import millimetres
from physeval_model.robot.robot import Robot
from physeval_model.tasks import Task, read_task
from physeval_model.twin.arranging import random_layout
from physeval_model.twin.layout import Layout, read_layout
from physeval_model.twin.world import TwinWorld
from physeval_model.world import Start, View

HOME_SCATTER = 0.02
"""As a share of each joint's range, or of a whole turn if that is less."""


class Stream(IntEnum):
    """What random numbers are for. No seed leads one stream into another, so validation never sees a training start."""

    VALIDATION = 0
    TRAINING_START = 1
    TRAINING_EPISODE = 2
    TRAINING_ROBOT = 3
    CELL_RIG = 4
    CELL_START = 5
    CELL_EPISODE = 6
    CELL_CAMERA = 7


def generator(stream: Stream, seed: int, *indices: int) -> Generator:
    if not 0 <= seed < 2**64:
        raise InputError(f"A seed must be a whole number from 0 to 2^64 − 1, not {seed}.")
    return np.random.default_rng(np.random.SeedSequence(int(seed), spawn_key=(int(stream), *indices)))


def make_start(robot: Robot, task: str | Task, seed: int) -> Start:
    """The same robot, task and seed always give the same start, and `physeval collect` never makes it."""
    name = read_task(task).name
    start = random_start(robot, name, generator(Stream.VALIDATION, seed, zlib.crc32(name.encode())))
    return replace(photographed(robot, start), name=f"{name}_{seed}")


def random_start(
    robot: Robot,
    task: str,
    rng: Generator,
    lay_out: Callable[[Robot, str, np.ndarray, Generator], Layout] = random_layout,
) -> Start:
    """A start that has no views yet. It is enough for the twin, and needs no OpenGL."""
    scatter = HOME_SCATTER / 2 * np.minimum(robot.upper - robot.lower, 2 * np.pi)
    joints = np.clip((robot.home + rng.uniform(-scatter, scatter)).round(4), robot.lower, robot.upper)
    layout = lay_out(robot, task, joints, rng)
    return Start(dict(zip(robot.joint_names, joints.tolist(), strict=True)), {}, task, layout.model_dump(mode="json"))


def shifted(start: Start, shifts_m: Float[np.ndarray, "thing 2"]) -> Start:
    """The twin's scene with each thing moved along the table. What lies in another thing goes with that one."""
    layout = read_layout(start)
    positions = np.array([thing.position_m for thing in layout.things])
    radii_m = np.array([thing.half_size_m[:2].min() for thing in layout.things])
    within = np.linalg.norm(positions[:, None, :2] - positions[:, :2], axis=-1) < radii_m
    positions[:, :2] += shifts_m[(within * radii_m).argmax(axis=1)]
    things = tuple(
        thing.model_copy(update={"position_m": tuple(position)})
        for thing, position in zip(layout.things, positions.tolist(), strict=True)
    )
    return replace(start, layout=layout.model_copy(update={"things": things}).model_dump(mode="json"))


def photographed(robot: Robot, start: Start, noise: Generator | None = None) -> Start:
    """The start with its views, with depth in whole millimetres as on disk. `noise` adds a depth camera's faults."""
    views = {}
    for camera, (rgb, depth_m) in TwinWorld(robot).reset([start], [0])[0].views().items():
        measured_m = depth_m if noise is None else _as_measured(depth_m, noise)
        views[camera] = View(rgb, millimetres(measured_m).astype(np.float32) / 1000)
    return replace(start, views=views)


def _as_measured(depth_m: np.ndarray, rng: Generator) -> np.ndarray:
    """About 1 mm of noise, with holes in patches and along steps in depth."""
    height, width = depth_m.shape

    def field(pixels: int) -> np.ndarray:
        coarse = rng.standard_normal((height // pixels + 2, width // pixels + 2), np.float32)
        return cv2.resize(coarse, (width, height), interpolation=cv2.INTER_CUBIC)

    noise_m = rng.uniform(0.0006, 0.0013) * (0.8 * rng.standard_normal(depth_m.shape, np.float32) + 0.7 * field(5))
    steps = cv2.morphologyEx(depth_m, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)) > 0.015
    holes = (field(9) > rng.uniform(2.0, 2.8)) | (steps & (field(6) > rng.uniform(-0.5, 1))) | (depth_m == 0)
    return np.where(holes, 0, depth_m + noise_m).astype(np.float32)
