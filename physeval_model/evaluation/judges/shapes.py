"""Simple shapes around the part of a thing that is seen. Unlike a mean, they hardly move when more of it is hidden."""

import itertools
from typing import NamedTuple, TypeAlias

import cv2
import numpy as np
import trimesh
from jaxtyping import Float
from scipy.spatial import ConvexHull

Points: TypeAlias = Float[np.ndarray, "point 3"]

FACE_TRIES, FACE_POINTS = 96, 400
FACE_THICKNESS_M = 0.0015
STRAY_PERCENT = 0.2
HULL_DIRECTIONS = trimesh.creation.icosphere(2).vertices.view(np.ndarray)
"""Only the furthest point in each of these goes into a hull."""


class Circle(NamedTuple):
    middle: Float[np.ndarray, " 2"]
    radius_m: float

    def distance_m(self, point: np.ndarray) -> float:
        """From the middle, seen from above."""
        return float(np.linalg.norm(point[:2] - self.middle))


class Box(NamedTuple):
    middle: Float[np.ndarray, " 3"]
    axes: Float[np.ndarray, "axis 3"]
    size_m: Float[np.ndarray, " axis"]

    @property
    def corners(self) -> Points:
        return self.middle + np.array(list(itertools.product((-0.5, 0.5), repeat=3))) * self.size_m @ self.axes


class Hull:
    """The convex hull."""

    def __init__(self, points: Points) -> None:
        sample = points[np.unique((HULL_DIRECTIONS @ points.T).argmax(axis=1))]
        # What is seen may be flat, or a single point.
        self._planes = ConvexHull(np.vstack([sample, sample[0] + 1e-4 * np.eye(3)]), qhull_options="QJ").equations

    def outside_m(self, points: Points) -> Float[np.ndarray, " point"]:
        """Negative inside. Beyond an edge, it is less than the distance."""
        return (points @ self._planes[:, :3].T + self._planes[:, 3]).max(axis=1)


def circle_around(points: Points) -> Circle:
    """Seen from above."""
    middle_mm, radius_mm = cv2.minEnclosingCircle(_outline_mm(points[:, :2]))
    return Circle(np.array(middle_mm) / 1000, radius_mm / 1000)


def box_around(points: Points) -> Box:
    """The smallest box that has a side along the thing's largest flat face."""
    plane = _largest_face(points)
    turn = np.radians(cv2.minAreaRect(_outline_mm(points @ plane[:2].T))[2])
    axes = np.array([[np.cos(turn), np.sin(turn), 0], [-np.sin(turn), np.cos(turn), 0], [0, 0, 1]]) @ plane
    low, high = np.percentile(axes @ points.T, (STRAY_PERCENT, 100 - STRAY_PERCENT), axis=1)
    return Box((low + high) / 2 @ axes, axes, high - low)


def _outline_mm(points: Float[np.ndarray, "point 2"]) -> np.ndarray:
    # OpenCV's tolerances are meant for pixels, hence millimetres.
    return cv2.convexHull(np.ascontiguousarray(1000 * points, np.float32))


def _largest_face(points: Points) -> Float[np.ndarray, "axis 3"]:
    """Two directions in it, and its normal, by RANSAC."""
    rng = np.random.default_rng(0)
    sample = points[rng.integers(len(points), size=FACE_POINTS)]
    a, b, c = sample[: 3 * FACE_TRIES].reshape(3, -1, 3)
    normals = np.cross(b - a, c - a)
    offsets = np.abs(normals @ sample.T - (normals * a).sum(axis=1, keepdims=True))
    on_face = offsets < FACE_THICKNESS_M * np.linalg.norm(normals, axis=1, keepdims=True)
    face = sample[on_face[on_face.sum(axis=1).argmax()]]
    return np.linalg.eigh(np.cov(face.T))[1].T[::-1] if len(face) > 2 else np.eye(3)
