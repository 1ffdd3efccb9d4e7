"""A start's views from several frames of a scene at rest."""

from collections.abc import Sequence
from itertools import islice
from pathlib import Path

import cv2
import numpy as np
from jaxtyping import Float

from physeval_model.importing.reading import Ledger
from physeval_model.importing.watching import moved_share, thumbnail
from physeval_model.recordings.episode import Episode
from physeval_model.recordings.footage import filmed_cameras, read_frames
from physeval_model.world import View

FRAMES = 7
AT_REST = 0.002
"""Radians or metres: above an encoder's flicker, and about a pixel."""
MOVED = 0.02
MOST_EDGES_MOVED = 0.05
SAME_SURFACE_M = 0.02


def first_views(episode: Episode, footage: Path, ledger: Ledger) -> dict[str, View]:
    views = {}
    for camera in filmed_cameras(footage):
        frames = read_frames(footage, camera)
        first = next(frames)
        joints, grey, depths = episode.joints_at(first.stamp_s), _grey(first.rgb), []
        if np.abs(joints - episode.joints[0]).max() > MOVED:
            ledger.note(f"The robot has moved by the first frame of {camera}, so the start's joints are not quite its.")
        if first.depth_m is not None:
            for frame in islice(frames, FRAMES - 1):
                is_moving = np.abs(episode.joints_at(frame.stamp_s) - joints).max() > AT_REST
                if frame.depth_m is None or is_moving or moved_share(grey, _grey(frame.rgb)) > MOST_EDGES_MOVED:
                    break
                depths.append(frame.depth_m)
        views[camera] = still_view(first.rgb, [] if first.depth_m is None else [first.depth_m, *depths])
    return views


def still_view(rgb: np.ndarray, depths_m: Sequence[Float[np.ndarray, "height width"]]) -> View:
    """Each pixel's median over the frames that have it, if at least half do."""
    if len(depths_m) < 2:
        return View(rgb, depths_m[0] if depths_m else np.zeros(rgb.shape[:2], np.float32))
    ordered = list(depths_m)
    # A sorting network: NumPy's sort is ten times slower on so short an axis.
    for end in range(1, len(ordered)):
        for i in range(end, 0, -1):
            ordered[i - 1], ordered[i] = np.minimum(*ordered[i - 1 : i + 1]), np.maximum(*ordered[i - 1 : i + 1])
    stack = np.stack(ordered)
    count = np.count_nonzero(stack, axis=0)[None]
    low, high = (
        np.take_along_axis(stack, len(stack) - 1 - above, 0)[0] for above in (count // 2, (count - 1).clip(0) // 2)
    )
    # The mean of two surfaces would lie in the air between them.
    median = np.where(high - low < SAME_SURFACE_M, (low + high) / 2, low)
    return View(rgb, median * (2 * count[0] >= len(stack)))


def _grey(rgb: np.ndarray) -> np.ndarray:
    return thumbnail(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY))
