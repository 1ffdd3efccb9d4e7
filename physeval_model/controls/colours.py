"""The one metric scale of all contact images."""

import cv2
import numpy as np
from jaxtyping import Float, UInt8

from physeval_model.geometry.fields import RANGE_M

_COLOURS = cv2.applyColorMap(np.arange(255, -1, -1, dtype=np.uint8)[:, None], cv2.COLORMAP_TURBO)[..., ::-1].copy()
_COLOURS[255] = 0
_FURTHEST = 240


def closeness(distance_m: Float[np.ndarray, "*n"]) -> Float[np.ndarray, "*n"]:
    """1 at contact and 0 from `RANGE_M` on. The square root makes it finest near contact."""
    return 1 - np.sqrt(np.clip(distance_m / np.float32(RANGE_M), 0, 1))


def heatmap(distance_m: Float[np.ndarray, "height width"]) -> UInt8[np.ndarray, "height width 3"]:
    """RGB: red at contact, yellow at 1 cm, green at 3 cm, blue from 6 cm on, and black where nothing is drawn."""
    levels = cv2.convertScaleAbs(1 - closeness(distance_m), alpha=_FURTHEST)
    levels[np.isinf(distance_m)] = 255
    return cv2.applyColorMap(levels, _COLOURS)
