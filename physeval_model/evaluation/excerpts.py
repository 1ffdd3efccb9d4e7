"""What the measurements of a video model share: single strides from true references, and intervals over starts."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import cv2
import numpy as np
import torch
from jaxtyping import Float, UInt8

from physeval_model.codecs.video.codec import VideoCodec
from physeval_model.codecs.video.film import Film, Films
from physeval_model.codecs.video.pictures import Video
from physeval_model.codecs.video.stride import Stride
from physeval_model.controls.sheet import labelled
from physeval_model.errors import InputError
from physeval_model.evaluation.statistics.figures import Estimate
from physeval_model.evaluation.statistics.intervals import ALPHA, RESAMPLES
from physeval_model.imagination.checkpoint import Model
from physeval_model.imagination.serving import Server

MOST_STARTS, STRIDES_A_START = 24, 16
TILE_WIDTH = 256


class Examined:
    """A video model, ready to predict. The same seed gives every model of one stride the same excerpts."""

    def __init__(self, model: Model, seed: int, sampling_steps: int | None = None) -> None:
        if not isinstance(model.codec, VideoCodec):
            raise InputError(f"The {model.card.config.codec} codec predicts no pixels; pixels and wan-vae do.")
        self.codec, self._seed, self.server = model.codec, seed, Server(model, steps=sampling_steps)

    def excerpts(self, episodes: Sequence[Path]) -> Iterator[list[tuple[Film, int]]]:
        """Start by start."""
        films, rng, used = Films(self.codec, episodes), np.random.default_rng(self._seed), 0
        for start in rng.permutation(len(films.starts))[:MOST_STARTS].tolist():
            if some := films.excerpts(rng, start, STRIDES_A_START, self.codec.stride):
                used += 1
                yield some
        if used < 2:
            raise InputError(f"An interval needs episodes of 2 starts or more, and these have {used} that can be used.")

    def predicted(self, strides: Sequence[Stride]) -> list[Video]:
        """Each call has the same noise."""
        tokens = self.codec.encode(strides)
        noise = torch.randn(tokens.latent_shape, generator=torch.Generator().manual_seed(self._seed))
        passes = torch.arange(len(noise)).split(1 if self.server.large else len(noise))
        latent = torch.cat([self.server.sample(tokens.rows(rows), noise[rows]) for rows in passes])
        return [video for video, _ in self.codec.decode(strides, tokens, latent)]


def over_starts(sums: Float[np.ndarray, "start *n"], figure: Callable[[np.ndarray], np.ndarray]) -> Estimate:
    """A figure of the sums over all starts, with its bootstrap interval. `figure` takes a batch of such totals."""
    counts = np.random.default_rng(0).multinomial(len(sums), np.full(len(sums), 1 / len(sums)), RESAMPLES)
    value, *resampled = figure(np.tensordot(np.vstack([np.ones(len(sums)), counts]), sums, 1))
    low, high = np.quantile(resampled, [ALPHA / 2, 1 - ALPHA / 2])
    return Estimate(value=value, low=min(low, value), high=max(high, value))


def tiles(images: dict[str, Float[np.ndarray, "height width channel"]]) -> UInt8[np.ndarray, "height width 3"]:
    """One camera's images, from 0 to 1, in a row with their labels."""
    height, width, _ = next(iter(images.values())).shape
    eight_bit = {label: cv2.convertScaleAbs(image[..., :3].clip(0, 1), alpha=255) for label, image in images.items()}
    size = TILE_WIDTH, round(TILE_WIDTH * height / width)
    return np.hstack([labelled(image, *size, label, 0.45) for label, image in eight_bit.items()])
