"""Flow matching. A latent at noise level s is (1 − s) × clean + s × noise."""

import itertools
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

import torch
from torch import Tensor

from physeval_model.codecs.codec import Latent
from physeval_model.network.dit import HybridDiT
from physeval_model.network.trunk import Time
from physeval_model.tokens import Tokens

SHIFT = 5.0
"""Spends more of the steps at high noise, as Wan does."""


class Step(NamedTuple):
    level: Tensor
    time: Time
    kept: Tensor
    """The share of the noise that is left after it."""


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


def sample(network: HybridDiT, tokens: Tokens, noise: Latent, steps: int) -> Latent:
    """`denoise`, from any device to the CPU."""
    return denoise(network, tokens.to(network.device), noise.to(network.device), schedule(network, steps)).cpu()


@torch.no_grad()
def schedule(network: HybridDiT, steps: int) -> list[Step]:
    """It holds for as long as the network's weights do."""
    levels = shifted(torch.linspace(1, 0, steps + 1, device=network.device)).view(-1, 1, 1)
    return [Step(level, network.embedded(level), following / level) for level, following in itertools.pairwise(levels)]


@torch.no_grad()
def denoise(network: HybridDiT, tokens: Tokens, latent: Latent, steps: Sequence[Step]) -> Latent:
    """Euler steps from pure noise. A single step is plain regression. Nothing here waits for the device."""
    for level, time, kept in steps:
        latent = torch.lerp(network.estimate(latent, level, tokens, time), latent, kept)
    return latent
