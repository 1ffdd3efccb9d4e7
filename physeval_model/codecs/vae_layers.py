"""Running a stock Wan 2.2 VAE on a whole clip at once, channels last.

diffusers goes through a clip in pieces, copying a cache into every convolution. The sums here are the same, less
those over zeros and over repeated pixels. Gradients pass.
"""

from collections.abc import Callable
from typing import Any, TypeAlias

import torch
from diffusers.models.autoencoders.autoencoder_kl_wan import patchify, unpatchify
from jaxtyping import Float
from torch import Tensor, nn
from torch.nn import functional

Features: TypeAlias = Float[Tensor, "batch frame height width channel"]


def moments(vae: Any, videos: Features) -> Features:
    """The latents' means, then the logarithms of their variances."""
    encoder = vae.encoder
    x = _causal(encoder.conv_in, _channels_first(patchify, videos, vae.config.patch_size or 1))
    for block in encoder.down_blocks:
        shortcut = _channels_first(block.avg_shortcut, x)
        for residual in block.resnets:
            x = _residual(residual, x)
        x = shortcut + (_shrunk(block.downsampler, x) if block.downsampler else x)
    return _causal(vae.quant_conv, _activated(encoder.norm_out, encoder.conv_out, _middle(encoder.mid_block, x)))


def pictures(vae: Any, latents: Features) -> Features:
    """From about −1 to 1."""
    decoder = vae.decoder
    x = _middle(decoder.mid_block, _causal(decoder.conv_in, _causal(vae.post_quant_conv, latents)))
    for block in decoder.up_blocks:
        before = x
        for residual in block.resnets:
            x = _residual(residual, x)
        if block.upsampler:
            x = _enlarged(block.upsampler, x) + _channels_first(block.avg_shortcut, before, True)
    x = _activated(decoder.norm_out, decoder.conv_out, x)
    return _channels_first(unpatchify, x, vae.config.patch_size or 1)


def _channels_first(layer: Callable[..., Tensor], x: Tensor, *arguments: Any) -> Tensor:
    return layer(x.movedim(-1, 1), *arguments).movedim(1, -1).contiguous()


def _causal(convolution: nn.Conv3d, x: Features) -> Features:
    """The first frames have no past, so they meet only the end of the kernel."""
    weight, frames = convolution.weight, x.shape[1]
    taps, padding = weight.shape[2], (0, weight.shape[3] // 2, weight.shape[4] // 2)
    parts = [(x[:, :count], weight[:, :, -count:]) for count in range(1, min(taps, frames + 1))]
    parts += [(x, weight)] if frames >= taps else []
    results = [_channels_first(functional.conv3d, *part, convolution.bias, 1, padding) for part in parts]
    return torch.cat(results, dim=1) if len(results) > 1 else results[0]


def _activated(norm: Any, convolution: nn.Conv3d, x: Features) -> Features:
    scale = torch.linalg.vector_norm(x, dim=-1, keepdim=True, dtype=torch.float32).clamp(min=1e-12) / norm.scale
    return _causal(convolution, functional.silu(x / scale * norm.gamma.flatten()).to(x.dtype))


def _residual(block: Any, x: Features) -> Features:
    shortcut = x if block.in_dim == block.out_dim else _causal(block.conv_shortcut, x)
    return shortcut + _activated(block.norm2, block.conv2, _activated(block.norm1, block.conv1, x))


def _middle(block: Any, x: Features) -> Features:
    return _residual(block.resnets[1], _channels_first(block.attentions[0], _residual(block.resnets[0], x)))


def _shrunk(block: Any, x: Features) -> Features:
    x = _channels_first(block.resample, x.flatten(0, 1)).unflatten(0, x.shape[:2])
    if block.mode == "downsample2d" or x.shape[1] == 1:
        return x
    return torch.cat([x[:, :1], _channels_first(block.time_conv, x)], dim=1)


def _enlarged(block: Any, x: Features) -> Features:
    if block.mode == "upsample3d" and x.shape[1] > 1:
        pairs = _causal(block.time_conv, x[:, 1:]).unflatten(-1, (2, -1))
        x = torch.cat([x[:, :1], pairs.movedim(-2, 2).flatten(1, 2)], dim=1)
    # A 3×3 kernel on doubled pixels sees only 2×2 different ones. Summing its taps first saves five products of nine.
    convolution = block.resample[1]
    weight = functional.pad(convolution.weight.flip(2, 3), (1, 1, 1, 1))
    weight = weight[:, :, 1:] + weight[:, :, :-1]
    weight = (weight[..., 1:] + weight[..., :-1]).transpose(0, 1)
    doubled = _channels_first(functional.conv_transpose2d, x.flatten(0, 1), weight, convolution.bias, 2, 1)
    return doubled.unflatten(0, x.shape[:2])
