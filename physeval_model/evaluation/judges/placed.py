"""The goals `onto` and `within`."""

import numpy as np

from physeval_model.evaluation.judges.evidence import Evidence
from physeval_model.evaluation.judges.fingers import is_touched
from physeval_model.evaluation.judges.shapes import circle_around
from physeval_model.evaluation.judges.verdict import Verdict, cm, failure, nearness, success
from physeval_model.tasks import Placed

RIM_M = 0.018
"""A thing may rest this far below the highest point of what carries it."""
HOVER_M = 0.012
LEVEL_M = 0.004


def judge_placed(evidence: Evidence, goal: Placed) -> Verdict:
    thing, target = evidence.thing(goal.thing), evidence.thing(goal.target)
    (middle, radius_m), (bottom_m, top_m) = circle_around(thing), np.percentile(thing[:, 2], (0.5, 99))
    support_m = np.percentile(target[:, 2], 98)
    gap_m = bottom_m - support_m
    touched = is_touched(evidence, np.vstack([thing, np.minimum(thing, (np.inf, np.inf, support_m))]))
    overlaps = np.linalg.norm(target[:, :2] - middle, axis=1).min() < radius_m
    if goal.relation == "onto" and overlaps and abs(gap_m) < LEVEL_M and not touched:
        # What carries a thing reaches under its middle, where no camera sees it.
        target = np.vstack([target, (*middle, support_m)])
    distance_m = circle_around(target).distance_m(middle)
    where = f"The {goal.thing} thing is {cm(distance_m)} from the middle of the {goal.target} one"
    progress = nearness(distance_m - goal.tolerance_m)
    if distance_m > goal.tolerance_m:
        return failure(progress, f"{where}; the goal allows {cm(goal.tolerance_m)}.")
    if touched:
        return failure(progress, f"{where}, but the robot has not let go of it.")
    if gap_m < -RIM_M:
        return failure(progress, f"{where}, but not on top of it.")
    # Where the sides of a thing are hidden, it seems to end higher than it does.
    beneath = np.column_stack([(thing[:, :2] + middle) / 2, np.full(len(thing), support_m + gap_m / 2)])
    if gap_m > HOVER_M and (min(gap_m, top_m - bottom_m) > 2 * HOVER_M or not evidence.hidden(beneath).all()):
        return failure(progress, f"{where}, but {cm(gap_m)} above it.")
    return success(f"{where}.")
