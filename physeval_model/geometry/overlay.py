"""A drawn body over a photograph, to show whether the two meet."""

import cv2
import numpy as np
from jaxtyping import UInt8

from physeval_model.geometry.drawing import reciprocal
from physeval_model.world import View

OUTLINE, MEETS, ABSENT, HIDDEN = (255, 255, 0), (0, 255, 0), (255, 0, 0), (0, 90, 255)


def overlay(view: View, drawn_nearness: np.ndarray) -> UInt8[np.ndarray, "height width 3"]:
    """The body is outlined in yellow. It is green where depth agrees, red where the camera sees past it, and blue
    where something is in front of it."""
    drawn_m, picture = reciprocal(drawn_nearness), view.rgb.copy()
    both, beyond_m, band_m = (drawn_m > 0) & (view.depth_m > 0), view.depth_m - drawn_m, 0.005 + 0.02 * drawn_m
    for colour, where in (MEETS, abs(beyond_m) <= band_m), (ABSENT, beyond_m > band_m), (HIDDEN, beyond_m < -band_m):
        picture[both & where] = 0.65 * picture[both & where] + 0.35 * np.array(colour)
    picture[cv2.erode(drawn_nearness, np.ones((3, 3), np.uint8)) < 0.93 * drawn_nearness] = OUTLINE
    return picture
