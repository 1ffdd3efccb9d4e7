"""Distance to the nearest point of a cloud, through a tree of boxes that other kernels can search."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int

from physeval_model.geometry.threads import inlined, kernel

LEAF_POINTS = 96
DEEPEST = 48
SLACK_M = 0.0002
"""A distance may be too long by this much. In return, a box that could only improve it by less stays shut."""


class Cloud(NamedTuple):
    points: Float[np.ndarray, "3 point"]
    boxes: Float[np.ndarray, "node 2 3"]
    """The lowest and the highest corner around each node's points. Node 0 holds them all."""
    nodes: Int[np.ndarray, "node 3"]
    """Each node's first point, its end, and the first of its two children, or 0 in a leaf."""


def build_cloud(points: Float[np.ndarray, "point 3"]) -> Cloud:
    return Cloud(*_build(np.array(points.T, np.float32, order="C")))


@kernel
def _build(points: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Halve each box along its longest side, which needs no sorting."""
    most = 2 * points.shape[1] + 1
    boxes, nodes, depths = np.empty((most, 2, 3), np.float32), np.empty((most, 3), np.int32), np.empty(most, np.uint8)
    nodes[0, 0], nodes[0, 1], depths[0] = 0, points.shape[1], 0
    node, count = 0, 1
    while node < count:
        first, end, longest, length = nodes[node, 0], nodes[node, 1], 0, 0.0
        for axis in range(3):
            low, high = _extent(points[axis, first:end])
            boxes[node, 0, axis], boxes[node, 1, axis] = low, high
            if high - low > length:
                longest, length = axis, high - low
        nodes[node, 2] = 0
        if end - first > LEAF_POINTS and length > SLACK_M and depths[node] < DEEPEST:
            middle = _partition(points, first, end, longest, boxes[node, 0, longest] + length / 2)
            nodes[node, 2], depths[count : count + 2] = count, depths[node] + 1
            nodes[count, 0], nodes[count, 1], nodes[count + 1, 0], nodes[count + 1, 1] = first, middle, middle, end
            count += 2
        node += 1
    return points, boxes[:count].copy(), nodes[:count].copy()


@inlined
def _extent(values: np.ndarray) -> tuple[np.float32, np.float32]:
    """The least and the greatest, found among integers that sort as the floats do, since that vectorises."""
    low, high = _sortable(np.float32(np.inf).view(np.int32)), _sortable(np.float32(-np.inf).view(np.int32))
    for i in range(len(values)):
        key = _sortable(np.float32(values[i]).view(np.int32))
        low, high = min(low, key), max(high, key)
    return np.int32(_sortable(low)).view(np.float32), np.int32(_sortable(high)).view(np.float32)


@inlined
def _sortable(bits: np.int32) -> np.int32:
    """Its own inverse."""
    return np.int32(bits ^ (bits >> 31 & 0x7FFFFFFF))


@inlined
def _partition(points: np.ndarray, first: int, end: int, axis: int, split: float) -> int:
    while True:
        while first < end and points[axis, np.uint64(first)] < split:
            first += 1
        while first < end and not points[axis, np.uint64(end - 1)] < split:
            end -= 1
        if first == end:
            return first
        for row in range(3):
            points[row, first], points[row, end - 1] = points[row, end - 1], points[row, first]


@inlined
def _squared_to_box(boxes: np.ndarray, node: int, x: np.float32, y: np.float32, z: np.float32) -> np.floating:
    at, zero = np.uint64(node), np.float32(0)
    u = max(boxes[at, 0, 0] - x, x - boxes[at, 1, 0], zero)
    v = max(boxes[at, 0, 1] - y, y - boxes[at, 1, 1], zero)
    w = max(boxes[at, 0, 2] - z, z - boxes[at, 1, 2], zero)
    return u * u + v * v + w * w


@inlined
def nearest(cloud: Cloud, x: float, y: float, z: float, limit_m: float, stack: np.ndarray) -> float:
    """The distance, or `limit_m` if no point is nearer. `stack` is room for `DEEPEST` + 2 integers."""
    points, boxes, nodes = cloud
    px, py, pz = np.float32(x), np.float32(y), np.float32(z)
    stack[0], waiting, worth = 0, 1, max(limit_m - SLACK_M, 0.0) ** 2
    while waiting:
        waiting -= 1
        node = stack[waiting]
        gap = _squared_to_box(boxes, node, px, py, pz)
        while gap < worth and nodes[node, 2] > 0:
            child = nodes[node, 2]
            left, right = _squared_to_box(boxes, child, px, py, pz), _squared_to_box(boxes, child + 1, px, py, pz)
            node, stack[waiting], gap = child + (right < left), child + (right >= left), min(left, right)
            waiting += max(left, right) < worth
        if gap < worth:
            bits = np.float32(np.inf).view(np.int32)
            for i in range(np.uint64(nodes[node, 0]), np.uint64(nodes[node, 1])):
                u, v, w = points[0, i] - px, points[1, i] - py, points[2, i] - pz
                bits = min(bits, np.float32(u * u + v * v + w * w).view(np.int32))
            limit_m = min(limit_m, np.sqrt(np.int32(bits).view(np.float32)))
            worth = max(limit_m - SLACK_M, 0.0) ** 2
    return limit_m
