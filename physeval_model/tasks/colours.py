"""The colours by which a goal names things."""

from typing import Literal, TypeAlias

import cv2
import numpy as np
from jaxtyping import Bool, UInt8

Colour: TypeAlias = Literal["red", "yellow", "green", "blue"]

HUES_DEG: dict[Colour, float] = {"red": 0.0, "yellow": 54.0, "green": 130.0, "blue": 215.0}
HUE_RANGE_DEG = 16.0
MIN_SATURATION = 0.55
"""Above that of wood, whose hue lies between red and yellow."""
MIN_VALUE = 0.1


def colour_mask(rgb: UInt8[np.ndarray, "height width 3"], colour: Colour) -> Bool[np.ndarray, "height width"]:
    """The pixels of this colour, however brightly they are lit."""
    hsv = cv2.cvtColor(rgb, cv2.COLOR_RGB2HSV)
    # OpenCV counts hue in steps of 2°.
    in_range = np.abs((2 * np.arange(256) - HUES_DEG[colour] + 180) % 360 - 180) <= HUE_RANGE_DEG
    return in_range[hsv[..., 0]] & (hsv[..., 1] >= 255 * MIN_SATURATION) & (hsv[..., 2] >= 255 * MIN_VALUE)
