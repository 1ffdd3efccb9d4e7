"""Round, hollow things: cups, bowls and plates, with their walls as thin and as steep as they are."""

from typing import NamedTuple

import cv2
import numpy as np
import trimesh
from jaxtyping import Float
from scipy.optimize import least_squares

from physeval_model.geometry.mesh import Mesh

SHALLOWEST_M = 0.005
THINNEST_M = 0.003
"""A distance field loses a thinner wall."""
SECTIONS = 32
MOST_POINTS = 700
FIT_SHARE = 0.9
SHARP_MM = 2.0
"""The tolerance of depth that has no noise to speak of."""


class Vessel(NamedTuple):
    """In millimetres, in the table's frame."""

    x: float
    y: float
    radius: float
    height: float
    floor: float
    wall: float
    narrowing: float
    """Of the radius, from the rim to the base."""
    belly: float
    """How far the middle of the wall bulges."""

    def profile(self) -> Float[np.ndarray, "corner 2"]:
        """Radius and height, from the middle of the underside, over the rim, to the middle of the floor."""
        levels = np.array([0, 0.25, 0.5, 1])
        outside = np.array([levels * self.height, self.floor + levels * (self.height - self.floor)])
        shares = 1 - outside / self.height
        radii = self.radius - self.narrowing * shares + 4 * self.belly * shares * (1 - shares)
        inner = np.column_stack([radii[1] - self.wall, outside[1]])[::-1]
        return np.vstack([(0, 0), np.column_stack([radii[0], outside[0]]), inner, (0, self.floor)])

    def errors(self, points: Float[np.ndarray, "point 3"]) -> Float[np.ndarray, " point"]:
        """Each point's distance from the surface, negative inside."""
        corners = self.profile()[1:]
        flat = np.column_stack([np.hypot(points[:, 0] - self.x, points[:, 1] - self.y), points[:, 2]])
        edges, offsets = np.diff(corners, axis=0), flat[:, None] - corners[:-1]
        along = np.clip((offsets * edges).sum(axis=-1) / (np.square(edges).sum(axis=-1) + 1e-9), 0, 1)
        distances = np.linalg.norm(offsets - along[..., None] * edges, axis=-1)
        sides = np.sign(offsets[..., 0] * edges[:, 1] - offsets[..., 1] * edges[:, 0])
        return np.take_along_axis(distances * sides, distances.argmin(axis=1)[:, None], axis=1)[:, 0]

    def solid(self) -> tuple[Mesh, Float[np.ndarray, " 3"]]:
        """The mesh, and where its middle is, in metres."""
        profile = cv2.approxPolyDP(self.profile().astype(np.float32), 0.3, False)[:, 0]
        shape = trimesh.creation.revolve((profile - (0, self.height / 2)) / 1000, sections=SECTIONS)
        return Mesh.build(shape.vertices, shape.faces, np.zeros(3)), np.array([self.x, self.y, self.height / 2]) / 1000


def rim_of(points_table: Float[np.ndarray, "point 3"]) -> np.ndarray | None:
    """Which points are on the rim, if the thing is round, and lower or hidden in the middle."""
    hull = cv2.convexHull((1000 * points_table[:, :2]).astype(np.float32))
    centre, radius = cv2.minEnclosingCircle(hull)
    out = np.linalg.norm(1000 * points_table[:, :2] - centre, axis=1) / radius
    if cv2.contourArea(hull) < 0.85 * np.pi * radius**2:
        return None
    top_m, middle = np.quantile(points_table[out > 0.8, 2], 0.95), points_table[out < 0.5, 2]
    if len(middle) and np.median(middle) > top_m - SHALLOWEST_M:
        return None
    return (out > 0.8) & (points_table[:, 2] > top_m - SHALLOWEST_M / 2)


def fit_vessel(
    points_table: Float[np.ndarray, "point 3"], tolerance_m: float, floor_m: float | None = None
) -> Vessel | None:
    """`floor_m` is the height of the floor, where its contents tell that."""
    (x, y), radius = cv2.minEnclosingCircle(cv2.convexHull((1000 * points_table[:, :2]).astype(np.float32)))
    out = np.hypot(1000 * points_table[:, 0] - x, 1000 * points_table[:, 1] - y)
    # A plate is nearly all floor, and the wall is what is hard to fit.
    groups = (points_table[out > 0.8 * radius], points_table[out <= 0.8 * radius])
    points = 1000 * np.concatenate([group[:: 1 + 2 * len(group) // MOST_POINTS] for group in groups]).astype(float)
    height = 1000 * float(np.quantile(groups[0][:, 2], 0.9))
    floor = float(np.clip(np.quantile(points[:, 2], 0.02) if floor_m is None else 1000 * floor_m, 3, 0.6 * height))
    out = np.hypot(points[:, 0] - x, points[:, 1] - y)
    on_wall = (points[:, 2] > floor + 0.2 * (height - floor)) & (points[:, 2] < height - 0.2 * (height - floor))
    slope = np.median((radius - 4 - out[on_wall]) / (height - points[on_wall, 2])) if on_wall.any() else 0.0
    guess = np.array(Vessel(x, y, radius - 0.7, height, floor, 4.5, float(np.clip(slope * height, 0, 0.6 * radius)), 0))
    # What no camera saw stays near the guess.
    priors = np.array(Vessel(0, 0, 0, 0, 0.3 if floor_m is None else 3, 1, 0.2, 0.5))
    # Noise thickens the cloud, which a thin and bulging wall would explain away.
    blur = max(1000 * tolerance_m - SHARP_MM, 0)
    highest, held = 1000 * np.quantile(groups[0][:, 2], 0.99) - 0.2 * blur, round(12 * blur)

    def errors(values: np.ndarray) -> np.ndarray:
        # No point objects to a wall that goes on above them all.
        vessel = Vessel(*values)
        extra = np.repeat([max(vessel.height - highest, 0), vessel.belly / 2, vessel.wall - guess[5]], (20, held, held))
        return np.hstack([vessel.errors(points), priors * (values - guess), extra])

    fit = least_squares(errors, guess, loss="soft_l1", max_nfev=12, ftol=2e-3)
    vessel = Vessel(*fit.x)
    vessel = vessel._replace(wall=max(vessel.wall, 1000 * THINNEST_M), floor=max(vessel.floor, 1000 * THINNEST_M))
    whole = vessel.profile()[1:-1, 0].min() > 0 and vessel.floor < vessel.height - 500 * SHALLOWEST_M
    return vessel if whole and np.mean(np.abs(vessel.errors(points)) < 1000 * tolerance_m) > FIT_SHARE else None
