"""What one chunk asks of the VAE and the network, and models with random weights to ask it of."""

import math
from collections.abc import Mapping
from typing import NamedTuple, cast

import numpy as np
import torch
from torch import Tensor

from physeval_model.codecs.video.stride import Stride
from physeval_model.codecs.wan.codec import WanCodec
from physeval_model.evaluation.bench_wan.stopwatch import Stopwatch
from physeval_model.imagination.checkpoint import Card, Model, assembled, empty_network
from physeval_model.imagination.config import ModelConfig
from physeval_model.robot.robot import Robot
from physeval_model.scene.scene import reconstruct
from physeval_model.tokens import Tokens
from physeval_model.world import Start


class Work(NamedTuple):
    videos: list[Tensor]
    """The batches that are encoded."""
    tokens: Tokens
    latents: Tensor
    """The clip that is decoded."""

    @staticmethod
    def of(config: ModelConfig, robot: Robot, start: Start) -> "Work":
        """The shapes that the codec itself gives, on the meta device."""
        codec = _random_codec(config, torch.device("meta"))
        reference, encoding = codec.first_reference(reconstruct(robot, start), ""), Stopwatch(codec.vae, "encode")
        tokens = codec.encode([Stride(reference, np.tile(reference.joints, (codec.stride, 1)), codec.frames)])
        vae, (height, width) = codec.config.vae, max(videos.shape[2:4] for videos in encoding.inputs)
        shape = 1, 1 + codec.frames // vae.frames, height // vae.pixels, width // vae.pixels, vae.z_dim
        return Work(encoding.inputs, tokens, torch.empty(shape, device="meta"))

    def on(self, device: torch.device) -> "Work":
        """Random numbers in these shapes."""

        def filled(like: Tensor) -> Tensor:
            return torch.randn(like.shape, device=device).clamp(-1, 1).to(like.dtype)

        tokens = Tokens._make(map(filled, self.tokens))
        return Work(
            list(map(filled, self.videos)), tokens._replace(positions=tokens.positions.abs()), filled(self.latents)
        )


def random_model(config: ModelConfig, device: torch.device) -> Model:
    codec = _random_codec(config, device)
    network = empty_network(config, codec)
    model = assembled(Card(config=config), random_weights(network, network.dtypes(), device), codec)
    model.network.eval().requires_grad_(False)
    return model


def random_weights(
    module: torch.nn.Module, dtypes: Mapping[str, torch.dtype], device: torch.device
) -> dict[str, Tensor]:
    """None is zero, since a GPU multiplies zeros faster. They are of a size that keeps the activations finite."""
    return {
        name: torch.randn(weight.shape, dtype=dtypes[name], device=device) / math.sqrt(weight.numel() / len(weight))
        for name, weight in module.state_dict().items()
    }


def _random_codec(config: ModelConfig, device: torch.device) -> WanCodec:
    codec = cast(WanCodec, config.build_codec())
    # The VAE is built when it is first used.
    with device:
        codec.vae.stock.eval()
    return codec
