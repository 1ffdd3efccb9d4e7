"""The teacher's episodes, disturbed so that they show how to correct, and kept as a few hundred pixels a look."""

import zlib
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import cv2
import numpy as np
from jaxtyping import Bool, Float, Int
from numpy.random import Generator

from physeval_model.evaluation.cloning.teacher import Teacher
from physeval_model.geometry.poses import invert, transform
from physeval_model.policies.learned.eyes import KEYPOINTS
from physeval_model.policies.learned.network import HANDS, MOVERS
from physeval_model.policies.learned.pixels import AREA, COLOUR, POSITION, placed_pixels, small_views
from physeval_model.policies.learned.waypoints import TIP, WAYPOINTS, YAW, Ending, Plan, joint_targets
from physeval_model.robot.robot import Robot
from physeval_model.tasks import read_task
from physeval_model.twin.layout import Thing, read_layout
from physeval_model.twin.starts import Stream, generator, random_start, shifted
from physeval_model.twin.world import TwinObservation, TwinWorld
from physeval_model.world import Start, View

KEPT_PIXELS = 256
SKIN_M = 0.0015
STRAYING = np.array([0.004, 0.004, 0.002, 0.08, 0.03, 0.03, 0, 0])
"""The spread of the error with which a plan is followed."""
NUDGE_M, NUDGED_SHARE = 0.02, 0.7
STILL = -1
"""The mode of a hand that does not move."""


class Look(NamedTuple):
    """One decision of the teacher's, or many along a first axis."""

    task: Int[np.ndarray, "*n"]
    number: Int[np.ndarray, "*n"]
    pixels: Float[np.ndarray, "*n pixel 7"]
    belongs: Bool[np.ndarray, "*n keypoint pixel"]
    hands: Float[np.ndarray, "*n hand 7"]
    movers: Int[np.ndarray, "*n"]
    ending: Int[np.ndarray, "*n"]
    modes: Int[np.ndarray, "*n hand"]
    waypoints: Float[np.ndarray, "*n hand waypoint 8"]


@cache
def open_twin(profile: str) -> TwinWorld:
    return TwinWorld(Robot(profile))


def demonstrate(profile: str, tasks: Sequence[str], seed: int, number: int) -> tuple[int, list[Look]]:
    """Episode `number` of every task. The number comes back too, since workers finish in any order."""
    looks = []
    for index, task in enumerate(tasks):
        rng = generator(Stream.TRAINING_EPISODE, seed, zlib.crc32(f"cloning {task}".encode()), number)
        looks += _episode(open_twin(profile), task, index, rng)
    return number, looks


def _episode(twin: TwinWorld, task: str, task_index: int, rng: Generator) -> list[Look]:
    robot = twin.robot
    looks: list[Look] = []
    start = random_start(robot, task, rng)
    layout, (observation,) = read_layout(start), twin.reset([start], [0])
    teacher, target, blur = Teacher(robot, read_task(task).goal, layout), observation.joints, rng.uniform(0.1, 0.7)
    while True:
        assert isinstance(observation, TwinObservation)
        plan = teacher.plan(observation)
        views = {
            name: View(cv2.GaussianBlur(rgb, (3, 3), blur), depth_m)
            for name, (rgb, depth_m) in small_views(robot, observation).items()
        }
        pixels, belongs = _kept(placed_pixels(robot, views, observation.joints), teacher, rng)
        modes, waypoints = np.full(HANDS, STILL), np.zeros((HANDS, WAYPOINTS, 8))
        for hand, path in plan.waypoints.items():
            # Not at zero, which is the turn for every round thing.
            modes[hand], waypoints[hand] = path[0, YAW] > teacher.azimuth(hand, path[0, TIP]) + 0.2, path
        movers = MOVERS.index(tuple(sorted(plan.waypoints)))
        row = task_index, len(looks), pixels, belongs, teacher.hands, movers, plan.ending, modes, waypoints
        looks.append(Look(*map(np.asarray, row)))
        if plan.ending != Ending.LOOK:
            return looks

        # The first plan only hovers. So it can stray further, needs no physics, and the thing can be moved after it.
        hovering = len(looks) == 1
        strayed = {hand: path + rng.normal(0, STRAYING * (1 + 2 * hovering)) for hand, path in plan.waypoints.items()}
        chunk = joint_targets(robot, target, Plan(strayed))
        target = chunk[-1]
        if hovering:
            joints = dict(zip(robot.joint_names, target.tolist(), strict=True))
            (observation,) = twin.reset([replace(_nudged(start, teacher.things[0], rng), joints=joints)], [0])
        else:
            observation = twin.step([chunk])[0][-1]


def _nudged(start: Start, handled: Thing, rng: Generator) -> Start:
    """Without this, the first look would be all that the policy needs."""
    shift_m = rng.uniform(-NUDGE_M, NUDGE_M, 3)[:2] * (rng.random() < NUDGED_SHARE)
    return shifted(start, np.outer([thing == handled for thing in read_layout(start).things], shift_m))


def _is_inside(points: Float[np.ndarray, "point 3"], thing: Thing, T_world_thing: np.ndarray) -> np.ndarray:
    x, y, z = np.abs(transform(invert(T_world_thing), points)).T / (thing.half_size_m[:, None] + SKIN_M)
    within = (np.maximum(x, y) if thing.shape == "block" else np.hypot(x, y)) < 1
    return within & (z < 1) & ((points[:, 2] > SKIN_M) | (thing.shape == "mark"))


def _kept(pixels: np.ndarray, teacher: Teacher, rng: Generator) -> tuple[np.ndarray, np.ndarray]:
    """A sample that favours the keypoints' pixels and rare colours, with areas that make up for the favour."""
    belongs = np.zeros((KEYPOINTS, len(pixels)), bool)
    for index, (thing, T_world_thing) in enumerate(zip(teacher.things, teacher.poses, strict=True)):
        belongs[index] = _is_inside(pixels[:, POSITION], thing, T_world_thing) & ~belongs[0]
    colours = (pixels[:, COLOUR] * 5.99).astype(int) @ (36, 6, 1)
    rarity = ~belongs.any(axis=0) / np.bincount(colours)[colours] ** 0.8
    favours = belongs[0] * pixels[:, AREA], belongs[1] * pixels[:, AREA], rarity
    chances = np.sum([n * part / (part.sum() + 1e-12) for n, part in zip((4, 2, 2), favours, strict=True)], axis=0)
    chances = chances / chances.sum()
    chosen = np.searchsorted(chances.cumsum(), (np.arange(KEPT_PIXELS) + rng.uniform(0.01, 0.99)) / KEPT_PIXELS)
    kept = pixels[chosen]
    kept[:, AREA] /= KEPT_PIXELS * chances[chosen]
    return kept, belongs[:, chosen]
