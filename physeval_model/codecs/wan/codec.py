"""The `wan-vae` codec's tokens: a stock Wan DiT's, on a clip whose first frame is the reference and is known."""

import contextlib
import threading
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cached_property
from pathlib import Path

import numpy as np
import torch
from jaxtyping import Float
from torch import Tensor

from physeval_model.codecs.codec import Course, Latent, Rollout
from physeval_model.codecs.injection import Control, Route
from physeval_model.codecs.vae import Vae
from physeval_model.codecs.video.codec import Clip, VideoCodec
from physeval_model.codecs.video.pictures import Rig
from physeval_model.codecs.video.stride import Stride
from physeval_model.codecs.wan.config import WanConfig
from physeval_model.codecs.wan.controls import VIDEOS, control_videos
from physeval_model.codecs.wan.course import WanCourse
from physeval_model.codecs.wan.instructions import Instructions
from physeval_model.codecs.wan.mosaic import Frames, Mosaic, letterboxed
from physeval_model.codecs.wan.vae_files import VaeCard, read_vae, save_vae
from physeval_model.controls.pose_keys import POSE_CHANNELS
from physeval_model.errors import InputError
from physeval_model.robot.robot import Robot
from physeval_model.robot.servo_fit import ServoFit
from physeval_model.tokens import Tokens
from physeval_model.world import Start

PIXELS_A_PASS = 2**20
"""Videos go through the VAE together only up to this size. One of the paper's is larger."""

Patches = Float[Tensor, "*batch frame row column channel"]
"""Latents, a token's to each place."""


class WanCodec(VideoCodec):
    def __init__(self, stride: int, config: WanConfig, patch: int, route: Route, instructions: Instructions) -> None:
        """`patch` latents along each side make a token."""
        self.stride, self.frames, self.config, self.route = stride, stride, config, route
        self.instructions, self._patch, self._lock = instructions, patch, threading.Lock()
        width = patch**2 * config.vae.z_dim
        widths: dict[Control, int] = {name: count * width for name, count in VIDEOS.items()}
        self.channels = route.channels(width, 0, {**widths, "poses": POSE_CHANNELS})

    @cached_property
    def vae(self) -> Vae:
        """Random, unless a base's or a checkpoint's has been put here."""
        if self.config.vae_sha256:
            raise InputError("This model's VAE has not been read. Open it with `load_model` or `pretrained`.")
        return Vae(VaeCard.unscaled(self.config.vae).stock().eval().requires_grad_(False))

    def to(self, device: torch.device, fast: bool = False) -> None:
        self.vae.to(device, fast)

    def save(self, folder: Path) -> None:
        save_vae(self.vae, self.config.vae_sha256, folder)
        self.instructions.save(folder)

    def restore(self, folder: Path) -> None:
        self.vae = read_vae(self.config.vae_sha256, folder)
        self.instructions.keep_in(folder)

    def rig(self, robot: Robot) -> Rig:
        return letterboxed(robot, self.config.tile)

    def begin(self, robot: Robot, starts: Sequence[Start]) -> Rollout:
        rollout = super().begin(robot, starts)
        self.instructions.prepare([start.instruction for start in starts])
        return rollout

    def study(self, episodes: Sequence[Path], cache: Path, servos: Sequence[ServoFit] = ()) -> Course:
        if not self.config.vae_sha256:
            raise InputError(
                "The wan-vae codec trains on a trained VAE. Give --base: a diffusers-format Wan 2.2 model, "
                "or a folder that `physeval train-vae` has written."
            )
        return WanCourse(self, episodes, cache, servos)

    def encode(self, strides: Sequence[Stride]) -> Tokens:
        self.instructions.prepare(told := [stride.reference.origin.instruction for stride in strides])
        controls = [self.controls(stride, self.route.controls) for stride in strides]
        return self.tokens(strides, self.references(strides), controls, self.instructions.batch(told))

    def latent(self, strides: Sequence[Stride], clips: Sequence[Clip]) -> Latent:
        latents = self.encoded(list(map(self.filmed, strides, clips)))
        return self.target(latents[:, :1], latents[:, 1:])

    def target(self, known: Patches, following: Patches) -> Latent:
        return self._later(known, following).flatten(1, 3)

    def decode(self, strides: Sequence[Stride], tokens: Tokens, latent: Latent) -> list[Clip]:
        rows, patch = 2 * self.config.tile // (self.config.vae.pixels * self._patch), self._patch
        known, latent = (part.to(self.vae.device, torch.float32) for part in (tokens.known, latent))
        if unit := self.config.change_unit:
            latent = known.repeat(1, self.stride // self.config.vae.frames, 1) + unit * latent
        joined = torch.cat([known, latent], dim=1)
        cut = joined.unflatten(1, (-1, rows, tokens.known.shape[1] // rows)).unflatten(-1, (patch, patch, -1))
        latents = cut.transpose(3, 4).flatten(4, 5).flatten(2, 3)
        pixels = latents[0, ..., 0].numel() * self.config.vae.pixels**2 * self.config.vae.frames
        videos = self._through(self.vae.decode, latents, pixels)
        return [self.mosaic(stride).clip(video[1:]) for stride, video in zip(strides, videos, strict=True)]

    def filmed(self, stride: Stride, clip: Clip | None = None) -> Frames:
        """The mosaic of the reference, and of the clip that follows it."""
        reference = stride.reference
        now = [picture[None] for picture in reference.pictures], reference.hindrance[None]
        return torch.cat([self.mosaic(stride).frames(part) for part in ([now, clip] if clip else [now])])

    def references(self, strides: Sequence[Stride]) -> Patches:
        """Encoded as pictures: a clip's last latent stands for several frames, and cannot begin the next clip."""
        return self.encoded([self.filmed(stride) for stride in strides])

    def controls(self, stride: Stride, wanted: Collection[Control]) -> dict[Control, Patches]:
        """For one row of the mosaic. They hold for the other too."""
        with self._turn():
            videos = control_videos(stride, wanted, self.mosaic(stride), self.vae.device)
        return {name: torch.cat(self.encoded(some).unbind(), dim=-1) for name, some in videos.items()}

    def tokens(
        self, strides: Sequence[Stride], known: Patches, controls: Sequence[Mapping[Control, Patches]], text: Tensor
    ) -> Tokens:
        batched: dict[Control, Tensor] = {}
        for name in controls[0]:
            first, following = torch.stack([row[name] for row in controls]).repeat(1, 1, 2, 1, 1).tensor_split([1], 1)
            batched[name] = torch.cat([first, self._later(first, following)], dim=1).flatten(1, 3)
        if "poses" in self.route.controls:
            batched["poses"] = torch.as_tensor(np.stack([self._poses(s) for s in strides]), device=known.device)
        shape = 1 + self.stride // self.config.vae.frames, *known.shape[2:4]
        positions = torch.as_tensor(np.indices(shape).reshape(3, -1).T.copy(), device=known.device)
        nothing = known.new_empty(len(strides), len(positions), 0)
        return self.route.tokens(nothing, batched, known.flatten(1, 3), positions, text.to(known.device))

    def _later(self, first: Patches, following: Patches) -> Patches:
        return (following - first) / self.config.change_unit if self.config.change_unit else following

    def _poses(self, stride: Stride) -> Float[np.ndarray, "frame key channel"]:
        """A latent's keys are those of the frames that it stands for."""
        folded, keys = self.config.vae.frames, stride.from_reference().poses()
        return np.concatenate([keys[:1].repeat(folded - 1, axis=0), keys]).reshape(
            -1, folded * keys.shape[1], keys.shape[2]
        )

    def mosaic(self, stride: Stride) -> Mosaic:
        return Mosaic(stride.rig, self.config, self.vae.device)

    def encoded(self, videos: Sequence[Frames]) -> Patches:
        latents = self._through(self.vae.encode, torch.stack(list(videos)), videos[0][..., 0].numel())
        cut = latents.unflatten(3, (-1, self._patch)).unflatten(2, (-1, self._patch))
        return cut.transpose(3, 4).flatten(4)

    def _turn(self) -> contextlib.AbstractContextManager:
        """Lessons run on threads, and a GPU has no room to draw or to run the VAE in all of them."""
        return self._lock if self.vae.device.type == "cuda" else contextlib.nullcontext()

    def _through(self, half: Callable[[Tensor], Tensor], videos: Tensor, pixels: int) -> Tensor:
        with self._turn():
            return torch.cat([half(some) for some in videos.split(max(1, PIXELS_A_PASS // pixels))])
