"""A scripted demonstrator that knows the layout, never looks, and misses about half the time."""

import numpy as np
from numpy.random import Generator

from physeval_model.errors import InputError
from physeval_model.robot.gripper import Gripper
from physeval_model.robot.robot import Robot
from physeval_model.tasks import Contained, Held, Task, Toppled, read_task
from physeval_model.twin import routines
from physeval_model.twin.layout import Layout, read_layout
from physeval_model.twin.routines import Errors, Slips
from physeval_model.twin.scenes import check_grippers, check_task
from physeval_model.twin.script import Script
from physeval_model.world import Chunk, Start

MIN_DURATION_S = 5.0
SETTLE_S = 0.3
SLIPS = {
    "place": Slips(0.5, 0.3, 0.55, 0.4),
    "stack": Slips(0.45, 0.3, 0.5, 0.4),
    "push": Slips(0.4, 0.3, 0.4, 0.0),
    "bowl": Slips(0.5, 0.25, 0.5, 0.4),
    "handover": Slips(0.42, 0.2, 0.45, 0.2),
    "bar": Slips(0.6, 0.3, 0.55, 0.2),
    "topple": Slips(0.45, 0.2, 0.3, 0.25),
    "pour": Slips(0.25, 0.2, 0.4, 0.3),
}
"""They are set so that each task succeeds about half the time."""


def attempt(robot: Robot, start: Start, task: str | Task, rng: Generator, sloppiness: float = 1.0) -> Chunk:
    """Targets for one try at the task, ending at home or holding. `sloppiness` scales the chance of every error."""
    joints = robot.joint_array(start.joints, f"Start '{start.name}'")
    return perform(robot, read_layout(start), joints, read_task(task), rng, sloppiness)


def perform(
    robot: Robot, layout: Layout, joints: np.ndarray, task: Task, rng: Generator, sloppiness: float = 1.0
) -> Chunk:
    check_task(task.name)
    check_grippers(robot, task.name)
    goal, pace = read_task(task.name).goal, rng.uniform(0.9, 1.3)
    script, others = Script(robot, working_gripper(robot, layout), joints, pace), []
    errors = Errors.random(Slips(*(sloppiness * chance for chance in SLIPS[task.name])), rng)
    if isinstance(goal, Held):
        others = [
            Script(robot, g, joints, pace) for g in robot.grippers if g.name in goal.by and g is not script.gripper
        ]
        if script.gripper.name in goal.by:
            routines.lift([script, *others], layout, goal, errors, rng)
        else:
            routines.hand_over(script, others[0], layout, goal, errors, rng)
    else:
        if isinstance(goal, Toppled):
            routines.topple(script, layout, goal, errors, rng)
        elif isinstance(goal, Contained) and goal.out_of:
            routines.pour(script, layout, goal, errors, rng)
        elif isinstance(goal, Contained) or goal.relation == "onto":
            routines.place(script, layout, goal, errors, rng)
        else:
            routines.push(script, layout, goal, errors, rng)
        script.go_home(rng.uniform(0.7, 1.0))
    Script.meet(script, *others)
    script.wait(SETTLE_S)
    targets = script.targets(*others)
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
