"""The goal `held`."""

import numpy as np

from physeval_model.errors import InputError
from physeval_model.evaluation.judges.evidence import Evidence
from physeval_model.evaluation.judges.fingers import finger_gaps_m
from physeval_model.evaluation.judges.shapes import Points, box_around
from physeval_model.evaluation.judges.verdict import Verdict, cm, failure, nearness, success
from physeval_model.geometry.poses import invert, transform
from physeval_model.tasks import Held

GRIP_M = 0.006
"""More than a touch, because a finger hides the very place where it presses."""
CLEAR_M = 0.0015
PAD_REACH_M = 0.05
EDGE_M = 0.002
"""What is seen of a held thing stops about this far short of its lowest point."""


def judge_held(evidence: Evidence, goal: Held) -> Verdict:
    robot = evidence.robot
    Ts_world_tool = dict(zip(robot.profile.grippers, robot.tool_poses(evidence.Ts_world_link), strict=True))
    if unknown := [name for name in goal.by if name not in Ts_world_tool]:
        raise InputError(
            f"The goal names gripper '{unknown[0]}', which robot '{robot.name}' does not have. "
            f"Its grippers: {', '.join(Ts_world_tool) or 'none'}."
        )
    thing = evidence.thing(goal.thing)
    height_m = max(float(evidence.table.heights(box_around(thing).corners).min()) - EDGE_M, 0.0)
    faults, progress = [], [min(height_m / goal.height_m, 1)]
    for name, gaps_m in finger_gaps_m(evidence, thing).items():
        local = transform(invert(Ts_world_tool[name]), thing)
        if name not in goal.by:
            if min(gaps_m) < CLEAR_M:
                faults.append(f"{name} has not let go of it")
        elif max(gaps_m) < GRIP_M and _is_between(local, evidence.joints[robot.joint_names.index(name)]):
            progress.append(1)
        else:
            away_m = float(np.linalg.norm(local, axis=1).min())
            faults.append(f"{name} does not hold it (its tips are {cm(away_m)} away)")
            progress.append(nearness(away_m) / 2)
    if height_m < goal.height_m:
        faults.append(f"the goal needs {cm(goal.height_m)}")
    where = f"The lowest point of the {goal.thing} thing is {cm(height_m)} above the table"
    if faults:
        return failure(float(np.mean(progress)), f"{where}; {'; '.join(reversed(faults))}.")
    return success(f"{where}, and it is held by {' and '.join(goal.by)}.")


def _is_between(points_tool: Points, opening_m: float) -> bool:
    """A shut hand that only leans on a thing has both fingers at it too."""
    x, y, z = points_tool.T
    return bool(((np.abs(x) < PAD_REACH_M) & (np.abs(y) < opening_m / 2) & (z < CLEAR_M)).any())
