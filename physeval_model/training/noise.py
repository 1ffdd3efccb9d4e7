"""The noise that training and its rollouts add."""

import torch
from jaxtyping import Float
from torch import Tensor

from physeval_model.imagination.config import ModelConfig
from physeval_model.imagination.sampler import shifted
from physeval_model.training.recipe import Recipe


def noise_levels(
    config: ModelConfig, recipe: Recipe, count: int, generator: torch.Generator, rollout: bool = False
) -> Float[Tensor, "count_or_1 1"]:
    if config.sampling_steps == 1 or (rollout and recipe.noise == "half-pure"):
        return torch.ones(1, 1, device=generator.device)
    even = torch.rand(count, 1, generator=generator, device=generator.device)
    return shifted(even if recipe.noise == "spread" else (2 * even).clamp(max=1))


def levels_of(levels: Tensor, rows: slice) -> Tensor:
    """One level for all stays one, which spares the network embedding it for each sample."""
    return levels if len(levels) == 1 else levels[rows]


def passes(first: int, end: int, most: int) -> list[slice]:
    """Rows in runs of at most `most`, or with 0, in one."""
    size = most or end - first
    return [slice(row, min(row + size, end)) for row in range(first, end, size)]
