"""A Wan block, run on any set of tokens, with or without text."""

import torch
from jaxtyping import Float
from torch import Tensor, nn
from torch.nn import functional

from physeval_model.network.attention import EPS, Attention


class FeedForward(nn.Module):
    def __init__(self, width: int, inner: int) -> None:
        super().__init__()
        self.net = nn.ModuleDict({"0": nn.ModuleDict({"proj": nn.Linear(width, inner)}), "2": nn.Linear(inner, width)})

    def forward(self, x: Float[Tensor, "*n width"]) -> Float[Tensor, "*n width"]:
        return self.net["2"](functional.gelu(self.net["0"].proj(x), approximate="tanh"))  # type: ignore[operator]


class Block(nn.Module):
    """The weights of diffusers' `WanTransformerBlock`, under its names. `run_block` is the forward pass."""

    def __init__(self, width: int, ffn_dim: int, heads: int) -> None:
        super().__init__()
        self.attn1, self.attn2 = Attention(width, heads), Attention(width, heads)
        self.norm2 = nn.LayerNorm(width, EPS)
        self.ffn = FeedForward(width, ffn_dim)
        self.scale_shift_table = nn.Parameter(torch.randn(1, 6, width) / width**0.5)


def modulated(x: Float[Tensor, "*n width"], shift: Tensor, scale: Tensor) -> Float[Tensor, "*n width"]:
    return torch.addcmul(shift, torch.layer_norm(x, x.shape[-1:], eps=EPS), scale)


def run_block(
    block: Block,
    x: Float[Tensor, "batch token width"],
    modulation: Float[Tensor, "batch token_or_1 6 width"],
    turns: Float[Tensor, "token 1 pair 2"],
    keys: Float[Tensor, "batch frame key width"] | None,
    key_bias: Float[Tensor, "1 1 1 key"] | None = None,
) -> Float[Tensor, "batch token width"]:
    """As the stock block, except that each frame has keys of its own, or there is no cross-attention."""
    shift, scale, gate, ffn_shift, ffn_scale, ffn_gate = (block.scale_shift_table + modulation).unbind(dim=2)
    normed = modulated(x, shift, scale)
    x = torch.addcmul(x, block.attn1(normed, normed, turns), gate)
    if keys is not None:
        # Sharding hands over the norm's weights in bfloat16.
        normed = torch.layer_norm(x, x.shape[-1:], block.norm2.weight.float(), block.norm2.bias.float(), EPS)
        by_frame = normed.reshape(len(x) * keys.shape[1], -1, x.shape[-1])
        x = x + block.attn2(by_frame, keys.flatten(0, 1), None, key_bias).reshape(x.shape)
    return torch.addcmul(x, block.ffn(modulated(x, ffn_shift, ffn_scale)), ffn_gate)
