"""Colours as points among which shading matters little, and the few that a set of pixels has."""

import numpy as np
from jaxtyping import Float, UInt8

SAME_TINT = 0.06
BRIGHTNESS_WEIGHT = 0.08
"""Enough to tell black from white, and too little to tell a lit side from a shaded one."""
DARK = 20
"""Added to each channel, since the hue of a dark pixel is noise."""
MOST_SAMPLES = 300


def tints_of(rgb: UInt8[np.ndarray, "*n 3"]) -> Float[np.ndarray, "*n 4"]:
    levels = rgb + np.float32(DARK)
    total = levels.sum(axis=-1, keepdims=True)
    return np.concatenate([levels / total, BRIGHTNESS_WEIGHT * np.log(total)], axis=-1)


def palette(tints: Float[np.ndarray, "pixel 4"], least_share: float) -> Float[np.ndarray, "tint 4"]:
    """The commonest first. There is at least one, unless there are no pixels."""
    tints = tints[:: 1 + len(tints) // MOST_SAMPLES]
    alike, least, found = tint_gaps(tints, tints) < SAME_TINT, least_share * len(tints), list[np.ndarray]()
    while alike.any() and (not found or alike.sum(axis=1).max() >= least):
        members = alike[alike.sum(axis=1).argmax()].copy()
        found.append(np.median(tints[members], axis=0))
        alike[members], alike[:, members] = False, False
    return np.reshape(found, (-1, 4))


def tint_gaps(tints: Float[np.ndarray, "*n 4"], others: Float[np.ndarray, "other 4"]) -> Float[np.ndarray, "*n other"]:
    return np.linalg.norm(tints[..., None, :] - others, axis=-1)
