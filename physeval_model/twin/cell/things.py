"""The cell's scenes: shapes, sizes and shades that `physeval collect` never makes, and things that touch."""

from typing import Any

import numpy as np
from jaxtyping import Float
from numpy.random import Generator

from physeval_model.geometry.poses import transform
from physeval_model.robot.moves import level
from physeval_model.robot.robot import Robot
from physeval_model.tasks.colours import HUES_DEG, Colour
from physeval_model.twin.arranging import are_apart, is_shown, moved, random_layout
from physeval_model.twin.layout import Layout, Look, Rgb, Thing
from physeval_model.twin.looks import hsv_rgb
from physeval_model.twin.scenes import MARK_THICKNESS_M, random_thing
from physeval_model.twin.workspace import Workspace

TASKS = "place", "stack", "push", "bowl"
TOUCHING_SHARE = 0.6
TOUCH_GAP_M = 0.0004
"""Just over the contact margin, so that things do not push each other away before the episode begins."""
TRIES = 50
SIZES_M = {
    "brick": ((0.051, 0.024, 0.024), (0.058, 0.03, 0.04)),
    "hexagon": ((0.036, 0.036, 0.026), (0.052, 0.052, 0.055)),
    "ell": ((0.042, 0.036, 0.025), (0.054, 0.048, 0.04)),
    "roll": ((0.042, 0.03, 0.03), (0.056, 0.038, 0.038)),
    "carton": ((0.05, 0.03, 0.025), (0.08, 0.045, 0.06)),
}


def cell_layout(look: Look, robot: Robot, task: str, joints: np.ndarray, rng: Generator) -> Layout:
    shapes = ["brick", "hexagon", "ell"] + ["roll"] * (task in ("place", "bowl"))
    things = [_solid(rng, "red", rng.choice(shapes), _shade(rng, "red")), _target(rng, task)]
    things += [_distractor(rng, "distractor")] * (rng.random() < 0.6)
    layout = random_layout(robot, task, joints, rng, things)
    things, workspace = list(layout.things), Workspace(robot, None, joints)
    for _ in range(TRIES if rng.random() < TOUCHING_SHARE else 0):
        host = layout.bodies[rng.integers(len(layout.bodies))]
        guest = _against(host, _distractor(rng, "distractor_2"), rng)
        if is_shown(guest, workspace) and all(are_apart(guest, other) for other in things if other is not host):
            things.append(guest)
            break
    return layout.model_copy(update={"things": tuple(things), "look": look})


def _shade(rng: Generator, colour: Colour) -> Rgb:
    value = rng.uniform(0.7, 0.82) if colour == "yellow" else rng.uniform(0.5, 0.63)
    return hsv_rgb(HUES_DEG[colour] + rng.choice([-1, 1]) * rng.uniform(5.5, 8), rng.uniform(0.7, 0.95), value)


def _solid(rng: Generator, name: str, shape: Any, rgb: Rgb) -> Thing:
    size_m = rng.uniform(*SIZES_M[shape])
    return random_thing(rng, name, str(shape), size_m[[0, 2, 2]] if shape == "roll" else size_m, rgb)


def _target(rng: Generator, task: str) -> Thing:
    if task == "place":
        size_m = rng.uniform((0.162, 0.162, 0.0165), (0.18, 0.18, 0.02))
        return random_thing(rng, "blue", "plate", size_m, _shade(rng, "blue"), density=450)
    if task == "bowl":
        size_m = rng.uniform((0.132, 0.132, 0.032), (0.145, 0.145, 0.039))
        return random_thing(rng, "green", "bowl", size_m, _shade(rng, "green"), density=250)
    if task == "stack":
        shape, size_m = rng.choice(["brick", "hexagon"]), rng.uniform((0.057, 0.042, 0.021), (0.07, 0.056, 0.029))
        return random_thing(rng, "green", str(shape), size_m, _shade(rng, "green"))
    width_m = rng.uniform(0.072, 0.088)
    return random_thing(rng, "yellow", "mark", (width_m, width_m, MARK_THICKNESS_M), _shade(rng, "yellow"))


def _distractor(rng: Generator, name: str) -> Thing:
    """Brown, teal, pink or slate: none is a colour that a goal can name."""
    hue_deg, saturation, value = rng.choice([(28, 0.5, 0.55), (176, 0.65, 0.6), (322, 0.4, 0.9), (250, 0.25, 0.4)])
    rgb = hsv_rgb(hue_deg + rng.uniform(-4, 4), saturation, value * rng.uniform(0.85, 1.1))
    return _solid(rng, name, rng.choice(list(SIZES_M)), rgb)


def _against(host: Thing, guest: Thing, rng: Generator) -> Thing:
    """Half of the guests stand square to their host, and so meet it with a whole side."""
    heading_rad = host.yaw_rad + rng.integers(4) * np.pi / 2
    yaw_rad = host.yaw_rad + rng.integers(4) * np.pi / 2 if rng.random() < 0.5 else guest.yaw_rad
    guest, outwards = moved(guest, np.zeros(2), yaw_rad), level(heading_rad)
    spot = _outermost(host, outwards) + TOUCH_GAP_M * outwards - _outermost(guest, -outwards)
    return moved(guest, spot[:2], yaw_rad)


def _outermost(thing: Thing, direction: Float[np.ndarray, " 3"]) -> Float[np.ndarray, " 3"]:
    """The middle of the corner, edge or side that reaches furthest that way."""
    if thing.shape in ("plate", "bowl"):
        return thing.position_m + thing.half_size_m[0] * direction
    signs = 2 * np.indices((2, 2, 2)).reshape(3, -1).T - 1
    corners = np.vstack(
        [transform(thing.T_world_thing @ s.T_thing_solid, signs * s.half_size_m) for s in thing.solids()]
    )
    reach_m = corners @ direction
    return corners[reach_m > reach_m.max() - TOUCH_GAP_M / 4].mean(axis=0)
