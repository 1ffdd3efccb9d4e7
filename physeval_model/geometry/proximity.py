"""The distance from each pixel of a depth image to some obstacles, measured at as few pixels as a millimetre allows.

A tile that is out of every obstacle's range costs one look. The others are halved until a block is flat, and small
enough for its distance d that no dip can hide in it: between points s apart, d falls by at most s² / 8d.
"""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int

from physeval_model.geometry.cloud import DEEPEST, Cloud, nearest
from physeval_model.geometry.drawing import Canvas
from physeval_model.geometry.fields import RANGE_M, Fields, beyond_range, distance
from physeval_model.geometry.raster import Intrinsics
from physeval_model.geometry.threads import bare_kernel, inlined, kernel

TILE = 16
BULGE_M, DIP_M, RIDGE_M = 0.0002, 0.0003, 0.0001
"""How far a block may be from flat, how deep a dip it may hide, and how wrong its middle may be."""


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
    image = np.empty(canvas.nearness.shape, np.float32)
    lens = canvas.camera.intrinsics, np.ascontiguousarray(canvas.T_world_camera, float)
    _fill(image, canvas.nearness, lens, cloud, fields, np.ascontiguousarray(Ts, float), bodies)
    _finish(image, canvas.nearness, lens[0], (plane @ canvas.T_world_camera).astype(np.float32))
    return image


Lens = tuple[Intrinsics, np.ndarray]
Block = tuple[int, int, int, int]
"""Top, left, bottom and right, all inclusive."""


@inlined
def _point(lens: Lens, row: float, column: float, z: float) -> tuple[float, float, float]:
    (fx, fy, cx, cy), T = lens
    x, y = (column - cx) / fx * z, (row - cy) / fy * z
    return (
        T[0, 0] * x + T[0, 1] * y + T[0, 2] * z + T[0, 3],
        T[1, 0] * x + T[1, 1] * y + T[1, 2] * z + T[1, 3],
        T[2, 0] * x + T[2, 1] * y + T[2, 2] * z + T[2, 3],
    )


@inlined
def _diameter(intrinsics: Intrinsics, block: Block, near_m: float, far_m: float) -> tuple[float, float]:
    """Of a block's points between two depths, and the length of its longest ray per metre of depth."""
    (fx, fy, cx, cy), (top, left, bottom, right) = intrinsics, block
    ray = np.sqrt(1 + (max(cx - left, right - cx) / fx) ** 2 + (max(cy - top, bottom - cy) / fy) ** 2)
    return far_m * np.sqrt(((right - left) / fx) ** 2 + ((bottom - top) / fy) ** 2) + (far_m - near_m) * ray, ray


@inlined
def _across(image: np.ndarray, block: Block, row: int) -> tuple[float, float]:
    """Interpolating a block's corners: the value at a row's left end, and its change per column."""
    top, left, bottom, right = block
    down = np.float32(row - top) / np.float32(max(bottom - top, 1))
    first = image[top, left] + (image[bottom, left] - image[top, left]) * down
    last = image[top, right] + (image[bottom, right] - image[top, right]) * down
    return first, (last - first) / np.float32(max(right - left, 1))


@inlined
def _measure(image: np.ndarray, nearness: np.ndarray, lens: Lens, near: tuple, row: int, column: int) -> float:
    """One pixel's distance, which is NaN in `image` until it has been measured."""
    if np.isnan(image[row, column]):
        cloud, cloud_is_near, fields, Ts, bodies, stack = near
        x, y, z = _point(lens, row, column, 1.0 / nearness[row, column])
        least = RANGE_M
        for body in bodies:
            least = min(least, distance(fields, body, Ts[body], x, y, z))
        image[row, column] = nearest(cloud, x, y, z, least, stack) if cloud_is_near and least > 0 else least
    return image[row, column]


@inlined
def _interpolate(image: np.ndarray, nearness: np.ndarray, lens: Lens, near: tuple, block: Block) -> bool:
    """Fill a block from its corners, if that is accurate enough."""
    top, left, bottom, right = block
    corners = nearness[top, left], nearness[top, right], nearness[bottom, left], nearness[bottom, right]
    if min(corners) <= 0:
        return False
    diameter, ray = _diameter(lens[0], block, 1 / max(corners), 1 / min(corners))
    least = RANGE_M
    for row, column in (top, left), (top, right), (bottom, left), (bottom, right):
        least = min(least, _measure(image, nearness, lens, near, row, column))
    if diameter**2 > 8 * DIP_M * max(least, DIP_M / 2) and least > -diameter:
        return False
    bulge, bulges = np.float32(BULGE_M * min(corners) ** 2 / ray), False
    for row in range(top, bottom + 1):
        (first, slope), values = _across(nearness, block, row), nearness[row, left : right + 1]
        for i in range(len(values)):
            bulges |= abs(values[i] - first - slope * np.float32(i)) > bulge
    row, half = (top + bottom) // 2, (right - left) // 2
    first, slope = _across(image, block, row)
    if bulges or abs(_measure(image, nearness, lens, near, row, left + half) - first - slope * half) > RIDGE_M:
        return False
    for row in range(top, bottom + 1):
        (first, slope), values = _across(image, block, row), image[row, left : right + 1]
        for i in range(len(values)):
            values[i] = first + slope * np.float32(i)
    return True


@kernel
def _fill(
    image: np.ndarray,
    nearness: np.ndarray,
    lens: Lens,
    cloud: Cloud,
    fields: Fields,
    Ts: np.ndarray,
    bodies: np.ndarray,
) -> None:
    """Measure the bodies and the cloud. What is blank or out of range stays NaN."""
    height, width = nearness.shape
    stack, live, blocks = np.empty(DEEPEST + 2, np.int64), np.empty_like(bodies), np.empty((TILE, 4), np.int64)
    # The bits of positive floats sort as the floats do, and the least and greatest of integers vectorise.
    bits, bounds = nearness.view(np.uint32), np.empty((2, width), np.uint32)
    limits = bounds.view(np.float32)
    for top in range(0, height, TILE):
        bottom, lows, highs = min(top + TILE, height) - 1, bounds[0], bounds[1]
        lows[:], highs[:], image[top : bottom + 1] = 0xFFFFFFFF, 0, np.nan
        for row in range(top, bottom + 1):
            words = bits[row]
            for i in range(width):
                # Less one, a blank pixel wraps round to the greatest value.
                lows[i], highs[i] = min(lows[i], np.uint32(words[i] - np.uint32(1))), max(highs[i], words[i])
        for left in range(0, width, TILE):
            right = min(left + TILE, width) - 1
            for i in range(left, right + 1):
                lows[left], highs[left] = min(lows[left], lows[i]), max(highs[left], highs[i])
            if not highs[left]:
                continue
            near_m, far_m = 1 / limits[1, left], 1 / limits[0, left]
            radius = _diameter(lens[0], (top, left, bottom, right), near_m, far_m)[0] / 2
            x, y, z = _point(lens, (top + bottom) / 2, (left + right) / 2, (near_m + far_m) / 2)
            count = 0
            for body in bodies:
                live[count] = body
                count += beyond_range(fields, body, Ts[body], x, y, z) <= radius
            cloud_is_near = nearest(cloud, x, y, z, RANGE_M + radius, stack) < RANGE_M + radius - 1e-6
            if count or cloud_is_near:
                blocks[0] = top, left, bottom, right
                _subdivide(image, nearness, lens, (cloud, cloud_is_near, fields, Ts, live[:count], stack), blocks)


@bare_kernel
def _subdivide(image: np.ndarray, nearness: np.ndarray, lens: Lens, near: tuple, blocks: np.ndarray) -> None:
    waiting = 1
    while waiting:
        waiting -= 1
        top, left, bottom, right = blocks[waiting, 0], blocks[waiting, 1], blocks[waiting, 2], blocks[waiting, 3]
        if bottom - top <= 2 and right - left <= 2:
            for row in range(top, bottom + 1):
                for column in range(left, right + 1):
                    if nearness[row, column] > 0:
                        _measure(image, nearness, lens, near, row, column)
        elif not _interpolate(image, nearness, lens, near, (top, left, bottom, right)):
            row, column = (top + bottom) // 2, (left + right) // 2
            for upper, lower in (top, row), (row, bottom):
                for first, last in (left, column), (column, right):
                    blocks[waiting, 0], blocks[waiting, 1], blocks[waiting, 2], blocks[waiting, 3] = (
                        upper,
                        first,
                        lower,
                        last,
                    )
                    waiting += 1


@bare_kernel
def _finish(image: np.ndarray, nearness: np.ndarray, intrinsics: Intrinsics, plane: np.ndarray) -> None:
    """Measure the plane, which is given in the camera's frame, clip, and blank."""
    fx, fy, cx, cy = intrinsics
    slope, offset, furthest, zero = np.float32(plane[0] / fx), plane[3], np.float32(RANGE_M), np.float32(0)
    for row in range(len(image)):
        first = np.float32(plane[2] + plane[1] * (row - cy) / fy - plane[0] * cx / fx)
        values, near = image[row], nearness[row]
        for i in range(len(values)):
            value, height = values[i], (first + slope * np.float32(np.int32(i))) / near[i] + offset
            value = value if value < furthest else furthest
            value = height if height < value else value
            values[i] = (value if value > zero else zero) if near[i] > zero else np.float32(np.inf)
