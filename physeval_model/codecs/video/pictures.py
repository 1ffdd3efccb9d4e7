"""Views at the size at which a model predicts them."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from jaxtyping import Bool, Float

from physeval_model.geometry.camera import Camera
from physeval_model.geometry.drawing import reciprocal
from physeval_model.robot.robot import Robot
from physeval_model.world import Size, View

DEPTH_DECAY = 1.88
"""Depth is coded as exp(−1.88 × metres), so that near depth gets most of the range."""
LEAST_DEPTH_CODE = 0.004
"""About 3 m. What is further counts as no depth."""
MOST_BEND = 0.03
"""A pixel lies on an outline if nearness bends there by more than this share of itself."""
ALIKE = np.array([0.05, 0.05, 0.05, 0.015], np.float32)
"""Pixels that differ by less show the same."""

Picture = Float[np.ndarray, "height width 4"]
"""Red, green, blue and coded depth, each from 0 to 1."""
Video = list[Float[np.ndarray, "frame height width channel"]]
"""One array for each camera, from 0 to 1."""


@dataclass(frozen=True, eq=False)
class Rig:
    """A robot, with its cameras at the size of their pictures."""

    robot: Robot
    cameras: Mapping[str, Camera]
    supersampling: int
    """Images are drawn this much larger and averaged, where a finger may be thinner than a pixel."""
    sharpened: bool = False
    """Whether a fixed camera shows the start's photograph wherever its picture is still like the start's."""

    @cached_property
    def drawn_cameras(self) -> dict[str, Camera]:
        times = self.supersampling
        return {
            name: self.robot.cameras[name].camera.resized((times * camera.width, times * camera.height))
            for name, camera in self.cameras.items()
        }

    @cached_property
    def openings(self) -> list[int]:
        return [gripper.joint for gripper in self.robot.grippers]


def shrunk(image: np.ndarray, size: Size) -> np.ndarray:
    return cv2.resize(image.astype(np.float32), size, interpolation=cv2.INTER_AREA)


def picture_of(view: View, size: Size) -> Picture:
    # Nearness is what is linear across a flat surface. Holes are left out of its mean.
    nearness = shrunk(reciprocal(view.depth_m), size) / np.maximum(shrunk(view.depth_m > 0, size), 1e-6)
    return np.dstack([shrunk(view.rgb, size) / 255, np.exp(-DEPTH_DECAY / np.maximum(nearness, 1e-6))])


def depth_of(picture: Picture) -> Float[np.ndarray, "height width"]:
    code = picture[..., 3]
    return np.where(code > LEAST_DEPTH_CODE, np.log(np.maximum(code, LEAST_DEPTH_CODE)) / -DEPTH_DECAY, np.float32(0))


def alike(a: Float[np.ndarray, "*n 4"], b: Float[np.ndarray, "*n 4"]) -> Bool[np.ndarray, "*n"]:
    return (np.abs(a - b) < ALIKE).all(axis=-1)


def view_of(picture: Picture, size: Size) -> View:
    """As from a depth sensor, an outline has no depth: its pixels mix a thing with what is behind it."""
    rgb = cv2.convertScaleAbs(cv2.resize(picture[..., :3], size, interpolation=cv2.INTER_LINEAR), alpha=255)
    nearness = reciprocal(depth_of(picture))
    padded = np.pad(nearness, 1, mode="reflect", reflect_type="odd")
    bend = np.maximum(np.abs(np.diff(padded[1:-1], 2, axis=1)), np.abs(np.diff(padded[:, 1:-1], 2, axis=0)))
    blended = cv2.resize(nearness, size, interpolation=cv2.INTER_LINEAR)
    return View(rgb, reciprocal(blended * nearest(bend < MOST_BEND * nearness, size)))


def nearest(image: np.ndarray, size: Size) -> np.ndarray:
    numbers = image.view(np.uint8) if image.dtype == bool else image
    return cv2.resize(numbers, size, interpolation=cv2.INTER_NEAREST_EXACT).view(image.dtype)
