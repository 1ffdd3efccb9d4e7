"""Running a stock Wan block on any set of tokens, with or without text."""

import warnings

import torch
from diffusers.models.transformers.transformer_wan import WanRotaryPosEmbed, WanTransformerBlock
from jaxtyping import Float, Int
from torch import Tensor

# Under mixed precision the stock blocks' norms have float32 weights and bfloat16 inputs, which is as it should be.
warnings.filterwarnings("ignore", "Mismatch dtype between input and weight")


def rotary(rope: WanRotaryPosEmbed, positions: Int[Tensor, "token 3"]) -> tuple[Tensor, Tensor]:
    """The stock embedding's cosines and sines, at these positions rather than on a full grid."""
    widths = [rope.t_dim, rope.h_dim, rope.w_dim]
    rows = torch.cat([positions[:, axis, None].expand(-1, width) for axis, width in enumerate(widths)], dim=1)
    cos, sin = (rope.get_buffer(name).gather(0, rows).float()[None, :, None] for name in ("freqs_cos", "freqs_sin"))
    return cos, sin


def run_block(
    block: WanTransformerBlock,
    x: Float[Tensor, "batch token width"],
    modulation: Float[Tensor, "batch token_or_1 6 width"],
    rotation: tuple[Tensor, Tensor],
    keys: Float[Tensor, "batch frame key width"] | None,
    key_bias: Float[Tensor, "1 1 1 key"] | None = None,
) -> Float[Tensor, "batch token width"]:
    """The block's own forward pass, except that each frame has keys of its own, or there is no cross-attention."""
    shift, scale, gate, ffn_shift, ffn_scale, ffn_gate = (block.scale_shift_table + modulation).unbind(dim=2)
    x = torch.addcmul(x, block.attn1(torch.addcmul(shift, block.norm1(x), 1 + scale), None, None, rotation), gate)
    if keys is not None:
        by_frame = block.norm2(x).reshape(len(x) * keys.shape[1], -1, x.shape[-1])
        x = x + block.attn2(by_frame, keys.flatten(0, 1), key_bias, None).reshape(x.shape)
    return torch.addcmul(x, block.ffn(torch.addcmul(ffn_shift, block.norm3(x), 1 + ffn_scale)), ffn_gate)
