"""Training-time rollout on video."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from physeval_model.codecs.codec import Course, Latent, Rehearse
from physeval_model.codecs.video.codec import VideoCodec
from physeval_model.codecs.video.film import Film, Films
from physeval_model.codecs.video.stride import Stride
from physeval_model.robot.servo_fit import ServoFit
from physeval_model.tokens import Tokens


class VideoCourse(Course):
    excerpts_a_lesson = 12
    """They share one start."""
    every = 1
    """An excerpt begins at a multiple of this many steps."""

    def __init__(self, codec: VideoCodec, episodes: Sequence[Path], cache: Path, servos: Sequence[ServoFit]) -> None:
        self.codec, self.films = codec, Films(codec, episodes, cache, servos)

    def lessons(self, rng: np.random.Generator, count: int, chunks: int) -> list[Callable[[Rehearse], None]]:
        return [
            partial(self._rehearse, rng.spawn(1)[0], min(self.excerpts_a_lesson, count - done), chunks)
            for done in range(0, count, self.excerpts_a_lesson)
        ]

    def samples(
        self, excerpts: Sequence[tuple[Film, int]], strides: Sequence[Stride], recorded: bool
    ) -> tuple[Tokens, Latent]:
        """Tokens and their true latent. `recorded` says that the references are the recordings' own."""
        clips = [film.clip(moment, stride) for (film, moment), stride in zip(excerpts, strides, strict=True)]
        return self.codec.encode(strides), self.codec.latent(strides, clips)

    def _rehearse(self, rng: np.random.Generator, count: int, chunks: int, rehearse: Rehearse) -> None:
        codec, start = self.codec, int(rng.integers(len(self.films.starts)))
        if not (excerpts := self.films.excerpts(rng, start, count, chunks * codec.stride, self.every)):
            return
        strides = [film.stride(moment) for film, moment in excerpts]
        for chunk in range(chunks):
            tokens, truth = self.samples(excerpts, strides, recorded=chunk == 0)
            latent = rehearse(tokens, truth)
            if chunk + 1 < chunks:
                excerpts = [(film, moment + codec.stride) for film, moment in excerpts]
                together = zip(excerpts, strides, codec.decode(strides, tokens, latent), strict=True)
                strides = [film.stride(moment, stride.conclude(*clip)[1]) for (film, moment), stride, clip in together]
