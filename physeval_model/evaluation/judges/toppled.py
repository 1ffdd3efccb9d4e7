"""The goal `toppled`."""

import numpy as np

from physeval_model.evaluation.judges.evidence import Evidence
from physeval_model.evaluation.judges.shapes import box_around
from physeval_model.evaluation.judges.verdict import Verdict, failure, success
from physeval_model.tasks import Toppled
from physeval_model.tasks.colours import Colour

STANDING_DEG, LYING_DEG = 10, 60
ELONGATION = 1.6
"""A box that is this much longer than it is wide shows which way the thing points."""


def judge_toppled(evidence: Evidence, goal: Toppled) -> Verdict:
    thing_deg, spare_deg = _tilt_deg(evidence, goal.thing), _tilt_deg(evidence, goal.spare)
    reason = f"The {goal.thing} thing {_posture(thing_deg)}, and the {goal.spare} one {_posture(spare_deg)}."
    if thing_deg >= LYING_DEG and spare_deg <= STANDING_DEG:
        return success(reason)
    # Doing nothing leaves the spared one standing too, and earns nothing.
    return failure(min(thing_deg / LYING_DEG, 1) * (1 if spare_deg <= STANDING_DEG else 0.5), reason)


def _tilt_deg(evidence: Evidence, colour: Colour) -> float:
    """Between the thing's length and the vertical."""
    points = evidence.thing(colour)
    box = box_around(points)
    size_m, uprightness = box.size_m.copy(), np.minimum(np.abs(box.axes[:, 2]), 1)
    if size_m.max() < ELONGATION * np.median(size_m):
        # Only an end is seen. The rest is taken to reach down to the table.
        size_m[uprightness.argmax()] = evidence.table.heights(points).max() / ELONGATION
    return float(np.degrees(np.arccos(uprightness[size_m.argmax()])))


def _posture(tilt_deg: float) -> str:
    if tilt_deg <= STANDING_DEG:
        return "still stands"
    return "lies on its side" if tilt_deg >= LYING_DEG else f"leans by {tilt_deg:.0f}°"
