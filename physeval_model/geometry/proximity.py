"""The distance from each pixel of a depth image to some obstacles, measured at as few points as a millimetre allows.

A block of pixels lies in a box, between its least and its greatest depth. The box is measured at its corners, and at
its middle and those of its faces. If the corners predict the rest, and the box is too small for a dip to hide in it,
all its pixels are interpolated, however rough their surface. If not, it is quartered, down to 16 pixels.
"""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int

from physeval_model.geometry.cloud import TRAIL_LENGTH, Cloud, nearest
from physeval_model.geometry.drawing import Canvas
from physeval_model.geometry.field_lanes import GRID_LENGTH, place_grids, to_bodies
from physeval_model.geometry.fields import RANGE_M, Fields
from physeval_model.geometry.lane_memory import item, load, load_where, store, store_where
from physeval_model.geometry.lanes import (
    WIDTH,
    Lanes,
    absolute,
    floats,
    greatest,
    indices,
    least,
    maximum,
    minimum,
    root,
    where,
)
from physeval_model.geometry.threads import inlined, kernel

TILE = 32
DIP_M, MISFIT_M = 0.0004, 0.0002
"""How deep a dip a box may hide, and how far from its corners' prediction its other probes may be."""
BEYOND_M = RANGE_M + 0.004
"""A cloud is searched this far, which puts the kink at the search's end out of range."""

_CORNERS = np.array(list(np.ndindex(2, 2, 2)))
_PROBES = np.vstack([_CORNERS, (1 + np.eye(3)) / 2, (1 - np.eye(3)) / 2, np.full((2, 3), 0.5)])
PROBES = np.ascontiguousarray(_PROBES.T, np.float32)
"""Shares of a box's way down, across and deep: first its corners, and last its middle."""


class Obstacles(NamedTuple):
    """Points, a plane with all that is below it, and rigid bodies."""

    cloud: Cloud
    plane: Float[np.ndarray, " 4"]
    fields: Fields
    Ts_world_body: Float[np.ndarray, "body 4 4"]


def distance_image(
    canvas: Canvas, obstacles: Obstacles, bodies: Int[np.ndarray, " chosen"] | None = None
) -> Float[np.ndarray, "height width"]:
    """Metres: 0 on overlap, at most `RANGE_M`, and inf where the canvas is blank. `bodies` picks some of them."""
    cloud, plane, fields, Ts = obstacles
    bodies = np.arange(len(Ts)) if bodies is None else bodies
    image, (fx, fy, cx, cy) = np.empty(canvas.nearness.shape, np.float32), canvas.camera.intrinsics
    # From depth × (column, row, 1) to the world, and to the height above the plane.
    lens = canvas.T_world_camera @ [[1 / fx, 0, -cx / fx, 0], [0, 1 / fy, -cy / fy, 0], [0, 0, 1, 0], [0, 0, 0, 1]]
    lens[3] = plane @ lens
    nearness, Ts = np.require(canvas.nearness, np.float32, "CW"), np.array(Ts, float, order="C")
    _fill(image, nearness, lens.astype(np.float32), cloud, fields, Ts, bodies, PROBES)
    return image


Block = tuple[int, int, int, int]
"""Top, left, rows and columns."""


@inlined
def _along(lens: np.ndarray, axis: int, rows: Lanes, columns: Lanes, depth_m: Lanes) -> Lanes:
    at = 4 * axis
    return (columns * item(lens, at) + (rows * item(lens, at + 1) + item(lens, at + 2))) * depth_m + item(lens, at + 3)


@inlined
def _begin_strip(image: np.ndarray, nearness: np.ndarray, top: int, bounds: np.ndarray) -> None:
    """Put a row of tiles out of range, and find each column's least and greatest nearness, in the order of memory."""
    height, width = nearness.shape
    for row in range(top, min(top + TILE, height)):
        for left in range(0, width, WIDTH):
            inside = indices() < width - left
            near = load_where(nearness, row * width + left, inside)
            store_where(image, row * width + left, where(near > 0, RANGE_M, np.inf), inside)
            low, high = where(near > 0, near, np.inf), near
            if row > top:
                low, high = minimum(low, load(bounds, 2 * left)), maximum(high, load(bounds, 2 * left + WIDTH))
            store(bounds, 2 * left, low)
            store(bounds, 2 * left + WIDTH, high)


@inlined
def _depths(nearness: np.ndarray, block: Block, bounds: np.ndarray) -> tuple[float, float]:
    """The least and the greatest. The least is inf if the block is blank."""
    (top, left, rows, columns), low, high = block, floats(np.inf), floats(0)
    if columns > WIDTH:
        for at in range(2 * left, 2 * (left + columns), 2 * WIDTH):
            low, high = minimum(load(bounds, at), low), maximum(load(bounds, at + WIDTH), high)
    else:
        for row in range(top, top + rows):
            near = load_where(nearness, row * nearness.shape[1] + left, indices() < columns)
            low, high = minimum(where(near > 0, near, np.inf), low), maximum(near, high)
    return np.float32(1) / greatest(high), np.float32(1) / least(low)


@inlined
def _finished(distance_m: Lanes, height_m: Lanes, near: Lanes) -> Lanes:
    return where(near > 0, maximum(minimum(minimum(distance_m, height_m), RANGE_M), 0), np.inf)


@inlined
def _trilinear(corners: np.ndarray, down: Lanes, across: Lanes, deep: Lanes) -> Lanes:
    a, b, c, d = (
        item(corners, 0) + (item(corners, 2) - item(corners, 0)) * across,
        item(corners, 1) + (item(corners, 3) - item(corners, 1)) * across,
        item(corners, 4) + (item(corners, 6) - item(corners, 4)) * across,
        item(corners, 5) + (item(corners, 7) - item(corners, 5)) * across,
    )
    front = a + (c - a) * down
    return front + (b + (d - b) * down - front) * deep


@inlined
def _interpolate(
    image: np.ndarray, nearness: np.ndarray, lens: np.ndarray, block: Block, depths: tuple, corners: np.ndarray
) -> None:
    (top, left, rows, columns), (near_m, far_m) = block, depths
    per_row, per_column = np.float32(1 / max(rows - 1, 1)), np.float32(1 / max(columns - 1, 1))
    for first in range(0, columns, WIDTH):
        inside, across = indices() < columns - first, floats(indices() + first)
        for row in range(rows):
            at = (top + row) * nearness.shape[1] + left + first
            near = load_where(nearness, at, inside)
            depth_m = 1 / near
            deep = (depth_m - near_m) * np.float32(1 / (far_m - near_m + 1e-6))
            distance_m = _trilinear(corners, np.float32(row) * per_row, across * per_column, deep)
            height_m = _along(lens, 3, np.float32(top + row), across + left, depth_m)
            store_where(image, at, _finished(distance_m, height_m, near), inside)


@inlined
def _widest_m(distance_m: float) -> float:
    """The radius of the largest box at this distance. With probes r from it, a dip is at most r² / 2d deep."""
    return max(np.sqrt(4 * DIP_M * max(distance_m, DIP_M)), -distance_m)


@kernel
def _fill(
    image: np.ndarray,
    nearness: np.ndarray,
    lens: np.ndarray,
    cloud: Cloud,
    fields: Fields,
    Ts: np.ndarray,
    bodies: np.ndarray,
    probes: np.ndarray,
) -> None:
    height, width = nearness.shape
    grids, found = np.empty((len(bodies), 2, GRID_LENGTH), np.float32), np.empty(WIDTH, np.float32)
    trail, blocks = np.empty(TRAIL_LENGTH, np.float32), np.empty((WIDTH, 4), np.float32)
    bounds = np.empty(2 * (width + WIDTH), np.float32)
    place_grids(fields, bodies, Ts, grids)
    loosest_m = np.float32(_widest_m(RANGE_M))
    tiles_across, waiting, tile = -(-width // TILE), 0, 0
    while waiting or tile // tiles_across * TILE < height:
        if waiting:
            waiting -= 1
            top, left, side = np.int64(blocks[waiting, 0]), np.int64(blocks[waiting, 1]), np.int64(blocks[waiting, 2])
            widest_m = blocks[waiting, 3]
        else:
            top, left, side, widest_m = tile // tiles_across * TILE, tile % tiles_across * TILE, TILE, loosest_m
            tile += 1
            if not left:
                _begin_strip(image, nearness, top, bounds)
        block = top, left, min(side, height - top), min(side, width - left)
        near_m, far_m = _depths(nearness, block, bounds)
        if near_m == np.inf:
            continue
        lanes, near = indices(), floats(0)
        down, across, deep = load(probes, 0), load(probes, WIDTH), load(probes, 2 * WIDTH)
        if side > 4:
            rows, columns = top + down * (block[2] - 1), left + across * (block[3] - 1)
            depth_m = near_m + deep * (far_m - near_m)
        else:
            for row in range(block[2]):
                at, inside = (top + row) * width + left - 4 * row, (lanes >> 2 == row) & (lanes & 3 < block[3])
                near += load_where(nearness, at, inside)
            rows, columns = floats((lanes >> 2) + top), floats((lanes & 3) + left)
            depth_m = where(near > 0, 1 / near, near_m)
        x, y = _along(lens, 0, rows, columns, depth_m), _along(lens, 1, rows, columns, depth_m)
        z, height_m = _along(lens, 2, rows, columns, depth_m), _along(lens, 3, rows, columns, depth_m)
        u, v, w = x - _last(x, found), y - _last(y, found), z - _last(z, found)
        radius_m = greatest(root(u * u + v * v + w * w)) if side > 4 else np.float32(0)

        # A box that is too large to interpolate is only asked whether anything is in range.
        roughly = radius_m > widest_m
        if not roughly or widest_m >= loosest_m:
            distance_m, reached = to_bodies(fields, bodies, grids, x, y, z)
            if cloud.points.size:
                limit_m = distance_m if reached and not roughly else floats(BEYOND_M)
                to_cloud_m = nearest(cloud, x, y, z, limit_m, roughly, trail)
                reached |= least(to_cloud_m) < BEYOND_M or not roughly
                distance_m = minimum(to_cloud_m, distance_m) if roughly else to_cloud_m
            if side == 4:
                for row in range(block[2]):
                    at, inside = (top + row) * width + left - 4 * row, (lanes >> 2 == row) & (lanes & 3 < block[3])
                    store_where(image, at, _finished(distance_m, height_m, near), inside)
                continue
            if not reached and least(height_m) >= RANGE_M:
                continue
            store(found, 0, distance_m)
            lowest_m, misfit_m = (
                least(distance_m),
                greatest(absolute(distance_m - _trilinear(found, down, across, deep))),
            )
            if not reached or (not roughly and radius_m <= _widest_m(lowest_m) and misfit_m <= MISFIT_M):
                _interpolate(image, nearness, lens, block, (near_m, far_m), found)
                continue
            if not roughly:
                widest_m = np.float32(_widest_m(min(greatest(distance_m), RANGE_M)))
        half = side // 2
        for row in range(top, top + block[2], half):
            for column in range(left, left + block[3], half):
                blocks[waiting, 0], blocks[waiting, 1], blocks[waiting, 2], blocks[waiting, 3] = (
                    row,
                    column,
                    half,
                    widest_m,
                )
                waiting += 1


@inlined
def _last(value: Lanes, room: np.ndarray) -> float:
    store(room, 0, value)
    return item(room, WIDTH - 1)
