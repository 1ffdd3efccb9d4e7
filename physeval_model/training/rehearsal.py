"""Training-time rollout: each chunk's reference is the network's own one-step estimate of the chunk before."""

import contextlib
import itertools
import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypeAlias

import numpy as np
import torch
from torch import Tensor

from physeval_model.codecs.codec import Course, Latent, Rehearse
from physeval_model.errors import InputError
from physeval_model.geometry.threads import in_parallel
from physeval_model.imagination.checkpoint import Model
from physeval_model.imagination.sampler import noised, one_torch_thread
from physeval_model.tokens import Tokens
from physeval_model.training.memory import Memory
from physeval_model.training.noise import levels_of, noise_levels, passes
from physeval_model.training.recipe import Recipe
from physeval_model.training.team import from_process, mixed_precision, team

EASY_SHARE, LEAST_CHANCE = 0.15, 0.2
"""A sample whose loss is under this share of the mean teaches little, and is kept less often."""
MOST_TRIES = 200

Keep: TypeAlias = Callable[[Tokens, Latent, Tensor, torch.Generator], tuple[Tensor, ...]]
"""What to keep of some samples, given their tokens, true latents and losses."""


def replenish(model: Model, course: Course, recipe: Recipe, rng: np.random.Generator, memory: Memory) -> None:
    """Adds one round's samples."""
    before = memory.added
    for _ in _tries(recipe):
        # Until the first sample is there, nothing says how many will fit.
        needed = min(recipe.round_samples, memory.capacity // 4) if memory.added else 1
        if 2 * (memory.added - before) >= needed:
            return
        for truth, *tokens in _rolled_out(model, course, recipe, rng, needed, _instructive):
            memory.add(Tokens._make(tokens), truth)


def held_out_loss(model: Model, episodes: Sequence[Path], cache: Path, recipe: Recipe, samples: int = 4096) -> float:
    """The mean loss of one-step estimates from pure noise, over rollouts of the recipe's length.

    The excerpts and the noise depend on neither the recipe's seed nor its size, so runs can be compared by it.
    """
    course, rng = studied(model, episodes, cache), np.random.default_rng(0)
    recipe, losses = replace(recipe, noise="half-pure"), torch.empty(0)
    model.network.to(team().device)
    for _ in _tries(recipe):
        kept = _rolled_out(model, course, recipe, rng, samples, lambda _tokens, _truth, losses, _: (losses.cpu(),))
        if 2 * len(losses := torch.cat([losses, *(row[0] for row in kept)])) >= samples:
            break
    return losses.mean().item()


def studied(model: Model, episodes: Sequence[Path], cache: Path) -> Course:
    # Beside a large network, a 24 GB card has room for the VAE only as it is served.
    model.codec.to(team().device, fast=model.card.config.network.large)
    with team().main_process_first():
        return model.codec.study(episodes, cache, model.card.servos)


def _tries(recipe: Recipe) -> Iterator[int]:
    yield from range(MOST_TRIES)
    raise InputError(
        f"The episodes give too few samples: they need contact, and {recipe.rollout_chunks} strides or more."
    )


def _instructive(tokens: Tokens, truth: Latent, losses: Tensor, generator: torch.Generator) -> tuple[Tensor, ...]:
    chances = (losses / (EASY_SHARE * losses.mean() + 1e-12)).clamp(min=LEAST_CHANCE)
    kept = torch.rand(len(truth), generator=generator, device=truth.device) < chances
    return truth[kept], *tokens.rows(kept)


def _rolled_out(
    model: Model, course: Course, recipe: Recipe, rng: np.random.Generator, samples: int, keep: Keep
) -> Iterator[tuple[Tensor, ...]]:
    """The processes share out the lessons, and each gets what all have kept, in the lessons' order."""
    device, processes = team().device, team().num_processes
    # Where a pass is limited to save memory, threads must not make several at once.
    turn = threading.Lock() if recipe.micro_batch else contextlib.nullcontext()

    def attend(job: tuple[Callable[[Rehearse], None], int]) -> list[tuple[Tensor, ...]]:
        (lesson, seed), kept = job, []
        generator = torch.Generator(device).manual_seed(seed)

        @torch.no_grad()
        def rehearse(tokens: Tokens, truth: Latent) -> Latent:
            tokens, truth = tokens.to(device), truth.to(device)
            noise = torch.randn(truth.shape, generator=generator, device=device)
            levels = noise_levels(model.card.config, recipe, len(truth), generator, rollout=True)
            latent = noised(truth, noise, levels)
            with turn, mixed_precision(recipe.bf16):
                estimates = [
                    model.network.estimate(latent[rows], levels_of(levels, rows), tokens.rows(rows))
                    for rows in passes(0, len(truth), recipe.micro_batch)
                ]
            estimate = torch.cat(estimates)
            kept.append(tuple(x.cpu() for x in keep(tokens, truth, model.codec.loss(estimate, truth), generator)))
            return estimate.cpu()

        lesson(rehearse)
        return kept

    lessons = course.lessons(rng, -(-samples // recipe.rollout_chunks), recipe.rollout_chunks)
    jobs = list(zip(lessons, rng.integers(2**62, size=len(lessons)).tolist(), strict=True))
    own = range(team().process_index, len(jobs), processes)
    with one_torch_thread(len(own) > 1):
        taught = dict(zip(own, in_parallel(attend, [jobs[index] for index in own]), strict=True))
    return itertools.chain.from_iterable(from_process(i % processes, taught.pop(i, [])) for i in range(len(jobs)))
