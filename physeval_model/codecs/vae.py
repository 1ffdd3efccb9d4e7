"""A Wan VAE as the network meets it: channels last, and latents of about unit size."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from physeval_model.codecs.vae_layers import Features, moments, pictures
from physeval_model.errors import InputError

LAYOUTS = {4: torch.channels_last, 5: torch.channels_last_3d}


class Vae:
    """It keeps nothing between calls, so threads may share it. Results are in float32, on its device."""

    def __init__(self, stock: Any) -> None:
        """`stock` is a diffusers `AutoencoderKLWan`."""
        if not stock.config.is_residual:
            raise InputError("The VAE has is_residual false, as Wan 2.1's has. The wan-vae codec needs Wan 2.2's kind.")
        self.stock, self._fast = stock, False
        self._moments: Callable[..., Tensor] = moments
        self._pictures: Callable[..., Tensor] = pictures

    @property
    def device(self) -> torch.device:
        return self.stock.quant_conv.weight.device

    def to(self, device: torch.device | str, fast: bool = False) -> None:
        """`fast` is for serving: bfloat16, compiled, and a video at a time, so that few shapes need compiling."""
        self.stock.to(device)
        if fast and not self._fast:
            for weight in self.stock.parameters():
                weight.data = weight.data.to(torch.bfloat16, memory_format=LAYOUTS.get(weight.ndim))
            self._moments, self._pictures = (torch.compile(run, dynamic=False) for run in (moments, pictures))
            self._fast = True

    def encode(self, videos: Features) -> Features:
        """Videos run from −1 to 1. The first frame has a latent of its own, and the others share theirs."""
        folded = 2 ** sum(self.stock.config.temperal_downsample)
        if (videos.shape[1] - 1) % folded:
            raise InputError(f"A video has {videos.shape[1]} frames. The VAE takes 1 more than a multiple of {folded}.")
        mean, deviation = self._statistics()
        return (self._run(self._moments, videos)[..., : len(mean)] - mean) / deviation

    def decode(self, latents: Features) -> Features:
        mean, deviation = self._statistics()
        return self._run(self._pictures, latents.to(self.device) * deviation + mean).clamp_(-1, 1)

    def _statistics(self) -> Tensor:
        config = self.stock.config
        return torch.tensor([config.latents_mean, config.latents_std], dtype=torch.float32, device=self.device)

    @torch.no_grad()
    def _run(self, layers: Callable[..., Tensor], x: Features) -> Features:
        batches = x.to(self.device, self.stock.quant_conv.weight.dtype).contiguous().split(1 if self._fast else len(x))
        return torch.cat([layers(self.stock, batch) for batch in batches]).float()
