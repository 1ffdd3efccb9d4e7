"""Signed distance to rigid bodies, looked up in grids: a fine one around the surface and a coarse one beyond."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int

from physeval_model.geometry.mesh import Mesh
from physeval_model.geometry.signed_distance import signed_distances
from physeval_model.geometry.threads import inlined

RANGE_M = 0.08
"""Distances are known up to here, and are reported as this from here on."""
UNIT_M = 1e-5
LEVELS = (0.002, 0.014), (0.006, RANGE_M)
"""The voxel size and the margin of each grid."""
MOST_VOXELS_A_SIDE = 96


class Fields(NamedTuple):
    """The grids of several bodies, each in its body's frame, packed for kernels."""

    values: Int[np.ndarray, " voxel"]
    frames: Float[np.ndarray, "body level 4"]
    """Each grid's lowest corner, and its voxels per metre."""
    shapes: Int[np.ndarray, "body level 4"]
    """Each grid's voxels along x, y and z, and where in `values` it begins."""


def build_field(meshes: Sequence[Mesh]) -> Fields:
    """The field of one body, the union of these meshes."""
    triangles = np.concatenate([mesh.vertices[mesh.faces] for mesh in meshes]).astype(float)
    low, high = triangles.min(axis=(0, 1)), triangles.max(axis=(0, 1))
    values: list[np.ndarray] = []
    frames, shapes = [], []
    for finest_m, margin_m in LEVELS:
        extent = high - low + 2 * margin_m
        voxel_m = max(finest_m, extent.max() / MOST_VOXELS_A_SIDE)
        nx, ny, nz = (np.ceil(extent / voxel_m).astype(int) + 1).tolist()
        # Off the round numbers, so that no line of voxels runs exactly along an edge.
        corner = low - margin_m - voxel_m * np.array([0.0123, 0.0371, 0.0257])
        frames.append([*corner, 1 / voxel_m])
        shapes.append([nx, ny, nz, sum(map(len, values))])
        distances_m = signed_distances((triangles - corner) / voxel_m, nx, ny, nz).ravel() * voxel_m
        values.append(np.round(np.clip(distances_m, -0.3, 0.3) / UNIT_M).astype(np.int16))
    return Fields(np.concatenate(values), np.array([frames]), np.array([shapes]))


def join_fields(fields: Sequence[Fields]) -> Fields:
    starts = np.cumsum([0, *(len(field.values) for field in fields)])[:-1]
    shapes = [field.shapes + np.array([0, 0, 0, start]) for field, start in zip(fields, starts, strict=True)]
    return Fields(
        np.concatenate([np.empty(0, np.int16), *(field.values for field in fields)]),
        np.concatenate([np.empty((0, len(LEVELS), 4)), *(field.frames for field in fields)]),
        np.concatenate([np.empty((0, len(LEVELS), 4), np.int64), *shapes]),
    )


@inlined
def distance(fields: Fields, body: int, T_world_body: np.ndarray, x: float, y: float, z: float) -> float:
    """From a point in the world to a body: negative inside it, and at most `RANGE_M`."""
    values, frames, shapes = fields
    x, y, z = _local(T_world_body, x, y, z)
    for level in range(2):
        scale, ny, nz = frames[body, level, 3], shapes[body, level, 1], shapes[body, level, 2]
        u, v = (x - frames[body, level, 0]) * scale, (y - frames[body, level, 1]) * scale
        w = (z - frames[body, level, 2]) * scale
        if 0 <= u < shapes[body, level, 0] - 1 and 0 <= v < ny - 1 and 0 <= w < nz - 1:
            i, j, k = int(u), int(v), int(w)
            at = shapes[body, level, 3] + (i * ny + j) * nz + k
            low = _bilinear(values, at, nz, v - j, w - k)
            return min((low + (_bilinear(values, at + ny * nz, nz, v - j, w - k) - low) * (u - i)) * UNIT_M, RANGE_M)
    return RANGE_M


@inlined
def _bilinear(values: np.ndarray, at: int, stride: int, v: float, w: float) -> float:
    a, b = float(values[np.uint64(at)]), float(values[np.uint64(at + 1)])
    c, d = float(values[np.uint64(at + stride)]), float(values[np.uint64(at + stride + 1)])
    near, far = a + (b - a) * w, c + (d - c) * w
    return near + (far - near) * v


@inlined
def _local(T: np.ndarray, x: float, y: float, z: float) -> tuple[float, float, float]:
    x, y, z = x - T[0, 3], y - T[1, 3], z - T[2, 3]
    return (
        T[0, 0] * x + T[1, 0] * y + T[2, 0] * z,
        T[0, 1] * x + T[1, 1] * y + T[2, 1] * z,
        T[0, 2] * x + T[1, 2] * y + T[2, 2] * z,
    )
