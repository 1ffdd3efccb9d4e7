"""What a stereo depth camera, such as a RealSense, makes of a perfect view."""

from typing import NamedTuple

import cv2
import numpy as np
from jaxtyping import Float
from numpy.random import Generator

from physeval_model.geometry.camera import Camera
from physeval_model.world import View

DISPARITY_NOISE_PX, STEREO_FOCAL_PX = 0.08, 440.0
"""Of a well-lit D400 at 848×480. Depth's noise is depth² × this noise / (focal length × baseline)."""
STANDING_SHARE = 0.3
"""Of that noise's variance: bumps that stay from frame to frame."""
STEP_SHARE = 0.02
"""A change of depth by this share, between neighbours, is an edge."""
HOLE_SIGMAS = 2.3
COLOUR_NOISE = 2.0


class Stereo(NamedTuple):
    baseline_m: float
    range_m: tuple[float, float]


FAR, CLOSE = Stereo(0.05, (0.2, 4.0)), Stereo(0.018, (0.07, 1.5))
"""Like a D435 and a D405."""


class Sensor:
    def __init__(self, camera: Camera, stereo: Stereo, rng: Generator) -> None:
        self._camera, self._stereo = camera, stereo
        self._standing = np.float32(np.sqrt(STANDING_SHARE)) * self._field(rng, 24)
        # Drawing fresh noise for each pixel would cost as much as the rest, so frames take windows of this.
        self._grain = rng.normal(0, COLOUR_NOISE, (2 * camera.height, 2 * camera.width, 3)).round().astype(np.int8)

    def measured(self, view: View, rng: Generator) -> View:
        (width, height), (row, column) = self._camera.size, rng.integers(self._camera.size[::-1])
        rgb = cv2.add(view.rgb, self._grain[row : row + height, column : column + width], dtype=cv2.CV_8U)
        return View(rgb, self._depth(view.depth_m, rng))

    def _depth(self, true_m: Float[np.ndarray, "height width"], rng: Generator) -> Float[np.ndarray, "height width"]:
        baseline_m, (least_m, most_m) = self._stereo
        true_m = np.where(true_m > 0, true_m, np.float32(2 * most_m))
        nearest_m, furthest_m = cv2.erode(true_m, np.ones((3, 3))), cv2.dilate(true_m, np.ones((3, 3)))
        fine, patches = self._field(rng, 5), self._field(rng, 9)
        # At an edge, matching gives the near side, the far side, or a point that flies between them.
        edges = furthest_m > (1 + STEP_SHARE) * nearest_m
        depth_m = true_m.copy()
        share = np.clip(0.35 + 0.8 * patches[edges] + rng.normal(0, 0.25, edges.sum()), 0, 1)
        depth_m[edges] = nearest_m[edges] + share * (furthest_m[edges] - nearest_m[edges])
        noise = self._standing + np.float32(np.sqrt(1 - STANDING_SHARE)) * fine
        depth_m += np.float32(DISPARITY_NOISE_PX / STEREO_FOCAL_PX / baseline_m) * depth_m * depth_m * noise

        # What the right imager cannot see has no depth: a shadow to the left of each thing.
        columns = np.arange(self._camera.width, dtype=np.float32) - np.float32(self._camera.fx * baseline_m) / true_m
        shadowed = np.minimum.accumulate(columns[:, ::-1], axis=1)[:, ::-1] < columns - 0.5
        lost = shadowed | (patches > HOLE_SIGMAS) | (edges & (fine > 0.6)) | (true_m < least_m) | (true_m > most_m)
        depth_m[lost] = 0
        return depth_m

    def _field(self, rng: Generator, pixels: int) -> Float[np.ndarray, "height width"]:
        """Smooth noise of about unit variance, with bumps that are this wide in an image of 640 pixels."""
        width, height = self._camera.size
        coarse = rng.standard_normal((640 * height // width // pixels + 2, 640 // pixels + 2), np.float32)
        return cv2.resize(coarse * np.float32(1.15), (width, height), interpolation=cv2.INTER_CUBIC)
