"""The distance from each pixel of a depth image to some obstacles, measured at as few points as a millimetre allows.

A block of pixels lies in a box, between its least and its greatest depth. The box is measured at its corners, and at
its middle and those of its faces. If a smooth function fits them, and the box is too small for a dip to hide in it,
all its pixels are interpolated, however rough their surface. If not, it is quartered, down to 16 pixels.
"""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int

from physeval_model.geometry.blocks import (
    TILE,
    along,
    begin_strip,
    depths,
    finished,
    fit,
    interpolate,
    read_small,
    write_small,
)
from physeval_model.geometry.cloud import Cloud
from physeval_model.geometry.cloud_search import FAR_LATITUDE, FAR_M, SLACK_M, TRAIL_LENGTH, nearest
from physeval_model.geometry.drawing import Canvas
from physeval_model.geometry.field_lanes import GRID_LENGTH, place_grids, to_bodies
from physeval_model.geometry.fields import RANGE_M, Fields
from physeval_model.geometry.lane_memory import item, load, store
from physeval_model.geometry.lanes import (
    WIDTH,
    Lanes,
    floats,
    greatest,
    indices,
    least,
    minimum,
    where,
)
from physeval_model.geometry.threads import inner, kernel

DIP_M, MISFIT_M = 0.0004, 0.0002
"""How deep a dip a box may hide, and how far from the fit its probes may be."""
BEYOND_M = 0.004
"""A cloud is searched this much further than needed, which puts the kink at the end out of range."""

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
    lens = canvas.T_world_camera @ [[1 / fx, 0, -cx / fx, 0], [0, 1 / fy, -cy / fy, 0], [0, 0, 1, 0], [0, 0, 0, 1]]
    lens[3] = plane @ lens
    nearness, Ts = np.require(canvas.nearness, np.float32, ["C", "W"]), np.array(Ts, float, order="C")
    _fill(image, nearness, lens.astype(np.float32), cloud, fields, Ts, bodies, PROBES)
    return image


@inner
def _latitude(distance_m: float) -> float:
    return FAR_LATITUDE if distance_m > FAR_M else 1.0


@inner
def _widest_m(distance_m: float) -> float:
    """The radius of the largest box at this distance. With probes r from it, a dip is at most r² / 2d deep."""
    return max(np.sqrt(4 * DIP_M * _latitude(distance_m) * max(distance_m, DIP_M)), -distance_m)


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
    trail, blocks = np.empty(TRAIL_LENGTH, np.int64), np.empty((WIDTH, 3), np.int64)
    bounds, widths_m = np.empty(2 * (width + WIDTH), np.float32), np.empty(WIDTH, np.float32)
    trail[TRAIL_LENGTH - 1] = 0
    place_grids(fields, bodies, Ts, grids)
    loosest_m = np.float32(_widest_m(RANGE_M))
    # The cloud's slack shows as misfit too.
    allowed_m = MISFIT_M + (SLACK_M / 4 if cloud.points.size else 0)
    waiting = next_top = next_left = 0
    while waiting or next_top < height:
        if waiting:
            waiting -= 1
            top, left, side, widest_m = blocks[waiting, 0], blocks[waiting, 1], blocks[waiting, 2], widths_m[waiting]
        else:
            top, left, side, widest_m = next_top, next_left, TILE, loosest_m
            next_top, next_left = (top, left + TILE) if left + TILE < width else (top + TILE, 0)
            if not left:
                begin_strip(image, nearness, top, bounds)
        block = top, left, min(side, height - top), min(side, width - left)
        near_m, far_m = depths(nearness, block, bounds)
        if near_m == np.inf:
            continue
        lanes, near = indices(), floats(0)
        down, across, deep = load(probes, 0), load(probes, WIDTH), load(probes, 2 * WIDTH)
        if side > 4:
            rows, columns = top + down * (block[2] - 1), left + across * (block[3] - 1)
            depth_m = near_m + deep * (far_m - near_m)
        else:
            near = read_small(nearness, block)
            rows, columns = floats((lanes >> 2) + top), floats((lanes & 3) + left)
            depth_m = where(near > 0, 1 / near, near_m)
        x, y = along(lens, 0, rows, columns, depth_m), along(lens, 1, rows, columns, depth_m)
        z, height_m = along(lens, 2, rows, columns, depth_m), along(lens, 3, rows, columns, depth_m)
        u, v, w = x - _last(x, found), y - _last(y, found), z - _last(z, found)
        radius_m = np.sqrt(greatest(u * u + v * v + w * w)) if side > 4 else np.float32(0)

        # A box that is too large to interpolate is only asked whether it is out of range, if it may be.
        roughly = radius_m > widest_m
        if not roughly or widest_m >= loosest_m:
            # Between a box's corners, the square of a distance falls by at most the square of the box's radius.
            clear_m = np.sqrt(np.float32(RANGE_M**2) + radius_m * radius_m)
            distance_m = to_bodies(fields, bodies, grids, x, y, z)
            if cloud.points.size:
                limit_m = minimum(distance_m, clear_m + (BEYOND_M if side > 4 else 0))
                distance_m = nearest(cloud, x, y, z, limit_m, roughly, trail)
            if side == 4:
                write_small(image, block, finished(distance_m, height_m, near))
                continue
            lowest_m = least(distance_m)
            if lowest_m >= clear_m and least(height_m) >= RANGE_M:
                continue
            fits = fit(distance_m, down, across, deep, found) <= allowed_m * _latitude(lowest_m)
            if lowest_m >= clear_m or (fits and not roughly and radius_m <= _widest_m(lowest_m)):
                interpolate(image, nearness, lens, block, (near_m, far_m), found)
                continue
            if not roughly:
                widest_m = np.float32(_widest_m(min(greatest(distance_m), RANGE_M)))
        half = side // 2
        for row in range(top, top + block[2], half):
            for column in range(left, left + block[3], half):
                blocks[waiting, 0], blocks[waiting, 1], blocks[waiting, 2] = row, column, half
                widths_m[waiting] = widest_m
                waiting += 1


@inner
def _last(value: Lanes, room: np.ndarray) -> float:
    store(room, 0, value)
    return item(room, WIDTH - 1)
