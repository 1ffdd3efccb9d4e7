"""Which pixels show a group of things, by colour and depth together: a real camera's depth is at its worst on edges."""

from typing import NamedTuple

import cv2
import numpy as np
from jaxtyping import Bool, Float

from physeval_model.scene.sighting import grown, shrunk
from physeval_model.scene.survey import Survey
from physeval_model.scene.tints import SAME_TINT, palette, tint_gaps, tints_of

MARGIN_M = 0.012
SURROUNDINGS_PX = 12
PATCH = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (21, 21))
LEAST_CORE_PIXELS = 8
TINT_SCALE = 0.02
"""Being this much nearer to a thing's tint than to the table's counts as much as one deviation of height."""


class Silhouette(NamedTuple):
    survey: Survey
    window: tuple[slice, slice]
    own: Bool[np.ndarray, "row column"]
    unknown: Bool[np.ndarray, "row column"]
    """Where something else may be hiding the group."""


def surely_raised(survey: Survey) -> Bool[np.ndarray, "height width"]:
    return survey.clear & (survey.heights_m > 4.5 * survey.noise_m + 0.001)


def find_silhouette(
    survey: Survey, raised: Bool[np.ndarray, "height width"], plan: Float[np.ndarray, "corner 2"], top_m: float
) -> Silhouette | None:
    """`raised` are the group's pixels by depth alone, and `plan` is the convex hull of all its points."""
    if (core := raised & surely_raised(survey)).sum() < LEAST_CORE_PIXELS:
        return None
    corners = survey.pixels(np.vstack([np.column_stack([plan, np.full(len(plan), z)]) for z in (0, top_m)]))
    corners = corners.clip(-2000, 6000).round().astype(np.int32)
    left, top = np.maximum(corners.min(axis=0) - SURROUNDINGS_PX, 0)
    right, bottom = corners.max(axis=0) + SURROUNDINGS_PX
    window = np.s_[top:bottom, left:right]
    sighting, core, points = survey.sighting, core[window], survey.points[window]
    within = np.zeros(core.shape, np.uint8)
    cv2.fillConvexPoly(within, cv2.convexHull(corners - np.array([left, top], np.int32)), (1,))
    near, deviations = grown(within.view(bool), 3), points[..., 2] / survey.noise_m[window]
    solid, clear, tints = sighting.solid[window], survey.clear[window], tints_of(sighting.rgb[window])
    low, high = plan.min(axis=0) - MARGIN_M, plan.max(axis=0) + MARGIN_M
    aside = ((points[..., :2] < low) | (points[..., :2] > high)).any(axis=-1) | (points[..., 2] > top_m + MARGIN_M)
    unknown = sighting.halo[window] | grown(clear & aside & (deviations > 4.5), 1)

    bare = palette(tints[~near & solid & (np.abs(deviations) < 2)], 0.03)
    lead = np.zeros(core.shape, np.float32)
    if len(bare):
        # Depth spills over an edge, so the table's own tint counts for the thing only well inside it.
        unlike = core & (tint_gaps(tints, bare).min(axis=-1) > SAME_TINT)
        if not len(mine := palette(tints[shrunk(core, 2) | unlike if unlike.sum() > core.sum() / 3 else core], 0.04)):
            return None
        lead = tint_gaps(tints, bare).min(axis=-1) - tint_gaps(tints, mine).min(axis=-1)
    by_depth = np.where(
        clear, np.clip(deviations - 2.5, -2, 2), np.where(solid, np.clip(deviations - 4, -1.5, 0), -0.5)
    )
    own = near & ~unknown & (np.clip(lead / TINT_SCALE, -3, 3) + by_depth > 0)
    # A patch of the table's colour is the thing's if the thing surrounds it, unless its depth is the table's.
    around = cv2.morphologyEx(own.view(np.uint8), cv2.MORPH_CLOSE, PATCH).view(bool)
    own |= shrunk(core, 2) | shrunk(around & solid & (deviations > 3) | own, 1) & ~unknown
    count, pieces = cv2.connectedComponents(cv2.medianBlur(own.view(np.uint8), 3))
    own = ((np.bincount(pieces[core], minlength=count) > 0) & (np.arange(count) > 0))[pieces]
    return Silhouette(survey, window, own, unknown & ~own)
