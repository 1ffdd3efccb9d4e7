"""Training a stock Wan VAE of one level, which folds no frames together, in seconds.

From random weights it is slow to become as good as a linear code. So it begins as the best linear code, and
its residual blocks learn what that misses.
"""

import math
from typing import Any

import torch
from diffusers.models.autoencoders.autoencoder_kl_wan import patchify
from jaxtyping import UInt8
from torch import Tensor
from tqdm import tqdm

from physeval_model.codecs.vae_layers import moments, pictures
from physeval_model.errors import InputError
from physeval_model.training.muon import Muon
from physeval_model.training.recipe import Recipe
from physeval_model.training.team import mixed_precision, team

SAMPLED_FRAMES = 1024
BALLAST = 100
"""The length of some constant channels. Beside it, the others hardly change what a norm divides by."""
SMALL = 1e-3
"""SiLU halves numbers of this size."""
SPREAD = 0.05
"""Of the posterior. It is the same in every channel, so that a latent's error matters about as much in each."""


def fit_vae(vae: Any, frames: UInt8[Tensor, "frame height width 3"], recipe: Recipe) -> float:
    """Returns the mean squared error over the last tenth of the steps, on frames from 0 to 1."""
    if len(vae.config.dim_mult) > 1 or vae.config.z_dim >= min(vae.config.base_dim, vae.config.decoder_base_dim):
        raise InputError("Only a VAE of one level, and with more channels than latents, can be trained here.")
    device, channels, (steps, _) = team().device, vae.config.z_dim, recipe.steps

    def drawn(count: int) -> Tensor:
        return frames[torch.randint(len(frames), (count,)), None].to(device) / 127.5 - 1

    _begin_linear(vae.to(device).requires_grad_(False), drawn(SAMPLED_FRAMES))
    kernels = [
        weight.requires_grad_() for name, weight in vae.named_parameters() if name.endswith(("1.weight", "2.weight"))
    ]
    # Muon takes matrices. The taps that read earlier frames stay zero.
    matrices = [kernel.data[:, :, -1].flatten(1).clone() for kernel in kernels]
    optimiser, errors = Muon(matrices, recipe.learning_rate, 0), []
    for step in tqdm(range(steps), "VAE", mininterval=2):
        videos = drawn(recipe.batch)
        with mixed_precision(recipe.bf16):
            means = moments(vae, videos)[..., :channels]
            error = (pictures(vae, means + SPREAD * torch.randn_like(means)) - videos).square().mean()
        for matrix, gradient in zip(matrices, torch.autograd.grad(error, kernels), strict=True):
            matrix.grad = gradient[:, :, -1].flatten(1)
        for group in optimiser.param_groups:
            group["lr"] = recipe.learning_rate_at(step, steps)
        optimiser.step()
        for matrix, kernel in zip(matrices, kernels, strict=True):
            kernel.data[:, :, -1] = matrix.view_as(kernel[:, :, -1])
        errors.append(error.detach() / 4)
    if not math.isfinite(last := torch.stack(errors[-1 - steps // 10 :]).mean().item()):
        raise FloatingPointError("The VAE's loss is not finite. Lower --learning-rate.")
    means = moments(vae.requires_grad_(False), drawn(SAMPLED_FRAMES // 4))[..., :channels].flatten(0, -2)
    spread = means.var(dim=0).mean().sqrt().item()
    vae.register_to_config(latents_mean=means.mean(dim=0).tolist(), latents_std=[spread] * channels)
    return last


def _begin_linear(vae: Any, videos: Tensor) -> None:
    """The latents become the principal components of the patches. Channels beyond their number are ballast."""
    patches = patchify(videos.movedim(-1, 1), vae.config.patch_size).movedim(1, -1).flatten(0, -2)
    channels, mean = vae.config.z_dim, patches.mean(dim=0)
    basis = torch.linalg.eigh(patches.T.cov()).eigenvectors[:, -channels:]
    same = torch.eye(channels, device=videos.device)
    for name, weight in vae.named_parameters():
        if name.endswith("conv1.weight"):
            weight[:, :, :-1] = 0
        elif not name.endswith(("gamma", "to_qkv.weight")):
            weight.zero_()
    for convolution, matrix, bias in (
        (vae.encoder.conv_in, basis.T, -mean @ basis),
        (vae.encoder.conv_out, 2 / SMALL * same, 0),
        (vae.quant_conv, same, 0),
        (vae.post_quant_conv, same, 0),
        (vae.decoder.conv_in, same, 0),
        (vae.decoder.conv_out, 2 / SMALL * basis, mean),
    ):
        middle = convolution.weight.shape[-1] // 2
        convolution.weight[: len(matrix), : matrix.shape[1], -1, middle, middle] = matrix
        convolution.bias[: len(matrix)] = bias
    vae.quant_conv.bias[channels:] = 2 * math.log(SPREAD)
    for half in vae.encoder, vae.decoder:
        width = len(half.conv_in.bias)
        half.conv_in.bias[channels:] = BALLAST / math.sqrt(width - channels)
        for name, gain in half.named_parameters():
            if name.endswith(("norm1.gamma", "norm_out.gamma")):
                gain[:channels] = BALLAST / math.sqrt(width) * (SMALL if "norm_out" in name else 1)
                gain[channels:] = 1 / math.sqrt(width)
