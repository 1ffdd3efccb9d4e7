"""The distance fields of several bodies, read at 16 points at once."""

import numpy as np

from physeval_model.geometry.fields import UNIT_M, Fields
from physeval_model.geometry.lane_memory import gather_pairs, item
from physeval_model.geometry.lanes import Lanes, bits, floats, ints, maximum, minimum, root, where
from physeval_model.geometry.outlines import dot
from physeval_model.geometry.threads import inner

GRID_LENGTH = 16
"""A grid where its body is: a matrix from the world to voxels, its last voxel along each axis, and a voxel's size."""


@inner
def place_grids(fields: Fields, bodies: np.ndarray, Ts_world_body: np.ndarray, grids: np.ndarray) -> None:
    for index in range(len(bodies)):
        body = bodies[index]
        for level in range(2):
            scale = fields.frames[body, level, 3]
            grids[index, level, 15] = 1 / scale
            for axis in range(3):
                shift = fields.frames[body, level, axis]
                for row in range(3):
                    grids[index, level, 4 * axis + row] = Ts_world_body[body, row, axis] * scale
                    shift += Ts_world_body[body, row, axis] * Ts_world_body[body, row, 3]
                grids[index, level, 4 * axis + 3] = -shift * scale
                grids[index, level, 12 + axis] = fields.shapes[body, level, axis] - 1.001


@inner
def _voxels(grids: np.ndarray, at: int, x: Lanes, y: Lanes, z: Lanes) -> tuple[Lanes, Lanes, Lanes, Lanes, bool]:
    """Also which points are in the grid, and whether anything between the points may be."""
    u, v = dot(x, y, z, grids, at, item(grids, at + 3)), dot(x, y, z, grids, at + 4, item(grids, at + 7))
    w = dot(x, y, z, grids, at + 8, item(grids, at + 11))
    a, b, c, d, e, f = u > 0, v > 0, w > 0, u < item(grids, at + 12), v < item(grids, at + 13), w < item(grids, at + 14)
    touched = bits(a) != 0 and bits(b) != 0 and bits(c) != 0 and bits(d) != 0 and bits(e) != 0 and bits(f) != 0
    return u, v, w, a & b & c & d & e & f, touched


@inner
def _bilinear(values: np.ndarray, at: Lanes, stride: Lanes, v: Lanes, w: Lanes) -> Lanes:
    (a, b), (c, d) = gather_pairs(values, at), gather_pairs(values, at + stride)
    near, far = floats(a) + floats(b - a) * w, floats(c) + floats(d - c) * w
    return near + (far - near) * v


@inner
def to_bodies(fields: Fields, bodies: np.ndarray, grids: np.ndarray, x: Lanes, y: Lanes, z: Lanes) -> Lanes:
    """The least `distance` to any body that is in range of something between the points, or a kilometre.

    Unlike `distance`, it goes on smoothly beyond the range, where it may fall short.
    """
    (values, _, shapes), least_m = fields, floats(1000)
    for index in range(len(bodies)):
        coarse = (2 * index + 1) * GRID_LENGTH
        u, v, w, _, touched = _voxels(grids, coarse, x, y, z)
        if not touched:
            continue
        a, b = minimum(maximum(u, 0), item(grids, coarse + 12)), minimum(maximum(v, 0), item(grids, coarse + 13))
        c = minimum(maximum(w, 0), item(grids, coarse + 14))
        outside = ((u - a) * (u - a) + (v - b) * (v - b) + (w - c) * (w - c)) * item(grids, coarse + 15) ** 2
        u, v, w, fine, _ = _voxels(grids, coarse - GRID_LENGTH, x, y, z)
        u, v, w, shape = where(fine, u, a), where(fine, v, b), where(fine, w, c), 8 * item(bodies, index)
        ny = where(fine, item(shapes, shape + 1), item(shapes, shape + 5))
        nz = where(fine, item(shapes, shape + 2), item(shapes, shape + 6))
        i, j, k = ints(u), ints(v), ints(w)
        at = where(fine, item(shapes, shape + 3), item(shapes, shape + 7)) + (i * ny + j) * nz + k
        u, v, w = u - floats(i), v - floats(j), w - floats(k)
        low = _bilinear(values, at, nz, v, w)
        found_m = (low + (_bilinear(values, at + ny * nz, nz, v, w) - low) * u) * UNIT_M
        least_m = minimum(where(outside > 0, root(found_m * found_m + outside), found_m), least_m)
    return least_m
