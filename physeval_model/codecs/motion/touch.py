"""Kernels that read the contact fields on patches of surface. They are the fields that the contact images draw."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int

from physeval_model.geometry.fields import RANGE_M, Fields, distance
from physeval_model.geometry.threads import bare_kernel, inlined

FELT_M = 0.03
SOFTNESS_M = 0.002
SKIN_M = 0.001
READING = 11
"""Channels: the least distance on three scales, the share that near, the normal, the place, the overlap."""
TABLE = 1 << 62
"""In a mask of tags, the table."""


class Bodies(NamedTuple):
    """Rigid bodies in place. A mask picks those whose tag shares a bit with it."""

    fields: Fields
    indices: Int[np.ndarray, " body"]
    tags: Int[np.ndarray, " body"]
    Ts_world_body: Float[np.ndarray, "body 4 4"]
    plane: Float[np.ndarray, " 4"]


@inlined
def moved(T: np.ndarray, x: float, y: float, z: float) -> tuple[float, float, float]:
    return (
        T[0, 0] * x + T[0, 1] * y + T[0, 2] * z + T[0, 3],
        T[1, 0] * x + T[1, 1] * y + T[1, 2] * z + T[1, 3],
        T[2, 0] * x + T[2, 1] * y + T[2, 2] * z + T[2, 3],
    )


@bare_kernel
def place(points: np.ndarray, T: np.ndarray, out: np.ndarray) -> None:
    """Rows of `out` are x, y, z and a distance."""
    for i in range(len(points)):
        out[i, 0], out[i, 1], out[i, 2] = moved(T, points[i, 0], points[i, 1], points[i, 2])


@bare_kernel
def place_hand(points: np.ndarray, bodies: np.ndarray, Ts_world_body: np.ndarray, out: np.ndarray) -> None:
    for i in range(len(points)):
        out[i, 0], out[i, 1], out[i, 2] = moved(Ts_world_body[bodies[i]], points[i, 0], points[i, 1], points[i, 2])


@bare_kernel
def measure(bodies: Bodies, mask: int, points: np.ndarray) -> tuple[float, int]:
    """Write each point's distance in its last column. Return the least, and to which body, −1 for the table."""
    least, nearest, plane = RANGE_M, -1, bodies.plane
    for i in range(len(points)):
        height = plane[0] * points[i, 0] + plane[1] * points[i, 1] + plane[2] * points[i, 2] + plane[3]
        points[i, 3] = min(height, RANGE_M) if mask & TABLE else RANGE_M
        least = min(least, points[i, 3])
    for body in range(len(bodies.tags)):
        if bodies.tags[body] & mask:
            index, T = bodies.indices[body], bodies.Ts_world_body[body]
            for i in range(len(points)):
                gap = distance(bodies.fields, index, T, points[i, 0], points[i, 1], points[i, 2])
                points[i, 3] = min(points[i, 3], gap)
                if gap < least:
                    least, nearest = gap, body
    return least, nearest


@inlined
def write_vector(frame: np.ndarray, x: float, y: float, z: float, out: np.ndarray, at: int) -> None:
    for axis in range(3):
        out[at + axis] = frame[axis, 0] * x + frame[axis, 1] * y + frame[axis, 2] * z


@bare_kernel
def read(bodies: Bodies, mask: int, points: np.ndarray, origin: np.ndarray, frame: np.ndarray, out: np.ndarray) -> int:
    """Pool a patch's distances into one reading, which fades to zeros at `FELT_M`. Return the nearest body."""
    least, nearest = measure(bodies, mask, points)
    if least >= FELT_M:
        return -1
    total, x, y, z = 0.0, 0.0, 0.0, 0.0
    for i in range(len(points)):
        weight = max(1 - (points[i, 3] - least) / SOFTNESS_M, 0.0)
        total, x, y, z = total + weight, x + weight * points[i, 0], y + weight * points[i, 1], z + weight * points[i, 2]
    x, y, z = x / total, y / total, z / total
    nx, ny, nz = bodies.plane[0], bodies.plane[1], bodies.plane[2]
    if nearest >= 0:
        fields, index, T, h = bodies.fields, bodies.indices[nearest], bodies.Ts_world_body[nearest], 0.001
        nx = (distance(fields, index, T, x + h, y, z) - distance(fields, index, T, x - h, y, z)) / (2 * h)
        ny = (distance(fields, index, T, x, y + h, z) - distance(fields, index, T, x, y - h, z)) / (2 * h)
        nz = (distance(fields, index, T, x, y, z + h) - distance(fields, index, T, x, y, z - h)) / (2 * h)
    fade = min(1 - least / FELT_M, 1.0) ** 2
    out[0], out[1], out[2] = 1 - np.tanh(least / 0.002), 1.5 * (1 - np.tanh(least / 0.007)), 2 * (1 - least / FELT_M)
    out[3] = fade * np.sqrt(total / len(points))
    write_vector(frame, fade * nx, fade * ny, fade * nz, out, 4)
    scale = fade / 0.025
    write_vector(frame, scale * (x - origin[0]), scale * (y - origin[1]), scale * (z - origin[2]), out, 7)
    out[10] = min(max(SKIN_M - least, 0.0) / 0.005, 3.0)
    return nearest


@bare_kernel
def add_press(reading: np.ndarray, sign: float, out: np.ndarray) -> None:
    """Add overlap × normal, and its moment about the reading's origin: products that a network is slow to learn."""
    for axis in range(3):
        second, third = (axis + 1) % 3, (axis + 2) % 3
        moment = reading[7 + second] * reading[4 + third] - reading[7 + third] * reading[4 + second]
        out[axis] += sign * reading[10] * reading[4 + axis]
        out[3 + axis] += 2 * sign * reading[10] * moment
