"""Bringing a monocular model's output to metres, against the robot and the level table.

The output is taken to be `scale × g × (1 + a smooth error) + shift`, where g is depth or its inverse. On the robot,
g is known. That fixes little beyond it, so the table takes part too: there g is known up to the table's height.
"""

from typing import NamedTuple

import cv2
import numpy as np
from jaxtyping import Float

from physeval_model.errors import InputError
from physeval_model.geometry.camera import Camera
from physeval_model.geometry.drawing import reciprocal

SAMPLES, TRIES = 1200, 120
LEAST_ROBOT = 0.004
"""The share of the picture, once a rim has been taken off the robot for the calibration's error."""
LEAST_TABLE, TABLE_BAND = 0.2, 0.04
"""The share of the picture that the table must fill, and how near to level it must be in the output's range."""
LEAST_SLOPE = 0.15
"""Of a ray that may meet the table."""
FLOOR_M = -0.45
"""A level surface that is this far below the robot's base is the floor."""
SMOOTH_ERROR, NOISE, INDEPENDENT = 0.03, 0.01, 30
"""As shares of g, and the number of pixels of one surface whose errors are independent."""
MOST_DOUBT, MOST_MISFIT = 0.1, 0.1
"""As shares of the depth."""
FURTHEST_M = 5.0


class Scaled(NamedTuple):
    depth_m: Float[np.ndarray, "height width"]
    table_m: float | None
    """The height of the table in the world, if it took part."""
    misfit_m: float
    """The median over the robot and the table."""


def to_metres(
    output: Float[np.ndarray, "height width"],
    inverse: bool,
    camera: Camera,
    T_world_camera: Float[np.ndarray, "4 4"],
    robot_m: Float[np.ndarray, "height width"],
    table_m: float | None = None,
) -> Scaled:
    """`robot_m` is the drawn robot's depth. `table_m` is the table's height, if another camera or the user gives it."""
    rng, power, eye_m = np.random.default_rng(0), -1 if inverse else 1, T_world_camera[2, 3]
    rim = np.ones((3 + 2 * (camera.width // 320),) * 2, np.uint8)
    low, high = np.quantile(output, (0.02, 0.98))
    on_robot = cv2.erode((robot_m > 0).view(np.uint8), rim).view(bool)
    if not high - low > 0:
        raise InputError("the model's output is constant, or not finite")
    if on_robot.mean() < LEAST_ROBOT:
        raise InputError(
            f"the robot fills {on_robot.mean():.1%} of the picture, and at least {LEAST_ROBOT:.1%} is needed"
        )
    values = (output.astype(float) - low) / (high - low)
    down = -camera.unproject(np.ones(output.shape, np.float32)) @ T_world_camera[2, :3]
    beside = ~cv2.dilate((robot_m > 0).view(np.uint8), rim, iterations=2).view(bool) & (down > LEAST_SLOPE)
    robot, candidates = (rng.permutation(np.flatnonzero(mask))[:SAMPLES] for mask in (on_robot, beside))
    level, terms = np.maximum(down, LEAST_SLOPE).ravel() ** -power, _smooth_terms(camera)
    known = values.flat[robot], robot_m.flat[robot].astype(float) ** power, terms[robot]
    drop = (eye_m - table_m) ** power if table_m is not None and eye_m > table_m else None

    least = LEAST_TABLE * len(candidates) / max(beside.mean(), 1e-9)
    for _ in range(2):
        table = candidates[_on_line(level[candidates], values.flat[candidates], least, rng)]
        fit = _fit(known, (values.flat[table], level[table], terms[table]), drop)
        if not len(table) or not fit.drop > 0 or eye_m - fit.drop**power > FLOOR_M:
            break
        candidates = np.setdiff1d(candidates, table)

    g = (values.ravel() - fit.shift) / (fit.scale + terms @ fit.smooth)
    depth_m = (reciprocal(g) if inverse else np.maximum(g, 0)).reshape(output.shape).astype(np.float32)
    wanted = np.concatenate([known[1], fit.drop * level[table]])
    misfits = np.abs(g[np.concatenate([robot, table])] / wanted - 1)
    if not fit.scale > 0 or not fit.drop > 0 or np.median(misfits[: len(robot)]) > MOST_MISFIT:
        raise InputError("the model's output does not match the drawn robot. Check the calibration: `physeval doctor`")
    if (doubt := fit.doubt(np.median(g[g > 0]))) > MOST_DOUBT:
        raise InputError(
            f"the robot in the picture leaves the depth around it uncertain by {doubt:.0%}. "
            "Show more of the arm, or give --table-height"
        )
    misfit_m = float(np.median(misfits * wanted**power))
    return Scaled(depth_m * (depth_m < FURTHEST_M), float(eye_m - fit.drop**power) if len(table) else None, misfit_m)


class _Fit(NamedTuple):
    scale: float
    shift: float
    drop: float
    """The camera's height over the table, or its inverse."""
    smooth: Float[np.ndarray, " term"]
    covariance: Float[np.ndarray, "2 2"]
    """Of the scale and the shift."""

    def doubt(self, g: float) -> float:
        return float(np.sqrt(np.array([g, 1]) @ self.covariance @ np.array([g, 1])) / (self.scale * g))


def _fit(robot: tuple[np.ndarray, ...], table: tuple[np.ndarray, ...], drop: float | None) -> _Fit:
    """Each has its pixels' values, their g (the table's for a drop of 1), and their smooth terms."""
    values, g, terms = (np.concatenate(pair) for pair in zip(robot, table, strict=True))
    on_table = np.arange(len(g)) >= len(robot[0])
    free = on_table & (drop is None)
    shares = np.where(on_table, 4 * INDEPENDENT / max(on_table.sum(), 1), INDEPENDENT / len(robot[0]))
    found = drop or (np.median(robot[1]) / np.median(table[1]) if free.any() else 1.0)
    weights, scale = shares, 1 / np.median(robot[1])
    for _ in range(12):
        true = np.where(on_table, found * g, g)
        # The third unknown is scale × drop, which keeps the problem linear.
        J = np.column_stack([true * ~free, np.ones(len(g)), g * free, true[:, None] * terms])
        precisions = weights / np.square(NOISE * true)
        priors = np.diag([1e-9, 1e-9, 1e-9, *[SMOOTH_ERROR**-2] * terms.shape[1]])
        inverted = np.linalg.inv((J.T * precisions) @ J + priors)
        x = inverted @ (J.T @ (precisions * values))
        scale, errors = x[0], np.abs(values - J @ x) / true
        found = x[2] / scale if free.any() and x[2] * scale > 0 else found
        usual = np.where(on_table, np.median(errors[on_table]) if on_table.any() else 0, np.median(errors[~on_table]))
        weights = shares / np.square(1 + np.square(errors / (4 * usual + 1e-3 * abs(scale))))
    return _Fit(scale, x[1], x[2] / scale if free.any() else found, x[3:], inverted[:2, :2] * scale**2)


def _on_line(level: np.ndarray, values: np.ndarray, least: float, rng: np.random.Generator) -> np.ndarray:
    """The pixels of the largest level surface, by RANSAC: its output is linear in `level`. None if it is too small."""
    if len(level) < max(least, 2):
        return np.zeros(len(level), bool)
    a, b = rng.integers(len(level), size=(2, TRIES, 1))
    slopes = np.maximum((values[b] - values[a]) / (level[b] - level[a] + 1e-9), 0)
    near = np.abs(values - values[a] - slopes * (level - level[a])) < TABLE_BAND
    best = near[near.sum(axis=1).argmax()]
    return best & (best.sum() >= least)


def _smooth_terms(camera: Camera) -> Float[np.ndarray, "pixel term"]:
    """Polynomials up to the fourth degree, the higher ones smaller."""
    u, v = (np.polynomial.legendre.legvander(np.linspace(-1, 1, side), 4).astype(np.float32) for side in camera.size)
    degrees = [(i, j) for i in range(5) for j in range(5 - i) if i + j]
    return np.stack([np.outer(v[:, j], u[:, i]).ravel() / (i + j) for i, j in degrees], axis=1)
