"""The things that each bundled task has on the table."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator

from physeval_model.errors import InputError
from physeval_model.robot.robot import Robot
from physeval_model.tasks import Held, read_task
from physeval_model.tasks.colours import HUES_DEG, Colour
from physeval_model.twin.layout import PLATE_FLOOR_M, Rgb, Thing
from physeval_model.twin.looks import hsv_rgb
from physeval_model.twin.workspace import REACH_M, Workspace

MARK_THICKNESS_M = 0.0002


class Scene(NamedTuple):
    things: Callable[[Generator], list[Thing]]
    """The thing to move and its target, not yet placed."""
    distance_m: tuple[float, float] = (0, np.inf)
    """Between those two."""
    reach_m: tuple[float, float] = REACH_M
    contents: Callable[[Generator, Thing, Workspace], list[Thing]] = lambda *_: []
    """What lies in the first thing, once that is placed."""


def random_thing(rng: Generator, name: str, shape: Any, size_m: Any, rgb: Rgb, density: float = 700) -> Thing:
    width, depth, height = np.round(size_m, 4).tolist()
    thing = Thing(
        name=name,
        shape=shape,
        size_m=(width, depth or width, height),
        position_m=(0, 0, height / 2),
        yaw_rad=round(rng.uniform(-np.pi, np.pi), 3),
        rgb=rgb,
        mass_kg=round(density * rng.uniform(0.7, 1.4) * width * depth * height, 4) or 0.001,
        friction=round(rng.uniform(0.4, 0.7), 2),
    )
    return thing if thing.is_oblong else thing.model_copy(update={"size_m": (width, width, height)})


def _shade(rng: Generator, colour: Colour) -> Rgb:
    value = rng.uniform(0.85, 0.98) if colour == "yellow" else rng.uniform(0.65, 0.92)
    return hsv_rgb(HUES_DEG[colour] + rng.uniform(-5, 5), rng.uniform(0.72, 0.9), value)


def _red(rng: Generator, shape: str = "block") -> Thing:
    return random_thing(rng, "red", shape, rng.uniform(0.03, 0.05, 3), _shade(rng, "red"))


def _place(rng: Generator) -> list[Thing]:
    width = rng.uniform(0.134, 0.16)
    plate = random_thing(
        rng, "blue", "plate", (width, width, rng.uniform(0.011, 0.016)), _shade(rng, "blue"), density=550
    )
    return [_red(rng, "cylinder" if rng.random() < 0.35 else "block"), plate]


def _stack(rng: Generator) -> list[Thing]:
    size_m = rng.uniform((0.04, 0.04, 0.03), (0.055, 0.055, 0.05))
    return [_red(rng), random_thing(rng, "green", "block", size_m, _shade(rng, "green"))]


def _push(rng: Generator) -> list[Thing]:
    width = rng.uniform(0.09, 0.11)
    return [_red(rng), random_thing(rng, "yellow", "mark", (width, width, MARK_THICKNESS_M), _shade(rng, "yellow"))]


def random_distractor(rng: Generator) -> Thing:
    grey, purple = (
        hsv_rgb(0, 0, rng.choice([0.15, 0.3, 0.95])),
        hsv_rgb(rng.uniform(275, 310), 0.6, rng.uniform(0.5, 0.8)),
    )
    shape = "block" if rng.random() < 0.6 else "cylinder"
    return random_thing(rng, "distractor", shape, rng.uniform(0.025, 0.06, 3), grey if rng.random() < 0.5 else purple)


def _bowl(rng: Generator) -> list[Thing]:
    size_m = rng.uniform((0.1, 0.1, 0.04), (0.13, 0.13, 0.055))
    bowl = random_thing(rng, "green", "bowl", size_m, _shade(rng, "green"), density=200)
    return [_red(rng, "cylinder" if rng.random() < 0.35 else "block"), bowl]


def _handover(rng: Generator) -> list[Thing]:
    size_m = rng.uniform((0.17, 0.024, 0.026), (0.2, 0.034, 0.034))
    return [random_thing(rng, "red", "block", size_m, _shade(rng, "red"), density=350)]


def _bar(rng: Generator) -> list[Thing]:
    size_m = rng.uniform((0.3, 0.026, 0.028), (0.36, 0.038, 0.038))
    return [random_thing(rng, "blue", "block", size_m, _shade(rng, "blue"))]


def _topple(rng: Generator) -> list[Thing]:
    colours: tuple[Colour, ...] = "red", "green"
    return [
        random_thing(rng, c, "block", rng.uniform((0.024, 0.024, 0.085), (0.034, 0.034, 0.115)), _shade(rng, c))
        for c in colours
    ]


def _pour(rng: Generator) -> list[Thing]:
    # Given no depth, the cup has the least mass, 1 g. `mini` has learned to pour with that cup.
    cup = random_thing(rng, "red", "cup", rng.uniform((0.055, 0, 0.036), (0.059, 0, 0.044)), _shade(rng, "red"))
    size_m = rng.uniform((0.14, 0.14, 0.014), (0.17, 0.17, 0.02))
    return [cup, random_thing(rng, "blue", "plate", size_m, _shade(rng, "blue"), density=450)]


def _balls(rng: Generator, cup: Thing, workspace: Workspace) -> list[Thing]:
    """One lies at the far side, since a ball right behind the near wall can be hidden from every camera."""
    ball = random_thing(rng, "yellow", "ball", np.full(3, rng.uniform(0.018, 0.021)), _shade(rng, "yellow"))
    width_m, (x, y, _) = ball.size_m[0], cup.position_m
    out_m = rng.uniform(width_m / np.sqrt(3) + 0.0003, cup.half_size_m[0] - cup.wall.thickness_m - width_m / 2 - 0.0006)
    balls, first_rad = [], workspace.sight_rad(np.array((x, y))) + ball.yaw_rad / 10
    for name, turn in zip(("yellow", "yellow_2", "yellow_3"), first_rad + np.radians((0, 120, 240)), strict=True):
        position = np.round((x + out_m * np.cos(turn), y + out_m * np.sin(turn), PLATE_FLOOR_M + width_m / 2), 5)
        balls.append(ball.model_copy(update={"name": name, "position_m": tuple(position.tolist())}))
    return balls


SCENES = {
    "place": Scene(_place, (0.12, 0.3)),
    "stack": Scene(_stack, (0.09, 0.28)),
    "push": Scene(_push, (0.1, 0.19)),
    "bowl": Scene(_bowl, (0.12, 0.3)),
    "handover": Scene(_handover, reach_m=(0.32, 0.42)),
    "bar": Scene(_bar),
    "topple": Scene(_topple, (0.07, 0.1), (0.28, 0.42)),
    "pour": Scene(_pour, (0.14, 0.28), (0.34, 0.46), _balls),
}


def check_task(name: str) -> None:
    if name not in SCENES:
        raise InputError(f"The twin has no scene for task '{name}'. Its tasks: {', '.join(SCENES)}.")


def tasks_for(robot: Robot) -> list[str]:
    """The twin's tasks, less those that need grippers that this robot does not have."""
    names = set(robot.profile.grippers)
    goals = {task: read_task(task).goal for task in sorted(SCENES)}
    return [t for t, goal in goals.items() if not isinstance(goal, Held) or (len(names) > 1 and names >= set(goal.by))]


def check_grippers(robot: Robot, task: str) -> None:
    if isinstance(goal := read_task(task).goal, Held) and task in SCENES and task not in tasks_for(robot):
        raise InputError(
            f"Task '{task}' needs two arms, with {' and '.join(goal.by)}. "
            f"The grippers of robot '{robot.name}': {', '.join(robot.profile.grippers) or 'none'}."
        )
