"""From a group of raised pixels to the things in it, each as the points and silhouettes that the cameras have of it."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
from jaxtyping import Bool, Float, Int, UInt8
from scipy.spatial import cKDTree

from physeval_model.scene.sighting import shrunk
from physeval_model.scene.silhouettes import Silhouette, find_silhouette
from physeval_model.scene.survey import Survey
from physeval_model.scene.tints import tints_of
from physeval_model.scene.touching import split_touching

PIXELS_A_TINT = 40
"""In sharing out the pixels of things that touch, a difference of 1 in tint counts as this distance in the image."""
NOISIER = 1.8
"""A camera with this many times the noise of the best is left out of a thing's shape, unless it sees more of it."""


class Points(NamedTuple):
    cameras: Int[np.ndarray, " point"]
    pixels: Int[np.ndarray, "point 2"]
    """Row and column."""
    table: Float[np.ndarray, "point 3"]
    """In the table's frame."""
    colours: UInt8[np.ndarray, "point 3"]
    noise_m: Float[np.ndarray, " point"]

    @staticmethod
    def of(surveys: Sequence[Survey], masks: Sequence[Bool[np.ndarray, "height width"]]) -> "Points":
        each = [
            (np.full(len(at[0]), index), np.column_stack(at), s.points[at], s.sighting.rgb[at], s.noise_m[at])
            for index, (s, at) in enumerate(zip(surveys, map(np.nonzero, masks), strict=True))
        ]
        return Points(*map(np.concatenate, zip(*each, strict=True)))

    def only(self, chosen: np.ndarray) -> "Points":
        return Points(*(array[chosen] for array in self))

    def mask(self, camera: int, shape: tuple[int, ...]) -> Bool[np.ndarray, "height width"]:
        mask = np.zeros(shape, bool)
        mask[tuple(self.pixels[self.cameras == camera].T)] = True
        return mask

    def within(self, masks: Sequence[Bool[np.ndarray, "height width"]]) -> Bool[np.ndarray, " point"]:
        return np.concatenate([mask[tuple(self.pixels[self.cameras == index].T)] for index, mask in enumerate(masks)])

    def best(self) -> Bool[np.ndarray, " point"]:
        """Those of the least noisy cameras."""
        noise_m = np.bincount(self.cameras, self.noise_m) / np.maximum(np.bincount(self.cameras), 1)
        quiet = noise_m[self.cameras] < NOISIER * noise_m[self.cameras].min()
        spans_m = (np.ptp(np.quantile(p[:, :2], (0.03, 0.97), axis=0), axis=0) for p in (self.table[quiet], self.table))
        return quiet if np.divide(*spans_m).min() > 0.88 else np.ones_like(quiet)


class Thing(NamedTuple):
    points: Points
    silhouettes: Sequence[Silhouette] = ()
    """Only where depth is noisy."""


def things_by_depth(group: Points) -> list[Thing]:
    owners = split_touching(group.table, group.colours)
    return [Thing(group.only(owners == owner)) for owner in np.unique(owners)]


def things_by_colour(group: Points, top_m: float, surveys: Sequence[Survey]) -> list[Thing]:
    plan = cv2.convexHull(np.ascontiguousarray(group.table[:, :2]))[:, 0]
    masks, seen = [np.zeros_like(survey.clear) for survey in surveys], {}
    for index, survey in enumerate(surveys):
        if silhouette := find_silhouette(survey, group.mask(index, survey.clear.shape), plan, top_m):
            seen[index], window = silhouette, silhouette.window
            masks[index][window] = shrunk(silhouette.own, 1) & survey.clear[window]
    points = Points.of(surveys, masks)
    if not len(points.table):
        return []
    owners = split_touching(points.table, points.colours)
    shares = {i: _shared_out(s, points.only(points.cameras == i), owners[points.cameras == i]) for i, s in seen.items()}
    return [
        Thing(points.only(owners == owner), [_share(s, shares[index] == owner) for index, s in seen.items()])
        for owner in np.unique(owners)
    ]


def _shared_out(silhouette: Silhouette, points: Points, owners: np.ndarray) -> Int[np.ndarray, "row column"]:
    """Each pixel goes with the nearest point of about its colour."""
    survey, (rows, columns), own, _ = silhouette
    shares = np.where(own, owners[0] if len(owners) else -1, -1)
    if len(np.unique(owners)) > 1:
        known = np.hstack([points.pixels - (rows.start, columns.start), PIXELS_A_TINT * tints_of(points.colours)])
        wanted = np.hstack([np.argwhere(own), PIXELS_A_TINT * tints_of(survey.sighting.rgb[rows, columns][own])])
        shares[own] = owners[cKDTree(known).query(wanted)[1]]
    return shares


def _share(silhouette: Silhouette, own: np.ndarray) -> Silhouette:
    """The others may hide the thing."""
    return silhouette._replace(own=own, unknown=silhouette.unknown | silhouette.own & ~own)
