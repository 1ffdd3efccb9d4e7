"""How near imagined frames come to the twin's or a recording's, beside repeating the start's frames."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
from jaxtyping import UInt8

from physeval_model.world import Observation, Start

MOMENTS = 5
CHANGED_LEVELS = 12
"""A pixel has changed when any of its channels is this far from the start's."""
SSIM_WINDOW, SSIM_SIGMA = 11, 1.5
SSIM_FLOORS = (0.01 * 255) ** 2, (0.03 * 255) ** 2

Image = UInt8[np.ndarray, "height width 3"]


class PictureErrors(NamedTuple):
    """Mean squared errors of one camera's frame. Those on changed pixels are NaN if none has changed."""

    camera: str
    imagined: float
    repeated: float
    imagined_changed: float
    repeated_changed: float


def compare_pictures(start: Start, real: Sequence[Observation], imagined: Sequence[Observation]) -> list[PictureErrors]:
    """At evenly spaced moments, ending with the last."""
    errors = []
    for step in np.linspace(0, len(real) - 1, MOMENTS + 1).round().astype(int)[1:]:
        dreamt = imagined[step].views()
        for camera, view in real[step].views().items():
            errors.append(picture_errors(camera, view.rgb, dreamt[camera].rgb, start.views[camera].rgb))
    return errors


def picture_errors(camera: str, real: Image, imagined: Image, first: Image) -> PictureErrors:
    squares = [np.square(real - other.astype(np.float32)) for other in (imagined, first)]
    changed = squares[1].max(axis=-1) > CHANGED_LEVELS**2
    on_changed = (float(square[changed].mean()) if changed.any() else np.nan for square in squares)
    return PictureErrors(camera, *(float(square.mean()) for square in squares), *on_changed)


def ssim(first: Image, second: Image) -> float:
    """The mean structural similarity of their brightness, with the window and constants of Wang and others, 2004."""

    def mean(image: np.ndarray) -> np.ndarray:
        rim = SSIM_WINDOW // 2
        return cv2.GaussianBlur(image, (SSIM_WINDOW, SSIM_WINDOW), SSIM_SIGMA)[rim:-rim, rim:-rim]

    a, b = (cv2.cvtColor(image, cv2.COLOR_RGB2GRAY).astype(np.float32) for image in (first, second))
    mean_a, mean_b = mean(a), mean(b)
    product, squares = mean_a * mean_b, mean_a**2 + mean_b**2
    brightness = (2 * product + SSIM_FLOORS[0]) / (squares + SSIM_FLOORS[0])
    structure = (2 * (mean(a * b) - product) + SSIM_FLOORS[1]) / (mean(a * a + b * b) - squares + SSIM_FLOORS[1])
    return float(np.mean(brightness * structure))


def psnrs_db(pictures: Sequence[PictureErrors]) -> dict[str, float | None]:
    return {name: psnr_db([getattr(errors, name) for errors in pictures]) for name in PictureErrors._fields[1:]}


def psnr_db(mean_squared_errors: Sequence[float]) -> float | None:
    """Of the pooled error. The mean of each frame's PSNR would be higher: frames where nothing moves would carry it."""
    known = [error for error in mean_squared_errors if not np.isnan(error)]
    return round(float(10 * np.log10(255**2 / max(float(np.mean(known)), 1e-3))), 2) if known else None
