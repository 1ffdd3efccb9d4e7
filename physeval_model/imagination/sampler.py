"""Flow matching. A latent at noise level s is (1 − s) × clean + s × noise, and the network predicts the clean one."""

import itertools
from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import Tensor

from physeval_model.codecs.codec import Latent
from physeval_model.network.dit import HybridDiT
from physeval_model.tokens import Tokens

SHIFT = 5.0
"""Spends more of the steps at high noise, as Wan does."""


def shifted(levels: Tensor) -> Tensor:
    return SHIFT * levels / (1 + (SHIFT - 1) * levels)


def noised(clean: Latent, noise: Latent, level: Tensor) -> Latent:
    return torch.lerp(clean, noise, level[..., None])


@contextmanager
def one_torch_thread(wanted: bool) -> Iterator[None]:
    before = torch.get_num_threads()
    torch.set_num_threads(1 if wanted else before)
    try:
        yield
    finally:
        torch.set_num_threads(before)


@torch.no_grad()
def sample(network: HybridDiT, tokens: Tokens, noise: Latent, steps: int) -> Latent:
    """Euler steps from pure noise. A single step is plain regression. The result is on the CPU."""
    device = network.motion_embedding.weight.device
    tokens, latent = Tokens(*(tensor.to(device) for tensor in tokens)), noise.to(device)
    levels = shifted(torch.linspace(1, 0, steps + 1, device=device))
    for level, following in itertools.pairwise(levels):
        latent = torch.lerp(network(latent, level.view(1, 1), tokens), latent, following / level)
    return latent.cpu()
