"""The goals `onto` and `within`."""

import numpy as np

from physeval_model.evaluation.judges.evidence import Evidence
from physeval_model.evaluation.judges.fingers import is_touched
from physeval_model.evaluation.judges.shapes import circle_around
from physeval_model.evaluation.judges.verdict import Verdict, cm, failure, nearness, success
from physeval_model.tasks import Placed

RIM_M = 0.018
"""A thing may rest this far below the highest point of what carries it."""
HOVER_M = 0.015


def judge_placed(evidence: Evidence, goal: Placed) -> Verdict:
    thing, target = evidence.thing(goal.thing), evidence.thing(goal.target)
    distance_m = circle_around(target).distance_m(circle_around(thing).middle)
    where = f"The {goal.thing} thing is {cm(distance_m)} from the middle of the {goal.target} one"
    progress = nearness(distance_m - goal.tolerance_m)
    if distance_m > goal.tolerance_m:
        return failure(progress, f"{where}; the goal allows {cm(goal.tolerance_m)}.")
    if is_touched(evidence, thing):
        return failure(progress, f"{where}, but the robot has not let go of it.")
    bottom_m, top_m = np.percentile(thing[:, 2], (0.5, 99))
    gap_m = bottom_m - np.percentile(target[:, 2], 98)
    if gap_m < -RIM_M:
        return failure(progress, f"{where}, but not on top of it.")
    # Seen from straight above, a thing shows no side, and so nothing of where it ends.
    if gap_m > HOVER_M and top_m - bottom_m > HOVER_M:
        return failure(progress, f"{where}, but {cm(gap_m)} above it.")
    return success(f"{where}.")
