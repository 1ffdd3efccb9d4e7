"""A camera's view measured against the table: heights above it, and how far each can be trusted."""

from dataclasses import dataclass

import cv2
import numpy as np
from jaxtyping import Bool, Float

from physeval_model.geometry.poses import invert, transform
from physeval_model.scene.sighting import Sighting
from physeval_model.scene.table import LEAST_POINTS, REACH_M, Table, fit_table

ROUNDING_M = 0.0005
"""Less noise than this is only the rounding to millimetres."""
MOST_MISLEVEL_M = 0.02
LEAST_SPREAD_M = 0.06
"""A camera whose table is narrower than this, as a standard deviation, may be looking at a plate."""
DEPTH_BANDS = 4
QUIET_M, MOST_SMEAR = 0.0015, 0.1
"""Within both, depth alone outlines things better than colour does."""
JUMP_M = 0.05


@dataclass(frozen=True, eq=False)
class Survey:
    sighting: Sighting
    T_table_camera: Float[np.ndarray, "4 4"]
    """Corrected so that this camera's table is the table."""
    points: Float[np.ndarray, "height width 3"]
    """In the table's frame."""
    noise_m: Float[np.ndarray, "height width"]
    """The standard deviation of each height."""
    clear: Bool[np.ndarray, "height width"]
    """Solid pixels, less those just behind an edge, which a stereo camera leaves hanging in the air."""
    is_noisy: bool

    @property
    def heights_m(self) -> Float[np.ndarray, "height width"]:
        return self.points[..., 2]

    def pixels(self, points_table: Float[np.ndarray, "*n 3"]) -> Float[np.ndarray, "*n 2"]:
        return self.sighting.camera.project(transform(invert(self.T_table_camera), points_table))


def survey(sighting: Sighting, table: Table) -> Survey:
    T_table_world, depth_m = invert(table.T_world_table), sighting.depth_m
    some = transform(T_table_world, sighting.points[::4, ::4]).astype(float)
    flat = sighting.solid[::4, ::4] & (np.abs(some[..., 2]) < MOST_MISLEVEL_M) & (np.abs(some).max(axis=-1) < REACH_M)
    some, depths_m = some[flat], depth_m[::4, ::4][flat]
    noise_m, is_noisy = np.full_like(depth_m, table.roughness_m / 5), False
    if len(some) >= LEAST_POINTS and some[:, :2].std(axis=0).min() > LEAST_SPREAD_M:
        errors_m, own = some[:, 2], fit_table(some, 0.0)
        if own and _deviation(errors_m) > max(_deviation(own.heights(some)), ROUNDING_M):
            T_table_world, errors_m = invert(own.T_world_table) @ T_table_world, own.heights(some)
        bands = np.array_split(np.argsort(depths_m), DEPTH_BANDS)
        middles_m = np.array([np.median(depths_m[band]) for band in bands])
        factors = [_deviation(errors_m[band]) for band in bands] / middles_m**2
        noise_m = (np.interp(depth_m, middles_m, factors) * depth_m**2).astype(np.float32)
        is_noisy = _deviation(errors_m) > QUIET_M or _smear(depth_m) > MOST_SMEAR
    nearest_m = cv2.erode(np.where(depth_m > 0, depth_m, np.float32(np.inf)), np.ones((5, 5), np.uint8))
    clear = sighting.solid & (depth_m - nearest_m < 4 * noise_m + np.float32(4 / sighting.camera.fx) * depth_m)
    points, noise_m = transform(T_table_world, sighting.points), np.maximum(noise_m, ROUNDING_M / 2)
    return Survey(sighting, T_table_world @ sighting.T_world_camera, points, noise_m, clear, is_noisy)


def _deviation(errors_m: np.ndarray) -> float:
    """A normal distribution's, from the better third, since low things are among the points too."""
    return float(np.quantile(np.abs(errors_m), 0.35)) / 0.454


def _smear(depth_m: np.ndarray) -> float:
    """The share of the pixels at jumps in depth that lie on neither side."""
    above, middle, below = depth_m[:-2], depth_m[1:-1], depth_m[2:]
    jumps = (np.abs(above - below) > JUMP_M) & (above > 0) & (middle > 0) & (below > 0)
    shares = (middle - above)[jumps] / (below - above)[jumps]
    return np.count_nonzero(np.abs(shares - 0.5) < 0.35) / max(len(shares), LEAST_POINTS)
