"""Where on the screen a pack's triangles lie.

It works on rays rather than on projected corners. For a triangle a, b, c in the camera's frame,
the ray d = (x, y, 1) meets it with weights d·(b×c), d·(c×a), d·(a×b). Those are linear in the pixel,
so each row's span is solved directly, interpolation is perspective-correct, and nothing needs clipping.
Pixels are counted from the corner of each triangle's own box, which keeps single precision exact enough.
"""

import numpy as np

from physeval_model.geometry.lane_memory import item, load, store
from physeval_model.geometry.lanes import (
    WIDTH,
    Lanes,
    absolute,
    bits,
    ceiling,
    floor,
    maximum,
    minimum,
    multiply_add,
    where,
)
from physeval_model.geometry.packs import CORNERS, PLANE
from physeval_model.geometry.threads import inner

NEAR_M = 0.01
HAIR = 1e-4
"""Pixels by which a triangle overlaps its neighbours, against cracks."""

Intrinsics = tuple[float, float, float, float]

PROJECTION, EYE, FRUSTUM, VIEW_LENGTH = 0, 12, WIDTH, 5 * WIDTH
"""A camera as a body sees it: a matrix to (fx x, fy y, z), the camera's place, and its bounding planes in lanes."""
BOX, NEARNESS, WEIGHTS, BOUNDS, POINTS, OUTLINE_LENGTH = (WIDTH * row for row in (0, 4, 7, 16, 28, 37))
"""The rows of lanes in an outline. A box is left, top, and the last column and row from there. Nearness and the weights
are linear: per column, per row, and at the box's corner. Each edge bounds spans on the left or the right, likewise."""


@inner
def look_from(
    T_world_camera: np.ndarray, T_world_body: np.ndarray, intrinsics: Intrinsics, size: tuple, view: np.ndarray
) -> None:
    fx, fy, cx, cy = intrinsics
    for column in range(4):
        x = y = z = eye = 0.0
        for row in range(3):
            along = T_world_body[row, column] - (column == 3) * T_world_camera[row, 3]
            x, y = x + fx * T_world_camera[row, 0] * along, y + fy * T_world_camera[row, 1] * along
            z += T_world_camera[row, 2] * along
            eye += along * (T_world_camera[row, 3] - T_world_body[row, 3])
        view[column], view[4 + column], view[8 + column], view[EYE + column] = x, y, z, eye
        at = FRUSTUM + WIDTH * column
        store(view, at, z)
        for lane, side, limit in (0, x / fx, (cx + 1) / fx), (2, y / fy, (cy + 1) / fy):
            beyond = (size[0] + 1) / fx - limit if lane == 0 else (size[1] + 1) / fy - limit
            view[at + lane] = (limit * z + side) / np.sqrt(1 + limit * limit)
            view[at + lane + 1] = (beyond * z - side) / np.sqrt(1 + beyond * beyond)


@inner
def dot(x: Lanes, y: Lanes, z: Lanes, numbers: np.ndarray, at: int, plus: Lanes) -> Lanes:
    plus = multiply_add(y, item(numbers, at + 1), multiply_add(z, item(numbers, at + 2), plus))
    return multiply_add(x, item(numbers, at), plus)


@inner
def triple(rows: np.ndarray, at: int) -> tuple[Lanes, Lanes, Lanes]:
    return load(rows, at), load(rows, at + WIDTH), load(rows, at + 2 * WIDTH)


@inner
def _extent(low: Lanes, high: Lanes, crosses: Lanes, centre: float, count: int) -> tuple[Lanes, Lanes]:
    """The first pixel, and the last from there. What crosses the near plane may reach any way out from the centre."""
    low, high = where(crosses & (low < 0), -1e9, low), where(crosses & (high > 0), 1e9, high)
    first = maximum(ceiling(low + (centre - 10 * HAIR)), 0)
    return first, minimum(floor(high + (centre + 10 * HAIR)), count - 1) - first


@inner
def outline(
    triangles: np.ndarray, at: int, view: np.ndarray, intrinsics: Intrinsics, size: tuple, out: np.ndarray
) -> int:
    """Of the pack that begins `at`. Returns a bit for each triangle that may cover a pixel."""
    fx, fy, cx, cy = intrinsics
    nx, ny, nz = triple(triangles, at + PLANE)
    ahead_m = dot(nx, ny, nz, view, EYE, 0 - load(triangles, at + PLANE + 3 * WIDTH))
    if not bits(ahead_m > 1e-7):
        return 0
    left = top = nearest = ahead_m * 0 + np.inf
    right = bottom = furthest = ahead_m * 0 - np.inf
    for corner in range(0, 9 * WIDTH, 3 * WIDTH):
        x, y, z = triple(triangles, at + CORNERS + corner)
        x, y, z = dot(x, y, z, view, 0, view[3]), dot(x, y, z, view, 4, view[7]), dot(x, y, z, view, 8, view[11])
        store(out, POINTS + corner, x)
        store(out, POINTS + corner + WIDTH, y)
        store(out, POINTS + corner + 2 * WIDTH, z)
        scale = 1 / maximum(z, NEAR_M)
        left, top, nearest = minimum(x * scale, left), minimum(y * scale, top), minimum(z, nearest)
        right, bottom, furthest = maximum(x * scale, right), maximum(y * scale, bottom), maximum(z, furthest)
    left, columns = _extent(left, right, nearest < NEAR_M, cx, size[0])
    top, rows = _extent(top, bottom, nearest < NEAR_M, cy, size[1])
    covering = bits((ahead_m > 1e-7) & (furthest > NEAR_M) & (columns >= 0) & (rows >= 0))
    if not covering:
        return 0

    scale = -1 / ahead_m
    across = dot(nx, ny, nz, view, 0, 0.0) * scale * (1 / (fx * fx))
    down = dot(nx, ny, nz, view, 4, 0.0) * scale * (1 / (fy * fy))
    first = dot(nx, ny, nz, view, 8, 0.0) * scale + across * (left - cx) + down * (top - cy)
    put(out, BOX, left, top, columns)
    store(out, BOX + 3 * WIDTH, rows)
    put(out, NEARNESS, across, down, first)
    for edge in range(3):
        _edge(out, edge, cx - left, cy - top)
    return covering


@inner
def put(rows: np.ndarray, at: int, first: Lanes, second: Lanes, third: Lanes) -> None:
    store(rows, at, first)
    store(rows, at + WIDTH, second)
    store(rows, at + 2 * WIDTH, third)


@inner
def _edge(out: np.ndarray, opposite: int, cx: Lanes, cy: Lanes) -> None:
    """The weight of the corner opposite, −d·(p×q), and the bound that it puts on spans."""
    px, py, pz = triple(out, POINTS + 3 * WIDTH * ((opposite + 1) % 3))
    qx, qy, qz = triple(out, POINTS + 3 * WIDTH * ((opposite + 2) % 3))
    px, py = multiply_add(cx, pz, px), multiply_add(cy, pz, py)
    qx, qy = multiply_add(cx, qz, qx), multiply_add(cy, qz, qy)
    across, down = pz * qy - py * qz, px * qz - pz * qx
    # The overlap also covers what rounding takes from the products of a large triangle.
    first = py * qx - px * qy + HAIR * (absolute(across) + absolute(down)) + 2e-7 * absolute(px * qy)
    put(out, WEIGHTS + 3 * WIDTH * opposite, across, down, first)
    tiny = 1e-9 * absolute(down) + 1e-25
    across = where(absolute(across) < tiny, tiny, across)
    scale, at = -1 / across, BOUNDS + 4 * WIDTH * opposite
    store(out, at, where(across > 0, down * scale, 0))
    put(
        out,
        at + WIDTH,
        where(across > 0, first * scale, -1),
        where(across > 0, 0, down * scale),
        where(across > 0, 1e9, first * scale),
    )
