"""Things with a flat top and upright walls, measured by their silhouettes, which are sharper than noisy depth.

A spot on the table is under such a thing if the spot and the point of the top above it both show as the thing.
That holds in a single view, and also for the far side.
"""

from collections.abc import Sequence

import cv2
import numpy as np
from jaxtyping import Float
from scipy import ndimage

from physeval_model.geometry.mesh import Mesh
from physeval_model.scene.sighting import grown, shrunk
from physeval_model.scene.silhouettes import Silhouette
from physeval_model.scene.solids import upright_solid

CELL_M = 0.001
MARGIN_M = 0.02
OVERHANG_CELLS = 3
FIT_SHARE = 0.85
MOST_SHIFT_M = 0.008
"""Between where two cameras see one thing."""


def fit_prism(
    points_table: Float[np.ndarray, "point 3"], silhouettes: Sequence[Silhouette], tolerance_m: float
) -> tuple[Mesh, Float[np.ndarray, "4 4"]] | None:
    low, high = points_table[:, :2].min(axis=0) - MARGIN_M, points_table[:, :2].max(axis=0) + MARGIN_M
    grid = np.stack(np.meshgrid(*map(np.arange, low, high, (CELL_M, CELL_M))), axis=-1)
    columns, rows = np.round((points_table[:, :2] - low) / CELL_M).astype(int).T
    heights_m = points_table[:, 2]
    top_m = float(np.median(heights_m[heights_m > np.quantile(heights_m, 0.95) - 1.5 * tolerance_m]))
    for _ in range(2):
        footprint = _footprint(grid, top_m, silhouettes) & _measured(grid, top_m - tolerance_m, silhouettes)
        if not footprint.any():
            return None
        inset_m = CELL_M * (ndimage.distance_transform_edt(footprint) - ndimage.distance_transform_edt(~footprint))
        if not (inner := inset_m[rows, columns] > min(tolerance_m, inset_m.max() / 2)).any():
            return None
        top_m = float(np.median(heights_m[inner]))
    is_flat = np.mean(np.abs(heights_m[inner] - top_m) < tolerance_m) > FIT_SHARE
    if not is_flat or np.mean(inset_m[rows, columns] > -tolerance_m) < FIT_SHARE:
        return None
    outline = _outline(footprint)
    return upright_solid(low + CELL_M * outline, top_m) if len(outline) > 2 else None


def _measured(grid: np.ndarray, least_m: float, silhouettes: Sequence[Silhouette]) -> np.ndarray:
    """Around the points that are this high. Where a neighbour hides the table, silhouettes would let the top go on."""
    points = np.concatenate([s.points[at][shrunk(own, 1) & s.clear[at]] for s, at, own, _ in silhouettes])
    cells, hull = (points[points[:, 2] > least_m, :2] - grid[0, 0]) / CELL_M, np.zeros(grid.shape[:2], np.uint8)
    if len(cells):
        cv2.fillConvexPoly(hull, cv2.convexHull(cells.round().astype(np.int32)), (1,))
    return grown(hull.view(bool), OVERHANG_CELLS)


def _footprint(grid: np.ndarray, top_m: float, silhouettes: Sequence[Silhouette]) -> np.ndarray:
    """The cameras' footprints are brought together before they vote, since no calibration is exact."""
    views = [_seen_from(grid, top_m, silhouette) for silhouette in silhouettes]
    whole = [
        (vote > 0).any() and not (ndimage.binary_dilation(vote > 0) & (weight == 0)).any() for vote, weight in views
    ]
    middles = {i: np.argwhere(vote > 0).mean(axis=0) for i, (vote, _) in enumerate(views) if whole[i]}
    total = np.zeros(grid.shape[:2], np.float32)
    for index, (vote, weight) in enumerate(views):
        if index in middles:
            shift = np.average(list(middles.values()), 0, [views[i][1].max() for i in middles]) - middles[index]
            if np.linalg.norm(shift) < MOST_SHIFT_M / CELL_M:
                vote = ndimage.shift(vote, shift, order=1, mode="nearest")
        total += vote * weight
    regions, count = ndimage.label(ndimage.binary_opening(cv2.GaussianBlur(total, (0, 0), 0.8) > 0, np.ones((3, 3))))
    return ndimage.binary_fill_holes(regions == 1 + np.bincount(regions.ravel())[1:].argmax()) if count else regions > 0


def _seen_from(grid: np.ndarray, top_m: float, silhouette: Silhouette) -> tuple[np.ndarray, np.ndarray]:
    """From −1 to 1 for each spot, and the weight of that: more from nearer, and none where the top is hidden."""
    survey, window, own, unknown = silhouette
    heights_m, noise_m = survey.heights_m[window], survey.noise_m[window]
    # The inner wall of a notch is the thing too, but not its top.
    judged = survey.sighting.solid[window] & shrunk(own, 1)
    if not judged.any():
        return np.zeros(grid.shape[:2]), np.zeros(grid.shape[:2])
    nearest = ndimage.distance_transform_edt(~judged, return_distances=False, return_indices=True)
    wall = ndimage.median_filter(heights_m < top_m - 0.002 - 3 * noise_m, 3)[tuple(nearest)]

    def at(height_m: float, image: np.ndarray, beyond: int) -> np.ndarray:
        pixels = survey.pixels(np.dstack([grid, np.full(grid.shape[:2], height_m)])) - (
            window[1].start,
            window[0].start,
        )
        columns, rows = cv2.split(pixels.astype(np.float32))
        return cv2.remap(image.astype(np.float32), columns, rows, cv2.INTER_LINEAR, borderValue=(beyond,))

    def hidden(height_m: float) -> np.ndarray:
        """A neighbour hides only what is lower than itself."""
        return unknown & ~(survey.clear[window] & (heights_m < height_m - 2 * noise_m))

    beneath = [at(height_m, own | hidden(height_m), 1) for height_m in top_m * np.array([0, 0.5, 0.85])]
    under = np.min([at(top_m, own & ~wall, 0), *beneath], axis=0)
    pixel_m = np.linalg.norm(survey.T_table_camera[:3, 3] - (*grid.mean(axis=(0, 1)), 0)) / survey.sighting.camera.fx
    weight = np.float32(CELL_M / pixel_m) ** 2 * (at(top_m, hidden(top_m), 1) < 0.5)
    return 2 * under - 1, weight


def _outline(footprint: np.ndarray) -> Float[np.ndarray, "corner 2"]:
    """In cells. A rectangle or a convex shape where that fits, since blur rounds corners and noise dents sides."""
    fine = cv2.resize(footprint.view(np.uint8), None, fx=4, fy=4, interpolation=cv2.INTER_NEAREST)
    contour = max(cv2.findContours(fine, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0], key=len)
    contour = (contour.astype(np.float32) - 1.5) / 4
    area, hull, (middle, sides, degrees) = footprint.sum(), cv2.convexHull(contour), cv2.minAreaRect(contour)
    if area > 0.86 * sides[0] * sides[1]:
        spare = (sides[0] * sides[1] - area) / (sides[0] + sides[1])
        return cv2.boxPoints((middle, [side - 0.8 * spare for side in sides], degrees))
    return cv2.approxPolyDP(*((hull, 0.7) if area > 0.92 * cv2.contourArea(hull) else (contour, 2.0)), True)[:, 0]
