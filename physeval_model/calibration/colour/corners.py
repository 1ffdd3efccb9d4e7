"""Following corners from frame to frame."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import cv2
import numpy as np
from jaxtyping import Float, Int, UInt8

CORNERS = 160
ROUND_TRIP_PX = 0.7
"""A corner followed forwards and then back must return this near."""
CHANGE = 12
"""Grey levels, above what compression does."""
MIN_TRAVEL = 0.025
"""As a share of the image's longer side. What moves less rides with the camera, or says nothing."""
MIN_STEP_PX = 3.0


class Trail(NamedTuple):
    """Where one corner was seen."""

    frames: Int[np.ndarray, " sighting"]
    pixels: Float[np.ndarray, "sighting 2"]


def follow_corners(greys: Sequence[UInt8[np.ndarray, "height width"]], first_frame: int, fixed: bool) -> list[Trail]:
    """The corners that travel. A fixed camera seeks them only where its picture changes, and in smaller windows."""
    side = max(greys[0].shape)
    window, spacing = (13, side // 90) if fixed else (21, side // 32)
    trails: list[tuple[int, list[np.ndarray]]] = []
    alive: list[list[np.ndarray]] = []
    for index, (before, after) in enumerate(pairwise(greys)):
        free = (cv2.absdiff(before, after) > CHANGE).astype(np.uint8) if fixed else np.ones_like(before)
        for pixels in alive:
            cv2.circle(free, pixels[-1].astype(int).tolist(), spacing, (0,), -1)
        if len(alive) < 0.8 * CORNERS:
            found = cv2.goodFeaturesToTrack(
                before, CORNERS - len(alive), 0.02 if fixed else 5e-4, spacing, mask=free, blockSize=5 if fixed else 9
            )
            born = [[pixel] for pixel in (() if found is None else found[:, 0])]
            trails += [(first_frame + index, pixels) for pixels in born]
            alive += born
        if alive:
            moved, kept = _step(before, after, np.array([pixels[-1] for pixels in alive]), window)
            if fixed:
                # A corner that the arm has left behind would otherwise hold its place for good.
                kept &= np.linalg.norm(moved - [pixels[max(-3, -len(pixels))] for pixels in alive], axis=1) > 0.3
            for pixels, pixel, keep in zip(alive, moved, kept, strict=True):
                pixels += [pixel] * int(keep)
            alive = [pixels for pixels, keep in zip(alive, kept, strict=True) if keep]
    thinned = (_thinned(first, np.array(pixels, float)) for first, pixels in trails if len(pixels) > 2)
    return [t for t in thinned if len(t.frames) > 2 and np.ptp(t.pixels, axis=0).max() > MIN_TRAVEL * side]


def _step(before: np.ndarray, after: np.ndarray, pixels: np.ndarray, window: int) -> tuple[np.ndarray, np.ndarray]:
    options = dict[str, Any](winSize=(window, window), maxLevel=4, criteria=(3, 15, 0.02), minEigThreshold=1e-5)
    moved, found, _ = cv2.calcOpticalFlowPyrLK(before, after, pixels, pixels.copy(), **options)
    back, returned, _ = cv2.calcOpticalFlowPyrLK(after, before, moved, moved.copy(), **options)
    inside = ((moved > window / 2) & (moved < np.array(after.shape[::-1]) - window / 2)).all(axis=1)
    return moved, inside & np.logical_and(found, returned)[:, 0] & (np.hypot(*(back - pixels).T) < ROUND_TRIP_PX)


def _thinned(first_frame: int, pixels: np.ndarray) -> Trail:
    """Without the sightings during a pause, which only repeat each other."""
    travelled = np.cumsum([0, *np.linalg.norm(np.diff(pixels, axis=0), axis=1)])
    _, kept = np.unique(travelled // MIN_STEP_PX, return_index=True)
    return Trail(first_frame + kept, pixels[kept])
