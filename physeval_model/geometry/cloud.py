"""Distance to the nearest point of a cloud, through a tree in which each box holds 16 smaller ones."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from physeval_model.geometry.lane_memory import item, load, store
from physeval_model.geometry.lanes import (
    WIDTH,
    Lanes,
    bits,
    floats,
    greatest,
    indices,
    least,
    lowest_bit,
    maximum,
    minimum,
    root,
    where,
)
from physeval_model.geometry.threads import bare_kernel, inlined, kernel

LEAF_POINTS = 2 * WIDTH
SLACK_M = 0.0004
"""A distance may be too long by this much. In return, a box that could only improve it by less stays shut."""
TRAIL_LENGTH = 12 * 2 * WIDTH
"""Room for a search: for each level of the tree, the gaps to a group's boxes, and which group it is."""

_CELLS = np.arange(1024, dtype=np.int32)
_SPREAD_BITS = sum((_CELLS >> bit & 1) << 3 * bit for bit in range(10))


class Cloud(NamedTuple):
    points: Float[np.ndarray, "3 point"]
    """In the order of the leaves. The last is repeated to fill its leaf."""
    boxes: Float[np.ndarray, "group 6 lane"]
    """Lowest and highest corners. The first 15 × groups + 1 are the leaves', and each of the rest holds one group,
    in their order. The last group holds all."""


def build_cloud(points: Float[np.ndarray, "point 3"]) -> Cloud:
    """Points that follow each other along a Z-order curve are near each other, so one sort makes the tree."""
    points, leaves = np.require(points, np.float32, "CW"), -(-len(points) // LEAF_POINTS)
    keys = np.empty((2, len(points)), np.int64)
    if leaves:
        # A few strays far away must not leave all the rest in one cell.
        some = np.sort(points[:: 1 + len(points) // 256], axis=0)
        low, high = some[len(some) // 50], some[-1 - len(some) // 50]
        _sort(points, (low + high) / 2, 800 / (float((high - low).max()) + 0.01), _SPREAD_BITS, keys)
    boxes = np.empty((max(1, (leaves + 13) // 15), 6, WIDTH), np.float32)
    boxes[:, :3], boxes[:, 3:] = np.inf, -np.inf
    cloud = Cloud(np.empty((3, leaves * LEAF_POINTS), np.float32), boxes)
    _fill(points, keys[1], cloud)
    return cloud


@kernel
def _sort(points: np.ndarray, middle: np.ndarray, cells_per_m: float, spread: np.ndarray, keys: np.ndarray) -> None:
    """`keys[1]` gets each point's place along the curve and then its index, sorted by ten bits at a time."""
    counts = np.empty((3, 1024), np.int32)
    for at in range(0, counts.size, WIDTH):
        store(counts, at, 0)
    for index in range(len(points)):
        place = 0
        for axis in range(3):
            cell = np.int32((item(points, 3 * index + axis) - middle[axis]) * np.float32(cells_per_m))
            place |= item(spread, min(max(cell + 512, 0), 1023)) << axis
        keys[0, index] = place << 32 | index
        for digit in range(3):
            counts[digit, place >> 10 * digit & 1023] += 1
    for digit in range(3):
        total = 0
        for value in range(1024):
            counts[digit, value], total = total, total + counts[digit, value]
        for index in range(len(points)):
            key = keys[digit & 1, index]
            value = key >> 32 + 10 * digit & 1023
            keys[1 - (digit & 1), np.uint64(counts[digit, value])] = key
            counts[digit, value] += 1


@bare_kernel
def _fill(points: np.ndarray, keys: np.ndarray, cloud: Cloud) -> None:
    ordered, boxes = cloud
    count = ordered.shape[1]
    for at in range(count):
        index = 3 * (item(keys, min(at, len(keys) - 1)) & 0xFFFFFFFF)
        for axis in range(3):
            ordered[axis, at] = item(points, index + axis)
    for leaf in range(count // LEAF_POINTS):
        for axis in range(3):
            low = high = load(ordered, axis * count + leaf * LEAF_POINTS)
            for at in range(WIDTH, LEAF_POINTS, WIDTH):
                some = load(ordered, axis * count + leaf * LEAF_POINTS + at)
                low, high = minimum(low, some), maximum(high, some)
            boxes[leaf // WIDTH, axis, leaf % WIDTH], boxes[leaf // WIDTH, 3 + axis, leaf % WIDTH] = (
                least(low),
                greatest(high),
            )
    for group in range(len(boxes) - 1):
        box = 15 * len(boxes) + 1 + group
        for side in range(6):
            some = load(boxes, (6 * group + side) * WIDTH)
            boxes[box // WIDTH, side, box % WIDTH] = least(some) if side < 3 else greatest(some)


@inlined
def _gap(low: Lanes, high: Lanes, first: Lanes, last: Lanes) -> Lanes:
    """The square of the gap between two intervals."""
    gap = maximum(maximum(low - last, first - high), 0)
    return gap * gap


@inlined
def _worth(distance_m: Lanes) -> Lanes:
    """The square of the distance within which a box is worth opening."""
    within_m = maximum(distance_m - SLACK_M, 0)
    return within_m * within_m


@inlined
def nearest(cloud: Cloud, x: Lanes, y: Lanes, z: Lanes, limit_m: Lanes, roughly: bool, trail: np.ndarray) -> Lanes:
    """For 16 points that are near each other, the distance, or `limit_m` if no point is nearer.

    `roughly` gives 0 if anything between the points may be nearer than that.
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
    worth, count, leaves = _worth(limit_m), points.shape[1], 15 * len(boxes) + 1
    furthest, top, opening = greatest(worth), -2 * WIDTH, len(boxes) - 1
    while True:
        if opening >= 0:
            at, top = 6 * WIDTH * opening, top + 2 * WIDTH
            gaps = _gap(load(boxes, at), load(boxes, at + 3 * WIDTH), around[0], around[1])
            gaps += _gap(load(boxes, at + WIDTH), load(boxes, at + 4 * WIDTH), around[2], around[3])
            gaps += _gap(load(boxes, at + 2 * WIDTH), load(boxes, at + 5 * WIDTH), around[4], around[5])
            store(trail, top + WIDTH, opening)
            opening = -1
        else:
            gaps = load(trail, top)
        smallest = least(gaps)
        if not smallest < furthest:
            top -= 2 * WIDTH
            if top < 0:
                return limit_m
            continue
        lane, group = lowest_bit(bits(gaps == smallest)), np.int64(item(trail, top + WIDTH))
        store(trail, top, where(indices() == lane, np.inf, gaps))
        at, box = 6 * WIDTH * group + lane, WIDTH * group + lane
        own = _gap(item(boxes, at), item(boxes, at + 3 * WIDTH), x, x)
        own += _gap(item(boxes, at + WIDTH), item(boxes, at + 4 * WIDTH), y, y)
        own += _gap(item(boxes, at + 2 * WIDTH), item(boxes, at + 5 * WIDTH), z, z)
        if not (roughly or bits(own < worth)):
            continue
        if box >= leaves:
            opening = box - leaves
            continue
        if roughly:
            return floats(0)
        squared = floats(np.inf)
        for at in range(box * LEAF_POINTS, (box + 1) * LEAF_POINTS):
            u, v, w = x - item(points, at), y - item(points, count + at), z - item(points, 2 * count + at)
            squared = minimum(u * u + v * v + w * w, squared)
        limit_m = minimum(root(squared), limit_m)
        worth = _worth(limit_m)
        furthest = greatest(worth)
