"""Distance to the nearest point of a cloud."""

import numpy as np

from physeval_model.geometry.cloud import Cloud
from physeval_model.geometry.lane_memory import item, load
from physeval_model.geometry.lanes import (
    WIDTH,
    Lanes,
    bits,
    floats,
    greatest,
    least,
    lowest_bit,
    maximum,
    minimum,
    root,
    where,
)
from physeval_model.geometry.threads import inner

SLACK_M = 0.0004
"""A distance may be too long by this much. In return, a box that could only improve it by less stays shut."""
FAR_M, FAR_LATITUDE = 0.052, 2.5
"""The millimetre holds up to 5 cm. Safely beyond that, every tolerance is this many times as large."""
TRAIL_LENGTH = 2 * 12 + 1
"""Room for a search: for each level of the tree, a group and a bit for each of its boxes that waits. The last number
is the leaf at which the next search begins."""


@inner
def _gap(low: Lanes, high: Lanes, first: Lanes, last: Lanes) -> Lanes:
    """The square of the gap between two intervals."""
    gap = maximum(maximum(low - last, first - high), 0)
    return gap * gap


@inner
def _worth(distance_m: Lanes) -> Lanes:
    """The square of the distance within which a box is worth opening."""
    within_m = maximum(distance_m - where(distance_m > FAR_M, FAR_LATITUDE * SLACK_M, SLACK_M), 0)
    return within_m * within_m


@inner
def _to_leaf(points: np.ndarray, leaf: int, x: Lanes, y: Lanes, z: Lanes) -> Lanes:
    count, squared = points.shape[1], floats(np.inf)
    for step in range(WIDTH):
        at = leaf * WIDTH + step
        u, v, w = x - item(points, at), y - item(points, count + at), z - item(points, 2 * count + at)
        squared = minimum(u * u + v * v + w * w, squared)
    return root(squared)


@inner
def nearest(cloud: Cloud, x: Lanes, y: Lanes, z: Lanes, limit_m: Lanes, roughly: bool, trail: np.ndarray) -> Lanes:
    """For 16 points that are near each other, the distance, or `limit_m` if no point is nearer.

    `roughly` gives 0 as soon as it finds that one may be. The cloud must not be empty.
    """
    points, boxes = cloud
    around = (
        floats(least(x)),
        floats(greatest(x)),
        floats(least(y)),
        floats(greatest(y)),
        floats(least(z)),
        floats(greatest(z)),
    )
    limit_m = minimum(_to_leaf(points, trail[TRAIL_LENGTH - 1], x, y, z), limit_m)
    worth, leaves = _worth(limit_m), 15 * len(boxes) + 1
    furthest, top, opening, group, waiting = greatest(worth), -2, len(boxes) - 1, 0, 0
    while True:
        if opening >= 0:
            top, at = top + 2, 6 * WIDTH * opening
            trail[top], trail[top + 1], group, opening = group, waiting, opening, -1
            gaps = _gap(load(boxes, at), load(boxes, at + 3 * WIDTH), around[0], around[1])
            gaps += _gap(load(boxes, at + WIDTH), load(boxes, at + 4 * WIDTH), around[2], around[3])
            gaps += _gap(load(boxes, at + 2 * WIDTH), load(boxes, at + 5 * WIDTH), around[4], around[5])
            # The nearest box goes first, and rules most others out. Sorting those would cost more than it saves.
            waiting = bits(gaps < furthest)
            first = waiting & bits(gaps == least(gaps))
        else:
            first = waiting
        if not waiting:
            if not top:
                return limit_m
            group, waiting, top = item(trail, top), item(trail, top + 1), top - 2
            continue
        lane = lowest_bit(first)
        waiting ^= 1 << lane
        at, box = 6 * WIDTH * group + lane, WIDTH * group + lane
        own = _gap(item(boxes, at), item(boxes, at + 3 * WIDTH), x, x)
        own += _gap(item(boxes, at + WIDTH), item(boxes, at + 4 * WIDTH), y, y)
        own += _gap(item(boxes, at + 2 * WIDTH), item(boxes, at + 5 * WIDTH), z, z)
        if not bits(own < worth):
            continue
        if box >= leaves:
            opening = box - leaves
            continue
        if roughly:
            return floats(0)
        found_m = _to_leaf(points, box, x, y, z)
        trail[TRAIL_LENGTH - 1] = box if bits(found_m < limit_m) else trail[TRAIL_LENGTH - 1]
        limit_m = minimum(found_m, limit_m)
        worth = _worth(limit_m)
        furthest = greatest(worth)
