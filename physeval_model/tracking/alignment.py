"""Moving a part's distance field onto the points that the cameras see of it."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
from jaxtyping import Float

from physeval_model.tracking.likeness import Likeness
from physeval_model.tracking.relief import probe

ROUGH_M, FINE_M = (0.02, 0.012, 0.007), (0.005, 0.003, 0.003)
"""From one iteration to the next, points count up to about this far from the surface."""
GUESS = np.repeat([0.01, 0.15], 3)
"""How far off a guess usually is, in metres and radians."""
UNTELLING_RAD = 1e-3


class Evidence(NamedTuple):
    points: Float[np.ndarray, "point 3"]
    weights: Float[np.ndarray, " point"]
    """In 1 / m²."""


def aligned(
    likeness: Likeness, evidence: Evidence, guess: np.ndarray, reaches_m: Sequence[float]
) -> tuple[Float[np.ndarray, "4 4"], float]:
    """The pose, and the weight of the points that it explains. What they leave open stays as it was guessed."""
    T, moved, explained = guess.copy(), np.zeros(6), 0.0
    stiffness, axes = np.diag(GUESS**-2.0), guess[:3, :3][:, ~likeness.telling_turns]
    stiffness[3:, 3:] += axes @ axes.T / UNTELLING_RAD**2
    for reach_m in reaches_m:
        found = probe(likeness.relief.corrected.field, 0, T, evidence.points)
        gaps_m, (nx, ny, nz), (x, y, z) = found[:, 0], found[:, 1:].T, (evidence.points - T[:3, 3]).T
        weights = evidence.weights / np.square(1 + np.square(gaps_m / reach_m))
        J = np.array([nx, ny, nz, y * nz - z * ny, z * nx - x * nz, x * ny - y * nx])
        step = np.linalg.solve((J * weights) @ J.T + stiffness, J @ (weights * gaps_m) - stiffness @ moved)
        T[:3, :3], T[:3, 3] = cv2.Rodrigues(step[3:])[0] @ T[:3, :3], T[:3, 3] + step[:3]
        moved, explained = moved + step, float(weights.sum())
    return T, explained
