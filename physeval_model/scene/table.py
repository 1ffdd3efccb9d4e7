"""Finding the level surface that things stand on."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from jaxtyping import Float
from scipy.spatial.transform import Rotation

from physeval_model.geometry.poses import pose
from physeval_model.scene.sighting import Sighting

REACH_M = 1.3
"""Only what is this near the URDF's root can be a table or a part."""
STEEPEST_COSINE = np.cos(np.radians(6))
LEAST_POINTS = 150


@dataclass(frozen=True, eq=False)
class Table:
    T_world_table: Float[np.ndarray, "4 4"]
    """Its z axis is the surface's normal, and its origin is on the surface."""
    roughness_m: float
    """Depth that differs from the surface by more than this is not the surface."""

    @property
    def plane(self) -> Float[np.ndarray, " 4"]:
        """Height above the table = plane · (x, y, z, 1)."""
        normal = self.T_world_table[:3, 2]
        return np.append(normal, -normal @ self.T_world_table[:3, 3])

    def heights(self, points: Float[np.ndarray, "*n 3"]) -> Float[np.ndarray, "*n"]:
        plane = self.plane.astype(points.dtype)
        return (points.reshape(-1, 3) @ plane[:3] + plane[3]).reshape(points.shape[:-1])


def find_table(sightings: Iterable[Sighting]) -> Table | None:
    """The plane that holds most of the level surface within reach, if there is one."""
    points = np.concatenate([_level_points(sighting) for sighting in sightings]).astype(float)
    if len(points) < LEAST_POINTS:
        return None
    counts, edges = np.histogram(points[:, 2], np.arange(-REACH_M, REACH_M + 0.01, 0.01))
    return fit_table(points, edges[counts.argmax()] + 0.005)


def fit_table(points: Float[np.ndarray, "point 3"], height_m: float) -> Table | None:
    """The nearly level plane through most of the points that are at about this height."""
    basis = np.column_stack([points[:, :2], np.ones(len(points))])
    fit, band_m = np.array([0, 0, height_m]), 0.02
    for _ in range(8):
        errors = np.abs(points[:, 2] - basis @ fit)
        if (near := errors < band_m).sum() < LEAST_POINTS:
            return None
        fit = np.linalg.lstsq(basis[near], points[near, 2], rcond=None)[0]
        # Four standard deviations, from the better third, since low clutter is among the points too.
        band_m = float(np.clip(9 * np.quantile(np.abs(points[near, 2] - basis[near] @ fit), 0.35), 0.002, 0.02))
    normal = np.array([-fit[0], -fit[1], 1]) / np.hypot(1, np.hypot(fit[0], fit[1]))
    if normal[2] < STEEPEST_COSINE:
        return None
    rotation = Rotation.align_vectors(normal, [0, 0, 1])[0].as_matrix()
    return Table(pose(rotation, np.array([0, 0, fit[2]])), band_m + 0.0005)


def _level_points(sighting: Sighting) -> np.ndarray:
    points, solid = sighting.points[::8, ::8], sighting.solid[::8, ::8]
    normals = np.cross(points[1:, :-1] - points[:-1, :-1], points[:-1, 1:] - points[:-1, :-1])
    level = normals[..., 2] > 0.9 * np.linalg.norm(normals, axis=-1)
    near = np.linalg.norm(points[:-1, :-1], axis=-1) < REACH_M
    return points[:-1, :-1][level & near & solid[:-1, :-1] & solid[1:, :-1] & solid[:-1, 1:]]
