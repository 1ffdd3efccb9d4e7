"""The goal `held`."""

import numpy as np

from physeval_model.errors import InputError
from physeval_model.evaluation.judges.evidence import Evidence
from physeval_model.evaluation.judges.fingers import finger_gaps_m
from physeval_model.evaluation.judges.shapes import box_around
from physeval_model.evaluation.judges.verdict import Verdict, cm, failure, nearness, success
from physeval_model.tasks import Held

GRIP_M = 0.004
"""More than a touch, because a finger hides the very place where it presses."""
CLEAR_M = 0.0015
EDGE_M = 0.001
"""The last pixels of a thing stop about this far short of its edge."""


def judge_held(evidence: Evidence, goal: Held) -> Verdict:
    robot = evidence.robot
    tips = dict(zip(robot.profile.grippers, robot.tool_poses(evidence.Ts_world_link)[:, :3, 3], strict=True))
    if unknown := [name for name in goal.by if name not in tips]:
        raise InputError(
            f"The goal names gripper '{unknown[0]}', which robot '{robot.name}' does not have. "
            f"Its grippers: {', '.join(tips) or 'none'}."
        )
    thing = evidence.thing(goal.thing)
    height_m = max(float(evidence.table.heights(box_around(thing).corners).min()) - EDGE_M, 0.0)
    faults, progress = [], [min(height_m / goal.height_m, 1)]
    for name, gaps_m in finger_gaps_m(evidence, thing).items():
        if name not in goal.by:
            if min(gaps_m) < CLEAR_M:
                faults.append(f"{name} has not let go of it")
        elif max(gaps_m) < GRIP_M:
            progress.append(1)
        else:
            away_m = float(np.linalg.norm(thing - tips[name], axis=1).min())
            faults.append(f"{name} does not hold it (its tips are {cm(away_m)} away)")
            progress.append(nearness(away_m) / 2)
    if height_m < goal.height_m:
        faults.append(f"the goal needs {cm(goal.height_m)}")
    where = f"The lowest point of the {goal.thing} thing is {cm(height_m)} above the table"
    if faults:
        return failure(float(np.mean(progress)), f"{where}; {'; '.join(reversed(faults))}.")
    return success(f"{where}, and it is held by {' and '.join(goal.by)}.")
