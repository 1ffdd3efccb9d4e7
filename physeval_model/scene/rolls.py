"""Cylinders that lie on their side, such as a can or a marker."""

import cv2
import numpy as np
import trimesh
from jaxtyping import Float
from scipy.optimize import least_squares
from scipy.spatial.transform import Rotation

from physeval_model.geometry.mesh import Mesh
from physeval_model.geometry.poses import pose

MOST_POINTS = 500
FIT_SHARE = 0.9
BETTER = 0.95
"""Its mean error must be below this share of a box's."""


def fit_roll(
    points_table: Float[np.ndarray, "point 3"], tolerance_m: float
) -> tuple[Mesh, Float[np.ndarray, "4 4"]] | None:
    points = 1000 * points_table[:: 1 + len(points_table) // MOST_POINTS].astype(float)
    top = np.quantile(points[:, 2], 0.9)
    if top < 2000 * tolerance_m or np.ptp(points[:, :2], axis=0).max() < 0.9 * top:
        return None
    # The crest runs along the axis.
    crest = points[points[:, 2] > 0.9 * top, :2]
    middle, along = crest.mean(axis=0), np.linalg.svd(crest - crest.mean(axis=0), full_matrices=False)[2][0]
    ends = np.quantile((points[:, :2] - middle) @ along, (0.01, 0.99))
    middle, half_length = middle + ends.mean() * along, np.ptp(ends) / 2

    def errors(values: np.ndarray) -> np.ndarray:
        x, y, yaw, radius = values
        lengthwise, across = ((points[:, :2] - (x, y)) @ _turn(yaw)[:2, :2]).T
        return np.maximum(np.hypot(across, points[:, 2] - radius) - radius, np.abs(lengthwise) - half_length)

    fit = least_squares(errors, (*middle, np.arctan2(along[1], along[0]), top / 2), loss="soft_l1", max_nfev=15)
    (x, y, yaw, radius), misses = fit.x, np.abs(fit.fun)
    if np.mean(misses < 1000 * tolerance_m) < FIT_SHARE or misses.mean() > BETTER * _box_miss(points):
        return None
    shape = trimesh.creation.cylinder(radius / 1000, half_length / 500, sections=24)
    mesh = Mesh.build(np.roll(shape.vertices, 1, axis=1), shape.faces, np.zeros(3))
    return mesh, pose(_turn(yaw), np.array([x, y, radius]) / 1000)


def _box_miss(points: np.ndarray) -> float:
    plan = points[:, :2] @ _turn(np.radians(cv2.minAreaRect(points[:, :2].astype(np.float32))[2]))[:2, :2]
    low, high = np.quantile(plan, (0.04, 0.96), axis=0)
    gaps = np.column_stack([low - plan, plan - high, points[:, 2] - np.quantile(points[:, 2], 0.7)])
    return float(np.abs(gaps.max(axis=1)).mean())


def _turn(yaw_rad: float) -> np.ndarray:
    return Rotation.from_rotvec((0, 0, yaw_rad)).as_matrix()
