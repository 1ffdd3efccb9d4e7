"""A cloud of points, as a tree in which each box holds 16 smaller ones, or 16 points."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from physeval_model.geometry.lane_memory import item, load, store
from physeval_model.geometry.lanes import (
    WIDTH,
    greatest,
    least,
)
from physeval_model.geometry.threads import bare_kernel, kernel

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
    points, leaves = np.require(points, np.float32, ["C", "W"]), -(-len(points) // WIDTH)
    keys = np.empty((2, len(points)), np.int64)
    if leaves:
        # A few strays far away must not leave all the rest in one cell.
        some = np.sort(points[:: 1 + len(points) // 256], axis=0)
        low, high = some[len(some) // 50], some[-1 - len(some) // 50]
        _sort(points, (low + high) / 2, 800 / (float((high - low).max()) + 0.01), _SPREAD_BITS, keys)
    boxes = np.empty((max(1, (leaves + 13) // 15), 6, WIDTH), np.float32)
    boxes[:, :3], boxes[:, 3:] = np.inf, -np.inf
    cloud = Cloud(np.empty((3, leaves * WIDTH), np.float32), boxes)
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
    for leaf in range(count // WIDTH):
        for axis in range(3):
            some, group, lane = load(ordered, axis * count + leaf * WIDTH), leaf // WIDTH, leaf % WIDTH
            boxes[group, axis, lane], boxes[group, 3 + axis, lane] = least(some), greatest(some)
    for group in range(len(boxes) - 1):
        box = 15 * len(boxes) + 1 + group
        for side in range(6):
            some = load(boxes, (6 * group + side) * WIDTH)
            boxes[box // WIDTH, side, box % WIDTH] = least(some) if side < 3 else greatest(some)
