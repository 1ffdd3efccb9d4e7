"""How near imagined frames come to the twin's, beside repeating the start's frames."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from physeval_model.world import Observation, Start

MOMENTS = 5
CHANGED_LEVELS = 12
"""A pixel has changed when any of its channels is this far from the start's."""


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
            squares = [np.square(view.rgb - other[camera].rgb.astype(np.float32)) for other in (dreamt, start.views)]
            changed = squares[1].max(axis=-1) > CHANGED_LEVELS**2
            on_changed = (float(square[changed].mean()) if changed.any() else np.nan for square in squares)
            errors.append(PictureErrors(camera, *(float(square.mean()) for square in squares), *on_changed))
    return errors


def psnr_db(mean_squared_errors: Sequence[float]) -> float | None:
    """Of the pooled error. The mean of each frame's PSNR would be higher: frames where nothing moves would carry it."""
    known = [error for error in mean_squared_errors if not np.isnan(error)]
    return round(float(10 * np.log10(255**2 / max(float(np.mean(known)), 1e-3))), 2) if known else None
