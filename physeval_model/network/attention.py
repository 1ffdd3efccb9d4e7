"""Wan's attention, on tokens at any positions."""

import math

import torch
from jaxtyping import Float, Int
from torch import Tensor, nn
from torch.nn import functional

EPS = 1e-6
LONGEST_WAVE = 10000.0


def frequencies(count: int) -> Float[Tensor, " count"]:
    """Radians for each unit of position or of time, falling from 1."""
    return LONGEST_WAVE ** (-torch.arange(count) / count)


class Rotary(nn.Module):
    """A head's channels turn in pairs: a third of them with the row, a third with the column, the rest with time."""

    rates: Tensor

    def __init__(self, head_dim: int) -> None:
        super().__init__()
        third = head_dim // 6
        rates = torch.block_diag(*map(frequencies, (head_dim // 2 - 2 * third, third, third)))
        self.register_buffer("rates", rates, persistent=False)

    def forward(self, positions: Int[Tensor, "token 3"]) -> Float[Tensor, "token 1 pair 2"]:
        """Cosines and sines."""
        # Not a matrix product, which autocast would round to bfloat16.
        angles = (positions[:, :, None] * self.rates).sum(dim=1, keepdim=True)
        return torch.stack([angles.cos(), angles.sin()], dim=-1)


class UnitLength(nn.Module):
    """Wan's RMS norm over the root of the width, which the logits get back. On a CPU it takes half the time."""

    least: Tensor

    def __init__(self, width: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.ones(width))
        self.register_buffer("least", torch.tensor(math.sqrt(width * EPS)), persistent=False)

    def forward(self, x: Float[Tensor, "*n width"]) -> Float[Tensor, "*n width"]:
        x = x.float()
        return x / torch.hypot(torch.linalg.vector_norm(x, dim=-1, keepdim=True), self.least) * self.weight


class Attention(nn.Module):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.to_q, self.to_k, self.to_v = (nn.Linear(width, width) for _ in range(3))
        self.to_out = nn.ModuleDict({"0": nn.Linear(width, width)})
        self.norm_q, self.norm_k = UnitLength(width), UnitLength(width)
        self._logit_scale = width / math.sqrt(width // heads)

    def forward(
        self,
        x: Float[Tensor, "batch token width"],
        keys: Float[Tensor, "batch key width"],
        turns: Float[Tensor, "token 1 pair 2"] | None = None,
        key_bias: Float[Tensor, "1 1 1 key"] | None = None,
    ) -> Float[Tensor, "batch token width"]:
        query = self._by_head(self.norm_q(self.to_q(x)), turns)
        key = self._by_head(self.norm_k(self.to_k(keys)), turns)
        value = self._by_head(self.to_v(keys))
        read = functional.scaled_dot_product_attention(query, key, value, key_bias, scale=self._logit_scale)
        return self.to_out["0"](read.transpose(1, 2).flatten(2))

    def _by_head(self, x: Tensor, turns: Tensor | None = None) -> Float[Tensor, "batch head token channel"]:
        batch, tokens, _ = x.shape
        if turns is not None:
            x = _turned(x.view(batch, tokens, self.heads, -1, 2), turns)
        return x.view(batch, tokens, self.heads, -1).transpose(1, 2)


def _turned(pairs: Float[Tensor, "*n 2"], turns: Float[Tensor, "*n 2"]) -> Float[Tensor, "*n 2"]:
    """A product of complex numbers. It is one operation in eager torch, but the compiler has no code for it."""
    if not torch.compiler.is_compiling():
        return torch.view_as_real(torch.view_as_complex(pairs) * torch.view_as_complex(turns))
    (x, y), (cos, sin) = pairs.unbind(-1), turns.unbind(-1)
    return torch.stack([x * cos - y * sin, x * sin + y * cos], dim=-1)
