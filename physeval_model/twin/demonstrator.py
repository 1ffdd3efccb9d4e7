"""A scripted demonstrator that knows the layout, never looks, and misses about half the time."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from physeval_model.errors import InputError
from physeval_model.robot.gripper import Gripper
from physeval_model.robot.robot import Robot
from physeval_model.tasks import Task, read_task
from physeval_model.twin import skills
from physeval_model.twin.layout import PLATE_FLOOR_M, Layout, read_layout
from physeval_model.twin.scenes import check_task
from physeval_model.twin.script import Script
from physeval_model.twin.skills import UP, level
from physeval_model.world import Chunk, Start

ERROR_M = 0.01, 0.04
MIN_DURATION_S = 5.0
SETTLE_S = 0.3


class Slips(NamedTuple):
    """The chance of each error of 1–4 cm. They are set so that each task succeeds about half the time."""

    aim: float
    height: float
    release: float
    drop: float


SLIPS = {"place": Slips(0.5, 0.3, 0.55, 0.4), "stack": Slips(0.45, 0.3, 0.5, 0.4), "push": Slips(0.4, 0.3, 0.4, 0.0)}


def attempt(robot: Robot, start: Start, task: str | Task, rng: Generator, sloppiness: float = 1.0) -> Chunk:
    """Targets for one try at the task, ending at home. `sloppiness` scales the chance of every error."""
    task, layout = read_task(task), read_layout(start)
    check_task(task.name)
    joints = robot.joint_array(start.joints, f"Start '{start.name}'")
    script = Script(robot, working_gripper(robot, layout), joints, pace=rng.uniform(0.9, 1.3))
    thing, target = layout.thing(task.goal.thing), layout.thing(task.goal.target)
    slips = Slips(*(sloppiness * chance for chance in SLIPS[task.name]))
    height_m = error_m(rng, slips.height) * (1 if rng.random() < 0.7 else -1)
    aim, release = sideways(rng, slips.aim) + UP * height_m, sideways(rng, slips.release)
    goal = np.array(target.position_m)

    if task.goal.relation == "within":
        opening_m = 0.0 if rng.random() < 0.3 else rng.uniform(0.008, 0.022)
        skills.push(script, thing, thing.T_world_thing, goal, (aim, release), opening_m, rng)
    else:
        hand, above_m = skills.pick(script, thing, thing.T_world_thing, aim, rng)
        support_m = PLATE_FLOOR_M if target.shape == "plate" else target.size_m[2]
        drop_m = rng.uniform(0.001, 0.005) + error_m(rng, slips.drop) * (1 if rng.random() < 0.8 else -0.5)
        goal[2] = support_m + max(above_m + height_m, 0.005) + drop_m
        skills.put(script, hand, goal + release + rng.normal(0, 0.0015, 3) * (1, 1, 0), rng)
    script.go_home(rng.uniform(0.7, 1.0))
    script.wait(SETTLE_S)
    targets = script.targets()
    missing = max(0, round(MIN_DURATION_S / robot.period_s) - len(targets))
    return np.pad(targets, ((0, missing), (0, 0)), mode="edge")


def working_gripper(robot: Robot, layout: Layout) -> Gripper:
    grippers = {gripper.name: gripper for gripper in robot.grippers}
    if layout.gripper not in grippers:
        raise InputError(
            f"The demonstrator needs a gripper, and the start is laid out for {layout.gripper or 'none'}. "
            f"The grippers of robot '{robot.name}': {', '.join(grippers) or 'none'}."
        )
    return grippers[layout.gripper]


def error_m(rng: Generator, chance: float) -> float:
    return float(rng.uniform(*ERROR_M) * (rng.random() < chance))


def sideways(rng: Generator, chance: float) -> np.ndarray:
    return error_m(rng, chance) * level(rng.uniform(-np.pi, np.pi))
