"""Random layouts for the bundled tasks."""

import colorsys
import itertools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator

from physeval_model.errors import InputError
from physeval_model.robot.robot import Robot
from physeval_model.tasks.colours import HUES_DEG, Colour
from physeval_model.twin.layout import TABLE_TEXTURES, Layout, Light, Look, Rgb, Thing
from physeval_model.twin.workspace import Workspace

GAP_M = 0.035
"""Between things at the start: room for a finger."""
DISTRACTOR_SHARE = 0.35
MARK_THICKNESS_M = 0.0002
TRIES = 3000


class Scene(NamedTuple):
    things: Callable[[Generator], list[Thing]]
    """The thing to move and its target, not yet placed."""
    distance_m: tuple[float, float]
    """Between those two."""


def _thing(rng: Generator, name: str, shape: Any, size_m: Any, rgb: Rgb, density: float = 700) -> Thing:
    width, depth, height = np.round(size_m, 4).tolist()
    return Thing(
        name=name,
        shape=shape,
        size_m=(width, depth if shape == "block" else width, height),
        position_m=(0, 0, height / 2),
        yaw_rad=round(rng.uniform(-np.pi, np.pi), 3),
        rgb=rgb,
        mass_kg=round(density * rng.uniform(0.7, 1.4) * width * depth * height, 4) or 0.001,
        friction=round(rng.uniform(0.4, 0.7), 2),
    )


def _rgb(hue_deg: float, saturation: float, value: float) -> Rgb:
    red, green, blue = (round(part, 3) for part in colorsys.hsv_to_rgb(hue_deg / 360 % 1, saturation, value))
    return red, green, blue


def _shade(rng: Generator, colour: Colour) -> Rgb:
    value = rng.uniform(0.85, 0.98) if colour == "yellow" else rng.uniform(0.65, 0.92)
    return _rgb(HUES_DEG[colour] + rng.uniform(-5, 5), rng.uniform(0.72, 0.9), value)


def _red(rng: Generator, shape: str = "block") -> Thing:
    return _thing(rng, "red", shape, rng.uniform(0.03, 0.05, 3), _shade(rng, "red"))


def _place(rng: Generator) -> list[Thing]:
    width = rng.uniform(0.134, 0.16)
    plate = _thing(rng, "blue", "plate", (width, width, rng.uniform(0.011, 0.016)), _shade(rng, "blue"), density=550)
    return [_red(rng, "cylinder" if rng.random() < 0.35 else "block"), plate]


def _stack(rng: Generator) -> list[Thing]:
    size_m = rng.uniform((0.04, 0.04, 0.03), (0.055, 0.055, 0.05))
    return [_red(rng), _thing(rng, "green", "block", size_m, _shade(rng, "green"))]


def _push(rng: Generator) -> list[Thing]:
    width = rng.uniform(0.09, 0.11)
    return [_red(rng), _thing(rng, "yellow", "mark", (width, width, MARK_THICKNESS_M), _shade(rng, "yellow"))]


def _distractor(rng: Generator) -> Thing:
    grey, purple = _rgb(0, 0, rng.choice([0.15, 0.3, 0.95])), _rgb(rng.uniform(275, 310), 0.6, rng.uniform(0.5, 0.8))
    shape = "block" if rng.random() < 0.6 else "cylinder"
    return _thing(rng, "distractor", shape, rng.uniform(0.025, 0.06, 3), grey if rng.random() < 0.5 else purple)


SCENES = {"place": Scene(_place, (0.12, 0.3)), "stack": Scene(_stack, (0.09, 0.28)), "push": Scene(_push, (0.1, 0.19))}


def check_task(name: str) -> None:
    if name not in SCENES:
        raise InputError(f"The twin has no scene for task '{name}'. Its tasks: {', '.join(SCENES)}.")


def random_layout(robot: Robot, task: str, joints: np.ndarray, rng: Generator) -> Layout:
    check_task(task)
    gripper = robot.grippers[rng.integers(len(robot.grippers))] if robot.grippers else None
    workspace, scene = Workspace(robot, gripper, joints), SCENES[task]
    things = scene.things(rng) + ([_distractor(rng)] if rng.random() < DISTRACTOR_SHARE else [])
    radii = [float(np.hypot(*t.half_size_m[:2]) if t.shape == "block" else t.half_size_m[0]) for t in things]
    for _ in range(TRIES):
        spots = [workspace.sample(rng).round(4) for _ in things]
        pairs = itertools.combinations(zip(spots, radii, strict=True), 2)
        if (
            scene.distance_m[0] <= np.linalg.norm(spots[0] - spots[1]) <= scene.distance_m[1]
            and all(np.linalg.norm(a - b) >= r + s + GAP_M for (a, r), (b, s) in pairs)
            and all(map(workspace.shows, spots, radii))
        ):
            placed = tuple(
                thing.model_copy(update={"position_m": (*spot.tolist(), thing.position_m[2])})
                for thing, spot in zip(things, spots, strict=True)
            )
            return Layout(task=task, gripper=gripper.name if gripper else None, things=placed, look=_look(rng))
    raise InputError(
        f"Robot '{robot.name}' leaves no room for task '{task}': at its home pose, its first fixed camera must see "
        "the table (z = 0) in front of each arm. Check `home` and the cameras in its profile."
    )


def _look(rng: Generator) -> Look:
    ambient, count = round(rng.uniform(0.38, 0.55), 3), int(rng.integers(1, 3))
    lights = []
    for share in rng.dirichlet([4] * count):
        azimuth, elevation = rng.uniform(-np.pi, np.pi), np.radians(rng.uniform(40, 80))
        direction = np.cos(elevation) * np.cos(azimuth), np.cos(elevation) * np.sin(azimuth), -np.sin(elevation)
        strength = share * (1 - ambient) * rng.uniform(0.85, 1)
        lights.append(Light(direction=np.round(direction, 3).tolist(), strength=round(strength, 3)))
    texture = int(rng.integers(TABLE_TEXTURES))
    saturation = rng.uniform(0.02, 0.15) if texture % 2 else rng.uniform(0.2, 0.4)
    return Look(
        table_texture=texture,
        table_rgb=_rgb(rng.uniform(26, 36), saturation, rng.uniform(0.65, 0.95)),
        floor_rgb=_rgb(rng.uniform(0, 360), rng.uniform(0, 0.12), rng.uniform(0.3, 0.55)),
        wall_rgb=_rgb(rng.uniform(0, 360), rng.uniform(0, 0.12), rng.uniform(0.75, 0.95)),
        ambient=ambient,
        lights=tuple(lights),
    )
