"""Telling apart things that touch.

Colour, a step in height or a neck proposes a seam. It holds where two of four signs agree: a change of colour, a
step, a notch in the outline at one end of the seam, and a notch at the other. So a printed box, and an L, stay whole.
"""

import itertools

import cv2
import numpy as np
from jaxtyping import Bool, Float, Int, UInt8
from scipy import ndimage
from scipy.sparse.csgraph import connected_components

from physeval_model.scene.sighting import grown, shrunk
from physeval_model.scene.tints import palette, tint_gaps, tints_of

CELL_M = 0.002
NARROWEST_M = 0.014
"""A narrower piece is a handle, a label or an edge."""
STEP_M = 0.004
NECK_CELLS = 4
NOTCH_CELLS = 3
BAND_CELLS, SEAM_CELLS = 4, 7
"""How far from a seam its step, and its notches, are sought."""
SHARED = 0.4
"""Two pieces with this much of the smaller one's plan in common lie in or on each other, and stay together."""


def split_touching(
    points_table: Float[np.ndarray, "point 3"], colours: UInt8[np.ndarray, "point 3"]
) -> Int[np.ndarray, " point"]:
    """The thing that each point is on, numbered from 0."""
    cells = tuple(((points_table[:, :2] - points_table[:, :2].min(axis=0)) / CELL_M + 2 * NECK_CELLS).astype(int).T)
    plan, tints = _Plan(cells, points_table[:, 2]), tints_of(colours)
    kinds = tint_gaps(tints, palette(tints, 0.02)).argmin(axis=1)
    pieces = [half for kind in np.unique(kinds) for p in plan.islands(kinds == kind) for half in plan.halves(p)]
    together, whole = np.eye(len(pieces), dtype=bool), plan.cover(np.ones(len(kinds), bool))
    for (i, a), (j, b) in itertools.combinations(enumerate(pieces), 2):
        together[i, j] = plan.breaks(a, b, whole) + (kinds[a][0] != kinds[b][0]) < 2
    count, things = connected_components(together, directed=False) if pieces else (0, ())
    if count < 2:
        return np.zeros(len(kinds), int)
    owners = np.full(len(kinds), -1)
    for piece, thing in zip(pieces, things, strict=True):
        owners[piece] = thing
    gaps = [ndimage.distance_transform_edt(~plan.cover(owners == thing))[cells] for thing in range(count)]
    return np.where(owners < 0, np.argmin(gaps, axis=0), owners)


class _Plan:
    """The points seen from above. A piece is a mask over them."""

    def __init__(self, cells: tuple[np.ndarray, ...], heights_m: np.ndarray) -> None:
        self._cells, self._heights_m = cells, heights_m
        self._shape = tuple(int(axis.max()) + 2 * NECK_CELLS + 1 for axis in cells)

    def cover(self, piece: np.ndarray) -> Bool[np.ndarray, "x y"]:
        """Without the gaps between its points, and without strays."""
        marks = np.zeros(self._shape, bool)
        marks[self._cells[0][piece], self._cells[1][piece]] = True
        return _opened(ndimage.binary_fill_holes(shrunk(grown(marks, 1), 1)), 1)

    def islands(self, piece: np.ndarray) -> list[np.ndarray]:
        """Its separate regions that are wide enough to be things."""
        regions, count = ndimage.label(grown(self.cover(piece), 1))
        islands = (piece & (regions[self._cells] == 1 + region) for region in range(count))
        return [island for island in islands if self._is_wide(island)]

    def halves(self, piece: np.ndarray) -> list[np.ndarray]:
        """Cut at its necks, or else between two levels of its top."""
        cover = self.cover(piece)
        bulks, count = ndimage.label(_opened(cover, NECK_CELLS))
        if count > 1:
            nearest = ndimage.distance_transform_edt(bulks == 0, return_distances=False, return_indices=True)
            owners = bulks[tuple(nearest)][self._cells]
            return [piece & (owners == bulk) for bulk in np.unique(owners[piece])]
        tops_m = np.zeros(self._shape, np.float32)
        np.maximum.at(tops_m, (self._cells[0][piece], self._cells[1][piece]), self._heights_m[piece])
        tops_m = ndimage.median_filter(ndimage.grey_closing(tops_m, 3), 3)
        if not (inner := shrunk(cover, 1)).any():
            return [piece]
        low_m, high_m = np.quantile(tops_m[inner], (0.15, 0.85))
        between = np.abs(tops_m[inner] - (low_m + high_m) / 2) < (high_m - low_m) / 4
        higher = _opened(tops_m > (low_m + high_m) / 2, 2)
        halves = [piece & grown(higher, 1)[self._cells], piece & ~grown(higher, 1)[self._cells]]
        stepped = high_m - low_m > 1.5 * STEP_M and between.mean() < 0.15
        return halves if stepped and all(map(self._is_wide, halves)) else [piece]

    def breaks(self, a: np.ndarray, b: np.ndarray, whole: np.ndarray) -> int:
        """How many notches and steps there are between two pieces."""
        covers = self.cover(a), self.cover(b)
        one, other = map(_hull, covers)
        if not (one.any() and other.any()) or (one & other).sum() > SHARED * min(one.sum(), other.sum()):
            return 0
        bands = a & grown(other, BAND_CELLS)[self._cells], b & grown(one, BAND_CELLS)[self._cells]
        if not (bands[0].any() and bands[1].any()):
            return 3
        middle, far = (np.argwhere(hull).mean(axis=0) for hull in (one, other))
        seam = grown(one, SEAM_CELLS) & grown(other, SEAM_CELLS)
        notches = np.argwhere(_opened(_hull(one | other) & ~(whole | one | other), 1) & seam)
        sides = (notches - middle) @ ((far - middle)[::-1] * (1, -1)) > 0
        step_m = np.ptp([np.quantile(self._heights_m[band], 0.8) for band in bands])
        breaks = sides.sum() > NOTCH_CELLS**2, (~sides).sum() > NOTCH_CELLS**2, step_m > STEP_M
        return np.count_nonzero(breaks)

    def _is_wide(self, piece: np.ndarray) -> bool:
        return bool(_opened(self.cover(piece), int(NARROWEST_M / CELL_M) // 2).any())


def _opened(mask: np.ndarray, cells: int) -> np.ndarray:
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * cells + 1, 2 * cells + 1))
    return cv2.morphologyEx(mask.view(np.uint8), cv2.MORPH_OPEN, disc).view(bool)


def _hull(mask: np.ndarray) -> np.ndarray:
    hull = np.zeros(mask.shape, np.uint8)
    if mask.any():
        cv2.fillConvexPoly(hull, cv2.convexHull(cv2.findNonZero(mask.view(np.uint8))), (1,))
    return hull.view(bool)
