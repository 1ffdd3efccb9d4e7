"""Placing a task's things at random, where an arm reaches them and a camera sees them."""

import itertools

import numpy as np
from numpy.random import Generator

from physeval_model.errors import InputError
from physeval_model.robot.robot import Robot
from physeval_model.tasks import Held, read_task
from physeval_model.twin.layout import Layout, Thing
from physeval_model.twin.looks import random_look
from physeval_model.twin.scenes import SCENES, check_grippers, check_task, random_distractor
from physeval_model.twin.workspace import Workspace, arm_base

GAP_M = 0.035
"""Between things at the start: room for a finger."""
DISTRACTOR_SHARE = 0.35
TRIES = 3000


def random_layout(
    robot: Robot, task: str, joints: np.ndarray, rng: Generator, things: list[Thing] | None = None
) -> Layout:
    """`things` stand in for the task's own and its distractor."""
    check_task(task)
    check_grippers(robot, task)
    goal, scene = read_task(task).goal, SCENES[task]
    # In a handover, things stand before the arm that is to give.
    grippers = [g for g in robot.grippers if not (isinstance(goal, Held) and goal.by == (g.name,))]
    gripper = grippers[rng.integers(len(grippers))] if grippers else None
    workspace = Workspace(robot, gripper, joints)
    things = things or scene.things(rng) + ([random_distractor(rng)] if rng.random() < DISTRACTOR_SHARE else [])
    for _ in range(TRIES):
        placed = [_placed(thing, workspace, scene.reach_m, rng) for thing in things]
        if isinstance(goal, Held) and len(goal.by) > 1:
            placed[0] = _between_arms(things[0], robot, workspace, rng)
        distance_m = np.linalg.norm(np.subtract(placed[0].position_m, placed[:2][-1].position_m)[:2])
        if not scene.distance_m[0] <= distance_m <= scene.distance_m[1]:
            continue
        if all(are_apart(*two) for two in itertools.combinations(placed, 2)) and all(
            is_shown(thing, workspace) for thing in placed
        ):
            placed += scene.contents(rng, placed[0], workspace)
            return Layout(
                task=task, gripper=gripper.name if gripper else None, things=tuple(placed), look=random_look(rng)
            )
    raise InputError(
        f"Robot '{robot.name}' leaves no room for task '{task}': at its home pose, its first fixed camera must see "
        "the table (z = 0) in front of each arm. Check `home` and the cameras in its profile."
    )


def are_apart(one: Thing, other: Thing) -> bool:
    pairs = itertools.product(_cover(one), _cover(other))
    return all(np.linalg.norm(a - b) >= r + s + GAP_M for (a, r), (b, s) in pairs)


def is_shown(thing: Thing, workspace: Workspace) -> bool:
    return all(workspace.shows(*disc) for disc in _cover(thing))


def moved(thing: Thing, spot: np.ndarray, yaw_rad: float) -> Thing:
    position_m = (*spot.round(4).tolist(), thing.position_m[2])
    return thing.model_copy(update={"position_m": position_m, "yaw_rad": round(float(yaw_rad), 3)})


def _placed(thing: Thing, workspace: Workspace, reach_m: tuple[float, float], rng: Generator) -> Thing:
    """A long thing points roughly away from the arm."""
    spot = workspace.sample(rng, reach_m)
    x, y = spot - workspace.base
    return moved(thing, spot, np.arctan2(y, x) + rng.uniform(-0.6, 0.3) if thing.is_long else thing.yaw_rad)


def _between_arms(thing: Thing, robot: Robot, workspace: Workspace, rng: Generator) -> Thing:
    first, second = (arm_base(robot, gripper)[0] for gripper in robot.grippers[:2])
    along = (second - first) / np.linalg.norm(second - first)
    ahead = np.array([-along[1], along[0]])
    ahead *= np.sign(ahead @ (np.cos(workspace.heading_rad), np.sin(workspace.heading_rad)))
    spot = (first + second) / 2 + rng.uniform(0.2, 0.34) * ahead + rng.uniform(-0.03, 0.03) * along
    return moved(thing, spot, np.arctan2(along[1], along[0]) + rng.uniform(-0.2, 0.2))


def _cover(thing: Thing) -> list[tuple[np.ndarray, float]]:
    """Discs on the table, as middle and radius, that cover the thing."""
    middle, (length_m, width_m, _) = np.array(thing.position_m[:2]), thing.half_size_m
    if not thing.is_long:
        return [(middle, float(np.hypot(length_m, width_m) if thing.is_oblong else length_m))]
    offsets_m = np.linspace(width_m - length_m, length_m - width_m, 7)
    return [(middle + offset_m * thing.T_world_thing[:2, 0], 1.5 * width_m) for offset_m in offsets_m]
