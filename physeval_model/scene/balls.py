"""Finding balls among points: one by itself, or several of one size that touch."""

from typing import NamedTuple

import numpy as np
import trimesh
from jaxtyping import Float, Int
from scipy.optimize import least_squares

from physeval_model.geometry.mesh import Mesh, spread

RADII_M = 0.005, 0.12
MOST_BALLS = 8
LEAST_POINTS = 8
"""For each ball, on average."""
LEAST_STRAYS = 3
MOST_POINTS = 1500
FIT_SHARE = 0.9


class Balls(NamedTuple):
    centres: Float[np.ndarray, "ball 3"]
    radius_m: float

    def nearest(self, points: Float[np.ndarray, "point 3"]) -> Int[np.ndarray, " point"]:
        return np.linalg.norm(points[:, None] - self.centres, axis=-1).argmin(axis=1)

    def mesh(self) -> Mesh:
        sphere = trimesh.creation.icosphere(2, self.radius_m)
        return Mesh.build(sphere.vertices, sphere.faces, np.zeros(3))


def lone_ball(points_table: Float[np.ndarray, "point 3"], tolerance_m: float) -> Balls | None:
    """The ball that these points show, if they show one, resting on the table."""
    basis = np.column_stack([2 * points_table, np.ones(len(points_table))])
    centre = np.linalg.lstsq(basis, np.square(points_table).sum(axis=1), rcond=None)[0][:3]
    distances_m = np.linalg.norm(points_table - centre, axis=1)
    radius_m = float(np.median(distances_m))
    fits = np.mean(np.abs(distances_m - radius_m) < min(tolerance_m, 0.08 * radius_m)) > FIT_SHARE
    if fits and RADII_M[0] < radius_m < RADII_M[1] and abs(centre[2] / radius_m - 1) < 0.2:
        return Balls(np.array([[*centre[:2], radius_m]]), radius_m)
    return None


def heaped_balls(
    points: Float[np.ndarray, "point 3"], eyes: Float[np.ndarray, "point 3"], tolerance_m: float
) -> Balls | None:
    """The fewest balls of one size that explain the points, each seen from its eye."""
    every = 1 + len(points) // MOST_POINTS
    points, rays = points[::every].astype(float), (points - eyes)[::every]
    rays = rays / np.linalg.norm(rays, axis=1, keepdims=True)
    for count in range(1, min(MOST_BALLS, len(points) // LEAST_POINTS) + 1):
        balls, errors_m = _fit(points, _guess(points, rays, count))
        if np.mean(errors_m < tolerance_m) > FIT_SHARE and RADII_M[0] < balls.radius_m < RADII_M[1]:
            break
    else:
        return None
    # A ball that is nearly hidden shows as a few points near its top that fit no other.
    while (stray := errors_m > balls.radius_m / 2).sum() >= LEAST_STRAYS and len(balls.centres) < MOST_BALLS:
        centre = np.append(np.median(points[stray, :2], axis=0), balls.centres[:, 2].min())
        more, fewer_m = _fit(points, balls._replace(centres=np.vstack([balls.centres, centre])))
        if 2 * np.count_nonzero(fewer_m > balls.radius_m / 2) > stray.sum():
            break
        balls, errors_m = more, fewer_m
    return balls


def _guess(points: np.ndarray, rays: np.ndarray, count: int) -> Balls:
    middles = points[spread(points, count + 1)[1:]]
    for _ in range(6):
        nearest = Balls(middles, 0).nearest(points)
        for ball in np.unique(nearest):
            middles[ball] = points[nearest == ball].mean(axis=0)
    radius_m = 1.4 * np.sqrt(np.mean(np.square(points - middles[nearest]).sum(axis=1)))
    return Balls(middles + 0.7 * radius_m * rays.mean(axis=0), radius_m)


def _fit(points: np.ndarray, guess: Balls) -> tuple[Balls, np.ndarray]:
    """Also each point's distance from the surface."""
    first, second = np.triu_indices(len(guess.centres), 1)

    def errors_mm(values: np.ndarray) -> np.ndarray:
        """Off the surface, between balls that overlap, and, where little else decides, off one level."""
        centres, radius = values[1:].reshape(-1, 3), values[0]
        off = np.linalg.norm(1000 * points[:, None] - centres, axis=-1).min(axis=1) - radius
        overlaps = np.maximum(2 * radius - np.linalg.norm(centres[first] - centres[second], axis=-1), 0)
        return np.concatenate([off, 3 * overlaps, 0.3 * (centres[:, 2] - np.median(centres[:, 2]))])

    fit = least_squares(
        errors_mm, 1000 * np.append(guess.radius_m, guess.centres), loss="soft_l1", max_nfev=15, ftol=1e-3
    )
    balls = Balls(fit.x[1:].reshape(-1, 3) / 1000, fit.x[0] / 1000)
    # Two that share one ball's points cannot come apart by small steps, nor can one with no points find any.
    doubled = second[np.linalg.norm(balls.centres[first] - balls.centres[second], axis=-1) < balls.radius_m]
    if len(kept := np.setdiff1d(balls.nearest(points), doubled)) in range(1, len(balls.centres)):
        return _fit(points, balls._replace(centres=balls.centres[kept]))
    return balls, np.abs(fit.fun[: len(points)]) / 1000
