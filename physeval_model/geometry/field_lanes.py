"""The distance fields of several bodies, read at 16 points at once."""

import numpy as np

from physeval_model.geometry.fields import RANGE_M, UNIT_M, Fields
from physeval_model.geometry.lane_memory import gather_pairs, item
from physeval_model.geometry.lanes import Lanes, bits, floats, ints, minimum, where
from physeval_model.geometry.outlines import dot
from physeval_model.geometry.threads import inlined

GRID_LENGTH = 16
"""A grid where its body is: a matrix from the world to voxels, and its last voxel along each axis."""


@inlined
def place_grids(fields: Fields, bodies: np.ndarray, Ts_world_body: np.ndarray, grids: np.ndarray) -> None:
    for index in range(len(bodies)):
        body = bodies[index]
        for level in range(2):
            scale = fields.frames[body, level, 3]
            for axis in range(3):
                shift = fields.frames[body, level, axis]
                for row in range(3):
                    grids[index, level, 4 * axis + row] = Ts_world_body[body, row, axis] * scale
                    shift += Ts_world_body[body, row, axis] * Ts_world_body[body, row, 3]
                grids[index, level, 4 * axis + 3] = -shift * scale
                grids[index, level, 12 + axis] = fields.shapes[body, level, axis] - 1


@inlined
def _voxels(grids: np.ndarray, at: int, x: Lanes, y: Lanes, z: Lanes) -> tuple[Lanes, Lanes, Lanes, Lanes, bool]:
    """Also which points are in the grid, and whether anything between the points may be."""
    u, v = dot(x, y, z, grids, at, item(grids, at + 3)), dot(x, y, z, grids, at + 4, item(grids, at + 7))
    w = dot(x, y, z, grids, at + 8, item(grids, at + 11))
    a, b, c, d, e, f = u > 0, v > 0, w > 0, u < item(grids, at + 12), v < item(grids, at + 13), w < item(grids, at + 14)
    touched = bits(a) != 0 and bits(b) != 0 and bits(c) != 0 and bits(d) != 0 and bits(e) != 0 and bits(f) != 0
    return u, v, w, a & b & c & d & e & f, touched


@inlined
def _bilinear(values: np.ndarray, at: Lanes, stride: Lanes, v: Lanes, w: Lanes) -> Lanes:
    (a, b), (c, d) = gather_pairs(values, at), gather_pairs(values, at + stride)
    near, far = floats(a) + floats(b - a) * w, floats(c) + floats(d - c) * w
    return near + (far - near) * v


@inlined
def to_bodies(
    fields: Fields, bodies: np.ndarray, grids: np.ndarray, x: Lanes, y: Lanes, z: Lanes
) -> tuple[Lanes, bool]:
    """The least `distance` to any of them, and whether anything between the points may be in range of one."""
    (values, _, shapes), least_m, reached = fields, floats(RANGE_M), False
    for index in range(len(bodies)):
        u, v, w, inside, touched = _voxels(grids, (2 * index + 1) * GRID_LENGTH, x, y, z)
        reached |= touched
        if not bits(inside):
            continue
        fine_u, fine_v, fine_w, fine, _ = _voxels(grids, 2 * index * GRID_LENGTH, x, y, z)
        u, v = where(fine, fine_u, where(inside, u, 0)), where(fine, fine_v, where(inside, v, 0))
        w, shape = where(fine, fine_w, where(inside, w, 0)), 8 * item(bodies, index)
        ny = where(fine, item(shapes, shape + 1), item(shapes, shape + 5))
        nz = where(fine, item(shapes, shape + 2), item(shapes, shape + 6))
        i, j, k = ints(u), ints(v), ints(w)
        at = where(fine, item(shapes, shape + 3), item(shapes, shape + 7)) + (i * ny + j) * nz + k
        u, v, w = u - floats(i), v - floats(j), w - floats(k)
        low = _bilinear(values, at, nz, v, w)
        found_m = (low + (_bilinear(values, at + ny * nz, nz, v, w) - low) * u) * UNIT_M
        least_m = where(inside, minimum(found_m, least_m), least_m)
    return least_m, reached
