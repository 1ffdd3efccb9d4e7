"""The goal `into`."""

from collections import Counter
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from physeval_model.evaluation.judges.evidence import Evidence, Unseen
from physeval_model.evaluation.judges.fingers import is_touched
from physeval_model.evaluation.judges.shapes import Circle, Hull, Points, box_around, circle_around
from physeval_model.evaluation.judges.verdict import Verdict, cm, failure, nearness, success
from physeval_model.tasks import Contained

LEAST_POINTS = 5
LEAST_SIZE_M = 0.008
MOST_THINGS = 32
REACH = 0.75
"""All of a thing is within this many of its heights from its middle."""
HIDING_SHARE = 0.2
"""Of a vessel. With less of it hidden, a thing that is not seen is more likely elsewhere."""
FLOOR_SHARE = 0.6
"""Of a vessel's radius."""


class Vessel(NamedTuple):
    rim: Circle
    rim_m: float
    floor_m: float


class Piece(NamedTuple):
    points: Points
    middle: Float[np.ndarray, " 3"]
    underside_m: float


def judge_contained(evidence: Evidence, goal: Contained) -> Verdict:
    things = evidence.thing(goal.thing) if goal.count == 1 else evidence.everything(goal.thing)
    vessel = _vessel(evidence.thing(goal.target))
    pieces = [_whole(things)] if goal.count == 1 else _apart(things, vessel)
    source = _source(evidence, goal)

    places, progress = Counter[str](), []
    for piece in pieces:
        outside_m = vessel.rim.distance_m(piece.middle) - vessel.rim.radius_m
        if source is not None and source.outside_m(piece.middle[None])[0] < 0:
            place, share = f"still in the {goal.out_of} one", nearness(outside_m) / 4
        elif outside_m > 0:
            place, share = f"{cm(outside_m)} outside the rim of the {goal.target} one", nearness(outside_m) / 2
        elif piece.underside_m > vessel.rim_m:
            place, share = f"above the rim of the {goal.target} one", 0.75
        elif piece.middle[2] < vessel.floor_m:
            place, share = f"under the {goal.target} one", 0.5
        elif is_touched(evidence, piece.points):
            place, share = f"in the {goal.target} one, but the robot has not let go of it", 0.9
        else:
            place, share = f"in the {goal.target} one", 1
        places[place] += 1
        progress.append(share)
    if (missing := goal.count - len(pieces)) > 0:
        # Things that were poured together mostly land together.
        if set(progress) == {1} and _hidden_share(evidence, vessel) > HIDING_SHARE:
            places["taken to be in the part of it that is hidden"] = missing
            progress += [1] * missing
        else:
            places["out of sight"] = missing

    if goal.count == 1:
        reason = f"The {goal.thing} thing is {next(iter(places))}."
    else:
        told = (f"{count} {'is' if count == 1 else 'are'} {place}" for place, count in places.items())
        reason = f"Of the {goal.count} {goal.thing} things, {'; '.join(told)}."
    if progress.count(1) >= goal.count:
        return success(reason)
    return failure(sum(sorted(progress)[-goal.count :]) / goal.count, reason)


def _whole(points: Points) -> Piece:
    box = box_around(points)
    return Piece(points, box.middle, box.corners[:, 2].min())


def _apart(points: Points, vessel: Vessel) -> list[Piece]:
    """Tell alike things apart by their tops, even where they touch. Each is about as wide as it is high."""
    size_m = _size_m(points, vessel)
    pieces: list[Piece] = []
    while len(points) >= LEAST_POINTS and len(pieces) < MOST_THINGS:
        top = points[points[:, 2].argmax()]
        own = np.linalg.norm(points - top, axis=1) < REACH * size_m
        cap = points[own & (points[:, 2] > top[2] - size_m / 6)]
        middle = np.append(circle_around(cap).middle, top[2] - size_m / 2)
        own |= np.linalg.norm(points - middle, axis=1) < REACH * size_m
        if own.sum() >= LEAST_POINTS:
            pieces.append(Piece(points[own], middle, top[2] - size_m))
        points = points[~own]
    return pieces


def _size_m(points: Points, vessel: Vessel) -> float:
    """How high the things are, from those at the level where most lie. No camera sees their undersides."""
    heights_m = np.sort(points[:, 2])
    level = max(np.split(heights_m, 1 + np.flatnonzero(np.diff(heights_m) > LEAST_SIZE_M / 2)), key=len)
    seen_m = max(level[-1] - level[0], LEAST_SIZE_M)
    return float(np.clip(level[-1] - vessel.floor_m, 0.8 * seen_m, 1.5 * seen_m))


def _vessel(points: Points) -> Vessel:
    rim = circle_around(points)
    inner = points[np.linalg.norm(points[:, :2] - rim.middle, axis=1) < FLOOR_SHARE * rim.radius_m]
    floor_m = np.percentile(inner[:, 2], 25) if len(inner) else points[:, 2].min()
    return Vessel(rim, float(np.percentile(points[:, 2], 99.5)), float(floor_m))


def _source(evidence: Evidence, goal: Contained) -> Hull | None:
    """The container that the things must have left, however it lies."""
    try:
        return Hull(evidence.thing(goal.out_of)) if goal.out_of else None
    except Unseen:
        return None


def _hidden_share(evidence: Evidence, vessel: Vessel) -> float:
    """Of the space inside the rim, just above it."""
    x, y = np.mgrid[-1:1:21j, -1:1:21j].reshape(2, -1)
    spots = np.column_stack([vessel.rim.middle + vessel.rim.radius_m * np.column_stack([x, y]), 0 * x + vessel.rim_m])
    return float(evidence.hidden(spots[np.hypot(x, y) < 0.9]).mean())
