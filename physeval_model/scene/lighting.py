"""The scene's light, read off the robot, whose shape is known."""

import numpy as np
from jaxtyping import Float
from scipy.optimize import nnls

from physeval_model.geometry.drawing import STUDIO, Light

LAMP_COUNT = 96
_heights = 1 - (2 * np.arange(LAMP_COUNT) + 1) / LAMP_COUNT
_turns, _radii = np.arange(LAMP_COUNT) * np.pi * (3 - np.sqrt(5)), np.sqrt(1 - _heights**2)
DIRECTIONS = np.column_stack([_radii * np.cos(_turns), _radii * np.sin(_turns), _heights])
"""Evenly over the sphere."""


def fit_light(
    normals: Float[np.ndarray, "pixel 3"], colours: Float[np.ndarray, "pixel 3"], seen: Float[np.ndarray, "pixel 3"]
) -> Light:
    """The fewest lamps that explain the robot's pixels; a studio's light wherever those do not say."""
    if len(usable := np.flatnonzero((seen.max(axis=-1) < 250) & (colours.max(axis=-1) > 0))) < 200:
        return STUDIO
    normals, colours, seen = (array[usable[:: 1 + len(usable) // 2000]] for array in (normals, colours, seen))
    brightness = seen.sum() / (colours * STUDIO.on(normals)).sum()
    basis = np.column_stack([np.ones(len(normals)), np.maximum(normals @ DIRECTIONS.T, 0)]) * colours.mean(1)[:, None]
    prior = 30 * np.column_stack([np.ones(LAMP_COUNT), np.maximum(DIRECTIONS @ DIRECTIONS.T, 0)])
    expected, weights = 30 * brightness * STUDIO.on(DIRECTIONS)[:, 0], np.ones(len(seen))
    for _ in range(3):
        # Reweighted, so that labels, highlights and misplaced edges count for little.
        rows, values = np.vstack([basis * weights[:, None], prior]), np.append(seen.mean(axis=1) * weights, expected)
        gains = nnls(rows, values, maxiter=5000)[0]
        weights = 1 / np.sqrt(np.maximum(np.abs(basis @ gains - seen.mean(axis=1)) / 4, 1))
    lamps = np.flatnonzero(gains[1:])
    white = Light(np.full(3, gains[0]), DIRECTIONS[lamps], np.repeat(gains[1:][lamps, None], 3, axis=1))
    return white.scaled(weights @ seen / np.maximum(weights @ (colours * white.on(normals)), 1e-6))
