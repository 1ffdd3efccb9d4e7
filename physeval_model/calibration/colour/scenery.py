"""What a moving camera learns from corners that stand still in the world: bundle adjustment under known kinematics."""

import numpy as np
from jaxtyping import Float

from physeval_model.calibration.colour.adjustment import Evidence, trust
from physeval_model.calibration.colour.clips import evenly
from physeval_model.calibration.colour.film import Film
from physeval_model.calibration.colour.guess import Guess
from physeval_model.calibration.colour.mechanism import Mechanism, Shots

MAX_TRAILS = 1500
DEPTHS_M = (0.04, 10.0)
INDEPENDENT_PER_CLIP = 60
"""The trails of one clip drift alike and share the joints' errors, so together they count as only so many sightings."""


class Scenery:
    def __init__(self, mechanism: Mechanism, film: Film) -> None:
        self._mechanism, self._film = mechanism, film
        trails = evenly(film.trails, MAX_TRAILS)
        self._frames, self._pixels = (np.concatenate(arrays) for arrays in zip(*trails, strict=True))
        self._lengths = np.array([len(trail.frames) for trail in trails])
        self._firsts = np.cumsum(self._lengths) - self._lengths
        self.clips = film.clips[self._frames[self._firsts]]
        """Of each trail."""

    def evidence(
        self, guess: Guess, errors: np.ndarray, scale_px: float
    ) -> tuple[Evidence, Float[np.ndarray, " trail"]]:
        """With each trail's miss in pixels. The corners' places are solved for afresh, and eliminated."""
        shots = Shots(self._mechanism, errors, self._film, guess, np.arange(len(self._film.stamps_s)))
        points_world = self._each(self._triangulate(shots, guess))
        depths_m = shots.in_camera(self._frames, points_world)[:, 2]
        possible = self._sums(1.0 * ((depths_m < DEPTHS_M[0]) | (depths_m > DEPTHS_M[1]))) == 0
        pixels, by_point, slopes = shots.project(self._frames, np.zeros_like(self._frames), points_world)
        both = np.concatenate([slopes, (self._pixels - pixels)[..., None]], axis=-1)
        both, by_point = (np.where(self._each(possible)[:, None, None], array, 0) for array in (both, by_point))
        across = by_point.swapaxes(1, 2)
        both -= by_point @ self._each(
            np.linalg.solve(self._sums(across @ by_point) + np.eye(3), self._sums(across @ both))
        )
        misses_px = np.sqrt(self._sums((both[..., -1] ** 2).sum(axis=1)) / (self._lengths - 1.5))
        weights = trust(misses_px, scale_px) * possible
        weights /= np.maximum(np.bincount(self.clips, weights * self._lengths) / INDEPENDENT_PER_CLIP, 1)[self.clips]
        rows = both.reshape(-1, both.shape[-1])
        return Evidence.of(rows[:, -1], rows[:, :-1], self._each(weights).repeat(2)), np.where(
            possible, misses_px, np.inf
        )

    def _triangulate(self, shots: Shots, guess: Guess) -> Float[np.ndarray, "trail 3"]:
        Ts = shots.Ts_world_camera[self._frames]
        rays, origins = Ts[:, :3, :3] @ guess.rays(self._pixels)[..., None], Ts[:, :3, 3:]
        aside = np.eye(3) - rays @ rays.swapaxes(1, 2) / (rays**2).sum(axis=1, keepdims=True)
        weighted = aside
        for _ in range(2):
            points = np.linalg.solve(self._sums(weighted) + 1e-9 * np.eye(3), self._sums(weighted @ origins))
            weighted = aside / (((self._each(points) - origins) ** 2).sum(axis=1, keepdims=True) + 1e-4)
        return points[..., 0]

    def _sums(self, of_sightings: np.ndarray) -> np.ndarray:
        return np.add.reduceat(of_sightings, self._firsts)

    def _each(self, of_trails: np.ndarray) -> np.ndarray:
        return np.repeat(of_trails, self._lengths, axis=0)
