"""Training the `wan-vae` codec, with a cache of the latents that do not depend on the network."""

from collections.abc import Callable, Sequence
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import torch
from pydantic import BaseModel
from torch import Tensor

from physeval_model.codecs.codec import Latent
from physeval_model.codecs.injection import Control
from physeval_model.codecs.video.course import VideoCourse
from physeval_model.codecs.video.film import Film
from physeval_model.codecs.video.stride import Stride
from physeval_model.codecs.wan.controls import VIDEOS
from physeval_model.codecs.wan.mosaic import COARSE_TILE
from physeval_model.digests import digest
from physeval_model.recordings.episode import read_episode
from physeval_model.robot.servo_fit import ServoFit
from physeval_model.tensor_files import read_tensors, write_tensors
from physeval_model.tokens import Tokens
from physeval_model.whole_files import whole_file

if TYPE_CHECKING:
    from physeval_model.codecs.wan.codec import WanCodec

UNTOLD_EVERY = 10
"""One stride in so many is given no instruction, so that the model also serves without one."""


class _Stored(BaseModel):
    format: Literal[1] = 1


class WanCourse(VideoCourse):
    """The latents of true clips, motion and action maps are cached, and contact's against a true reference.

    After a predicted reference, the target is still the true clip's latent, which teaches the network to recover.
    """

    codec: "WanCodec"

    def __init__(self, codec: "WanCodec", episodes: Sequence[Path], cache: Path, servos: Sequence[ServoFit]) -> None:
        super().__init__(codec, episodes, cache, servos)
        self.every = codec.stride
        # Small clips cost little beside reconstructing their start. Large ones are shared out among the GPUs.
        self.excerpts_a_lesson = 24 if codec.config.tile < COARSE_TILE else 1
        self._folder = cache / "latents"
        self._identity = (
            _Stored().format,
            codec.config.model_dump(exclude={"base"}),
            codec.stride,
            codec.channels.latent,
        )
        codec.instructions.keep_in(cache)
        codec.instructions.prepare(told := list({read_episode(path).info.instruction for path in episodes}))
        self._words = max(codec.instructions.batch([instruction]).shape[1] for instruction in told)

    def samples(
        self, excerpts: Sequence[tuple[Film, int]], strides: Sequence[Stride], recorded: bool
    ) -> tuple[Tokens, Latent]:
        codec, clips, controls, told = self.codec, [], [], []
        for (film, moment), stride in zip(excerpts, strides, strict=True):
            own = cache(partial(film.stride, moment, stride.reference if recorded else None))
            stored = partial(self._stored, film, moment)
            clips.append(stored("clip", partial(self._clip, film, moment, own)))
            row: dict[Control, Tensor] = {}
            for name in filter(VIDEOS.__contains__, codec.route.controls):
                if name == "contact" and not recorded:
                    row[name] = codec.controls(stride, [name])[name]
                else:
                    row[name] = stored(name, partial(self._control, own, name))
            controls.append(row)
            untold = (moment // codec.stride + len(film.episode.commands)) % UNTOLD_EVERY == 0
            told.append("" if untold else film.episode.info.instruction)
        truth = torch.stack(clips)
        known = truth[:, :1] if recorded else codec.references(strides)
        tokens = codec.tokens(strides, known, controls, codec.instructions.batch(told, self._words))
        return tokens, codec.target(known, truth[:, 1:])

    def _clip(self, film: Film, moment: int, stride: Callable[[], Stride]) -> Tensor:
        return self.codec.encoded([self.codec.filmed(stride(), film.clip(moment, stride()))])[0]

    def _control(self, stride: Callable[[], Stride], name: Control) -> Tensor:
        return self.codec.controls(stride(), [name])[name]

    def _stored(self, film: Film, moment: int, kind: str, make: Callable[[], Tensor]) -> Tensor:
        """In half precision even when it has just been made, so that a run is the same with a full cache."""
        path = self._folder / digest(self._identity, film.identity)[:24] / f"{moment}-{kind}.safetensors"
        if path.is_file():
            latents = read_tensors(path)[0]["latents"]
        else:
            latents = make().half().cpu()
            with whole_file(path, shared=True) as own:
                write_tensors(own, {"latents": latents}, _Stored())
        return latents.to(self.codec.vae.device, torch.float32)
