"""Flow matching. A latent at noise level s is (1 − s) × clean + s × noise."""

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


def wanted(network: HybridDiT, clean: Latent, noise: Latent) -> Latent:
    """What the network is trained to give."""
    return noise - clean if network.config.predicts == "velocity" else clean


@contextmanager
def one_torch_thread(one: bool) -> Iterator[None]:
    before = torch.get_num_threads()
    torch.set_num_threads(1 if one else before)
    try:
        yield
    finally:
        torch.set_num_threads(before)


@torch.no_grad()
def sample(network: HybridDiT, tokens: Tokens, noise: Latent, steps: int) -> Latent:
    """Euler steps from pure noise. A single step is plain regression. The result is on the CPU."""
    tokens, latent = tokens.to(network.device), noise.to(network.device)
    levels = shifted(torch.linspace(1, 0, steps + 1, device=network.device))
    for level, following in itertools.pairwise(levels):
        given = network(latent, level.view(1, 1), tokens)
        clean = latent - level * given if network.config.predicts == "velocity" else given
        latent = torch.lerp(clean, latent, following / level)
    return latent.cpu()
