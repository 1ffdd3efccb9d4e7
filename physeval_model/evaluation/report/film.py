"""An episode's video: each camera's view, with its motion and contact images beneath."""

from collections.abc import Mapping, Sequence
from itertools import groupby
from pathlib import Path

import numpy as np
from jaxtyping import UInt8

from physeval_model.controls.sheet import sheet
from physeval_model.errors import InputError
from physeval_model.recordings.video import Video
from physeval_model.whole_files import whole_file
from physeval_model.world import Controls, Observation, Size, View

TILE_WIDTH = 384
"""The least at which the names of the control images fit."""
RATE_HZ = 10


def write_film(path: Path, observations: Sequence[Observation], period_s: float) -> None:
    """At the episode's own speed, from the first observation to the last. The file appears only once it is whole."""
    if not observations:
        raise InputError(f"Cannot write {path}: the episode has no observations.")
    every = max(1, round(1 / (RATE_HZ * period_s)))
    shown = [*observations[:-1:every], observations[-1]]
    shapes = {name: view.rgb.shape for name, view in shown[-1].views().items()}
    sizes = {name: (TILE_WIDTH, round(TILE_WIDTH * height / width)) for name, (height, width, _) in shapes.items()}
    with whole_file(path) as partial, Video(partial, 1 / (every * period_s), quick=True) as video:
        # A world in which nothing moves repeats its observation.
        for _, (observation, *repeats) in groupby(shown, id):
            picture = _picture(observation, sizes)
            for _ in range(1 + len(repeats)):
                video.add(picture)


def _picture(observation: Observation, sizes: Mapping[str, Size]) -> UInt8[np.ndarray, "height width 3"]:
    views: dict[str, View] = {}
    controls: dict[str, Controls] = {}
    for name, (width, height) in sizes.items():
        views |= observation.views([name], (width, height))
        controls |= observation.controls([name], (width // 3, height // 3))
    return sheet(views, controls, TILE_WIDTH)
