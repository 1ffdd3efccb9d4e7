"""How much of the contact heatmaps shows in the frames that a video model predicts.

A leak is a slope: at 0.1, the frames look as if the heatmaps lay over them at 10% opacity. Only hue and saturation
are compared, since the heatmaps' outline also tells where the robot is, and a model may rightly draw that.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, UInt8

from physeval_model.codecs.video.film import Film
from physeval_model.codecs.video.pictures import Video
from physeval_model.evaluation.excerpts import Examined, over_starts, tiles
from physeval_model.evaluation.statistics.figures import Estimate
from physeval_model.imagination.checkpoint import Model

FURTHER_M = 0.02
MAGNIFICATION = 4


@dataclass(frozen=True, eq=False)
class Leak:
    """The intervals are 95% bootstrap intervals over starts."""

    observed: Estimate
    """Of the prediction's error on the heatmaps, beyond what the true and the reference frame explain."""
    caused: Estimate
    """Of the prediction's change on the heatmaps' change, when only the contact input is made 2 cm further."""
    starts: int
    strides: int
    picture: UInt8[np.ndarray, "height width 3"]
    """RGB, of the stride with most contact, which is the same for every model: a row for each camera."""


class Pixels(NamedTuple):
    """One stride's last frame, by camera."""

    reference: Video
    truth: Video
    heatmaps: Video
    prediction: Video
    further_heatmaps: Video
    further_prediction: Video


def measure_leak(model: Model, episodes: Sequence[Path], seed: int = 0) -> Leak:
    """Predicts single strides from true references."""
    examined = Examined(model, seed)
    by_start = [_predicted(examined, excerpts) for excerpts in examined.excerpts(episodes)]
    strides = [stride for of_start in by_start for stride in of_start]
    observed, caused = zip(*(_moments(of_start) for of_start in by_start), strict=True)
    reddest = max(strides, key=lambda stride: sum((maps[..., ::3] > 0.6).sum() for maps in stride.heatmaps))
    slopes = (over_starts(np.array(moments), _slope) for moments in (observed, caused))
    return Leak(next(slopes), next(slopes), len(by_start), len(strides), _picture(reddest))


def _predicted(examined: Examined, excerpts: list[tuple[Film, int]]) -> list[Pixels]:
    strides = [film.stride(moment) for film, moment in excerpts]
    further = [stride.with_contact_further(FURTHER_M) for stride in strides]
    columns = (
        [[picture[None] for picture in stride.reference.pictures] for stride in strides],
        [film.clip(moment, stride)[0] for (film, moment), stride in zip(excerpts, strides, strict=True)],
        [stride.contact() for stride in strides],
        examined.predicted(strides),
        [stride.contact() for stride in further],
        examined.predicted(further),
    )
    return [Pixels(*([clip[-1] for clip in video] for video in row)) for row in zip(*columns, strict=True)]


def _moments(strides: list[Pixels]) -> tuple[Float[np.ndarray, "n n"], Float[np.ndarray, "m m"]]:
    """For each regression, the sums of products of its columns: the heatmaps, any others, and last the response."""
    reference, truth, heatmaps, prediction, further_heatmaps, further_prediction = (
        np.concatenate([image.reshape(-1, image.shape[-1]) for video in column for image in video])
        for column in zip(*strides, strict=True)
    )

    def both(maps: np.ndarray) -> np.ndarray:
        # They hardly overlap: one is drawn on the robot, and the other on the scene.
        return _chroma(maps[:, :3] + maps[:, 3:])

    tints = np.tile(np.eye(3), (len(truth), 1))
    observed = np.column_stack([both(heatmaps), _chroma(truth), _chroma(reference), tints, _chroma(prediction - truth)])
    caused = np.column_stack([both(further_heatmaps - heatmaps), _chroma(further_prediction - prediction)])
    return observed.T @ observed, caused.T @ caused


def _chroma(pixels: Float[np.ndarray, "pixel channel"]) -> Float[np.ndarray, " 3*pixel"]:
    return (pixels[:, :3] - pixels[:, :3].mean(axis=1, keepdims=True)).astype(float).ravel()


def _slope(moments: Float[np.ndarray, "batch n n"]) -> Float[np.ndarray, " batch"]:
    return (np.linalg.pinv(moments[:, :-1, :-1]) @ moments[:, :-1, -1:])[:, 0, 0]


def _picture(stride: Pixels) -> UInt8[np.ndarray, "height width 3"]:
    rows = []
    for _, truth, heatmaps, prediction, _, further in zip(*stride, strict=True):
        images = {
            "truth": truth,
            "contact heatmaps": np.maximum(heatmaps[..., :3], heatmaps[..., 3:]),
            "prediction": prediction,
            f"error x{MAGNIFICATION}": 0.5 + MAGNIFICATION * (prediction - truth),
            f"effect of 2 cm nearer x{MAGNIFICATION}": 0.5 + MAGNIFICATION * (prediction - further),
        }
        rows.append(tiles(images))
    return np.vstack(rows)
