"""Blocks of a distance image: their depths, and filling them from the probes of their boxes.

A `lens` takes depth × (column, row, 1) to the world's x, y and z, and to the height above a plane.
"""

import numpy as np

from physeval_model.geometry.fields import RANGE_M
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
    where,
)
from physeval_model.geometry.threads import inner

TILE = 2 * WIDTH
"""The side of the largest block."""

BENDS = 8
"""In a fit, where the parabolas follow the values at the corners."""

Block = tuple[int, int, int, int]
"""Top, left, rows and columns."""


@inner
def along(lens: np.ndarray, axis: int, rows: Lanes, columns: Lanes, depth_m: Lanes) -> Lanes:
    at = 4 * axis
    return (columns * item(lens, at) + (rows * item(lens, at + 1) + item(lens, at + 2))) * depth_m + item(lens, at + 3)


@inner
def begin_strip(image: np.ndarray, nearness: np.ndarray, top: int, bounds: np.ndarray) -> None:
    """Put a row of tiles out of range, and find each column's least and greatest nearness, in the order of memory."""
    height, width = nearness.shape
    for first in range(top, min(top + TILE, height), 4):
        for left in range(0, width, WIDTH):
            inside, low, high = indices() < width - left, floats(np.inf), floats(0)
            if first > top:
                low, high = load(bounds, 2 * left), load(bounds, 2 * left + WIDTH)
            for step in range(4):
                at = min(first + step, height - 1) * width + left
                near = load_where(nearness, at, inside)
                store_where(image, at, where(near > 0, RANGE_M, np.inf), inside)
                low, high = minimum(where(near > 0, near, np.inf), low), maximum(near, high)
            store(bounds, 2 * left, low)
            store(bounds, 2 * left + WIDTH, high)


@inner
def depths(nearness: np.ndarray, block: Block, bounds: np.ndarray) -> tuple[float, float]:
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


@inner
def finished(distance_m: Lanes, height_m: Lanes, near: Lanes) -> Lanes:
    return where(near > 0, maximum(minimum(minimum(distance_m, height_m), RANGE_M), 0), np.inf)


@inner
def _at_columns(fitted: np.ndarray, across: Lanes) -> tuple[Lanes, Lanes, Lanes, Lanes]:
    """The first step of interpolation, which is the same for all rows."""
    bend = (1 - across) * item(fitted, BENDS + 1)
    return (
        item(fitted, 0) + (item(fitted, 2) - item(fitted, 0) + bend) * across,
        item(fitted, 1) + (item(fitted, 3) - item(fitted, 1) + bend) * across,
        item(fitted, 4) + (item(fitted, 6) - item(fitted, 4) + bend) * across,
        item(fitted, 5) + (item(fitted, 7) - item(fitted, 5) + bend) * across,
    )


@inner
def _within(fitted: np.ndarray, edges: tuple[Lanes, Lanes, Lanes, Lanes], down: Lanes, deep: Lanes) -> Lanes:
    bend = (1 - down) * item(fitted, BENDS)
    front, back = edges[0] + (edges[2] - edges[0] + bend) * down, edges[1] + (edges[3] - edges[1] + bend) * down
    return front + (back - front + (1 - deep) * item(fitted, BENDS + 2)) * deep


@inner
def fit(distance_m: Lanes, down: Lanes, across: Lanes, deep: Lanes, fitted: np.ndarray) -> float:
    """Fit the distances at a box's probes: trilinear between its corners, with a parabola along each axis.

    Returns the misfit. A distance bends upwards only smoothly, so a bulge counts as misfit: it may be a sharp ridge.
    """
    store(fitted, 0, where(indices() < BENDS, distance_m, 0))
    rest_m = distance_m - _within(fitted, _at_columns(fitted, across), down, deep)
    store(fitted, 0, where(indices() < BENDS, distance_m, rest_m))
    # The middle of a face shows the bends along the two other axes.
    a, b, c = fitted[8] + fitted[11], fitted[9] + fitted[12], fitted[10] + fitted[13]
    fitted[BENDS], fitted[BENDS + 1], fitted[BENDS + 2] = b + c - a, a + c - b, a + b - c
    misfit_m = absolute(distance_m - _within(fitted, _at_columns(fitted, across), down, deep))
    return greatest(maximum(misfit_m, rest_m))


@inner
def interpolate(
    image: np.ndarray, nearness: np.ndarray, lens: np.ndarray, block: Block, depths_m: tuple, fitted: np.ndarray
) -> None:
    (top, left, rows, columns), (near_m, far_m) = block, depths_m
    per_row, per_column = np.float32(1 / max(rows - 1, 1)), np.float32(1 / max(columns - 1, 1))
    per_m, rise, offset_m = np.float32(1 / (far_m - near_m + 1e-6)), item(lens, 13), item(lens, 15)
    for first in range(0, columns, WIDTH):
        inside, across = indices() < columns - first, floats(indices() + first)
        edges, down = _at_columns(fitted, across * per_column), floats(0)
        slope = along(lens, 3, np.float32(top), across + left, np.float32(1)) - offset_m
        at = top * nearness.shape[1] + left + first
        for _ in range(rows):
            near = load_where(nearness, at, inside)
            depth_m = 1 / near
            distance_m = _within(fitted, edges, down, (depth_m - near_m) * per_m)
            store_where(image, at, finished(distance_m, slope * depth_m + offset_m, near), inside)
            at, down, slope = at + nearness.shape[1], down + per_row, slope + rise


@inner
def _small_row(block: Block, row: int, width: int) -> tuple[int, Lanes]:
    """4×4 pixels fit in the lanes: where to put the lanes so that a row's own lie on it, and which those are."""
    return (block[0] + row) * width + block[1] - 4 * row, (indices() >> 2 == row) & (indices() & 3 < block[3])


@inner
def read_small(image: np.ndarray, block: Block) -> Lanes:
    values = floats(0)
    for row in range(block[2]):
        at, inside = _small_row(block, row, image.shape[1])
        values += load_where(image, at, inside)
    return values


@inner
def write_small(image: np.ndarray, block: Block, values: Lanes) -> None:
    for row in range(block[2]):
        at, inside = _small_row(block, row, image.shape[1])
        store_where(image, at, values, inside)
