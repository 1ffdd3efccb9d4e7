"""The weights of diffusers' `WanTransformer3DModel`, under its names, so that each loads the other's.

They are not that class because importing it takes as long as all the rest of the node's start.
"""

import math
from collections import OrderedDict
from typing import Any, TypeAlias

import torch
from jaxtyping import Float
from torch import Tensor, nn
from torch.nn import functional

from physeval_model.network.attention import Rotary, frequencies
from physeval_model.network.blocks import Block

TIMESTEPS = 1000

Time: TypeAlias = tuple[Float[Tensor, "batch 1 width"], Float[Tensor, "batch 1 6 width"]]
"""A noise level as it modulates the output, and as it modulates each block."""


class Conditions(nn.Module):
    """The embeddings of the noise level and of the text."""

    rates: Tensor
    neutral: Tensor

    def __init__(self, width: int, freq_dim: int, text_dim: int) -> None:
        super().__init__()
        self.register_buffer("rates", frequencies(freq_dim // 2), persistent=False)
        # Wan multiplies by 1 + scale. The 1 is added here, once for all blocks.
        self.register_buffer("neutral", torch.tensor([[0.0], [1], [0], [0], [1], [0]]), persistent=False)
        self.time_embedder = _two_layers(freq_dim, width, nn.SiLU())
        self.time_proj = nn.Linear(width, 6 * width)
        self.text_embedder = _two_layers(text_dim, width, nn.GELU("tanh"))
        self._odd = freq_dim % 2

    def forward(self, noise_level: Float[Tensor, "batch 1"]) -> Time:
        angles = TIMESTEPS * noise_level[..., None] * self.rates
        waves = torch.cat([angles.cos(), angles.sin()], dim=-1)
        time = self.time_embedder(functional.pad(waves, (0, 1)) if self._odd else waves)
        return time, self.time_proj(functional.silu(time)).unflatten(-1, (6, -1)) + self.neutral


class Trunk(nn.Module):
    def __init__(self, **config: Any) -> None:
        """It takes the stock class's arguments, and `WanTransformer3DModel.from_config(trunk.config)` makes that."""
        super().__init__()
        self.config, patch, heads = config, config["patch_size"], config["num_attention_heads"]
        width = heads * config["attention_head_dim"]
        self.rope = Rotary(config["attention_head_dim"])
        self.patch_embedding = nn.Conv3d(config["in_channels"], width, patch, patch)
        self.condition_embedder = Conditions(width, config["freq_dim"], config["text_dim"])
        self.blocks = nn.ModuleList(Block(width, config["ffn_dim"], heads) for _ in range(config["num_layers"]))
        self.proj_out = nn.Linear(width, config["out_channels"] * math.prod(patch))
        self.scale_shift_table = nn.Parameter(torch.randn(1, 2, width) / width**0.5)


def _two_layers(inputs: int, width: int, activation: nn.Module) -> nn.Sequential:
    first, second = nn.Linear(inputs, width), nn.Linear(width, width)
    return nn.Sequential(OrderedDict(linear_1=first, activation=activation, linear_2=second))
