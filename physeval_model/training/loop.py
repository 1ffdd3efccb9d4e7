"""The one training loop. Stage 1 trains all but the context branch; stage 2 trains the branch alone."""

import contextlib
import itertools
import shutil
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from accelerate import Accelerator
from torch.nn.attention import SDPBackend, sdpa_kernel
from tqdm import tqdm

from physeval_model.codecs.codec import Course, Latent, Rehearse
from physeval_model.codecs.tracks import load_robot
from physeval_model.errors import InputError
from physeval_model.geometry.threads import in_parallel
from physeval_model.imagination.checkpoint import Model
from physeval_model.imagination.config import ModelConfig
from physeval_model.imagination.sampler import noised, one_torch_thread, sample, shifted, wanted
from physeval_model.network.blocks import run_block
from physeval_model.recordings.episode import find_episodes, read_sources
from physeval_model.tokens import Tokens
from physeval_model.training.memory import Memory
from physeval_model.training.muon import Muon
from physeval_model.training.run import Recipe, Run

SAVE_EVERY_S = 60
MEMORY_ROUNDS = 12
EASY_SHARE, LEAST_CHANCE = 0.15, 0.2
"""A sample whose loss is under this share of the mean teaches little, and is kept less often."""
WORTH_COMPILING = 1000
"""Steps."""
FEW_TOKENS = 64
"""Up to here, plain attention trains twice as fast on a CPU as the fused kind."""


def train(
    config: ModelConfig, recipe: Recipe, data: Path, out: Path, minutes: float | None = None, init: Model | None = None
) -> Model:
    """Train into `out`, going on from what is there. With `minutes`, stop after about that long."""
    deadline = time.monotonic() + 60 * (np.inf if minutes is None else minutes)
    episodes = find_episodes(data)
    accelerator = Accelerator(mixed_precision="bf16" if _has_bf16() else "no")
    if accelerator.num_processes > 1:
        raise InputError("Training runs in one process, on one GPU or on the CPU.")
    torch.manual_seed(recipe.seed)
    model = init or Model.untrained(config)
    config = model.card.config.model_copy(update={"rate_hz": _rate_hz(data, episodes)})
    model.card = model.card.model_copy(update={"config": config})
    run = Run(out, model, len(episodes))
    if not model.network.context:
        recipe = replace(recipe, steps=(sum(recipe.steps), 0))
    if all(done >= total for done, total in zip(run.steps, recipe.steps, strict=True)):
        return run.model
    course = run.model.codec.study(episodes, out / "cache")
    run.model.network.to(accelerator.device)
    if sum(recipe.steps) >= WORTH_COMPILING and shutil.which("c++"):
        run.model.network.run_training_block = torch.compile(run_block, dynamic=False)
    memory = Memory(MEMORY_ROUNDS * recipe.round_samples)
    for stage in 0, 1:
        # Once the branch has learned against a trunk, that trunk must stay as it is.
        if run.steps[stage] < recipe.steps[stage] and not any(run.steps[stage + 1 :]) and time.monotonic() < deadline:
            _train_stage(accelerator, run, recipe, course, memory, stage, deadline)
    run.model.network.use_context = True
    return run.model


def _train_stage(
    accelerator: Accelerator, run: Run, recipe: Recipe, course: Course, memory: Memory, stage: int, deadline: float
) -> None:
    model, network, total = run.model, run.model.network, recipe.steps[stage]
    network.use_context = stage == 1
    for name, parameter in network.named_parameters():
        parameter.requires_grad_(name.startswith("context.") == network.use_context)
    trained = {name: parameter for name, parameter in network.named_parameters() if parameter.requires_grad}
    matrices = {name: p for name, p in trained.items() if ".blocks." in name and p.ndim == 2}
    others = [p for name, p in trained.items() if name not in matrices]
    optimisers = [
        Muon(matrices.values(), recipe.learning_rate, recipe.weight_decay),
        torch.optim.AdamW(others, recipe.learning_rate, (0.9, 0.98), weight_decay=0.01, fused=True),
    ]
    run.restore(optimisers, stage)
    first, saved, losses, waited_s = run.steps[stage], time.monotonic(), [], 0.0
    torch.manual_seed(hash((recipe.seed, stage, first)) % 2**32)
    with tqdm(desc=f"Stage {stage + 1}", initial=first, total=total, unit="step", mininterval=2, smoothing=0) as bar:
        for step in range(first, total):
            if step == first or step % recipe.round_steps == 0:
                began = time.monotonic()
                rng = np.random.default_rng([recipe.seed, stage, step])
                _rehearse(accelerator, model, course, recipe, rng, memory)
                waited_s += time.monotonic() - began
            if network.pose_embedding and not any(run.steps):
                network.pose_embedding.fit(memory.draw(min(memory.added, 4096))[0].poses)
            tokens, truth = memory.draw(recipe.batch)
            level, noise = _noise_levels(model.card.config, truth), torch.randn_like(truth)
            plain = not truth.is_cuda and truth.shape[1] <= FEW_TOKENS
            with accelerator.autocast(), sdpa_kernel(SDPBackend.MATH) if plain else contextlib.nullcontext():
                prediction = network(noised(truth, noise, level), level, tokens)
            loss = model.codec.loss(prediction, wanted(network, truth, noise)).mean()
            accelerator.backward(loss)
            accelerator.clip_grad_norm_(trained.values(), 1.0)
            for optimiser in optimisers:
                for group in optimiser.param_groups:
                    group["lr"] = recipe.learning_rate_at(step, total)
                optimiser.step()
                optimiser.zero_grad()
            losses.append(loss.detach())
            run.steps[stage] = step + 1
            now = time.monotonic()
            last = step + 1 == total or now > deadline
            if last or len(losses) >= recipe.round_steps:
                mean, losses = torch.stack(losses).mean().item(), []
                if not np.isfinite(mean):
                    raise FloatingPointError(f"The loss is not finite at step {step} of stage {stage + 1}.")
                run.log(stage, mean)
                bar.set_postfix(loss=f"{mean:.4f}", rollouts=f"{waited_s:.0f}s", refresh=False)
                if last or now > saved + SAVE_EVERY_S:
                    run.save(optimisers, stage)
                    saved = now
            bar.update()
            if last:
                return


def _noise_levels(config: ModelConfig, truth: Latent) -> torch.Tensor:
    """Half are pure noise, the level that training-time rollout predicts from; all are, if that is the only step."""
    if config.sampling_steps == 1:
        return truth.new_ones(1, 1)
    return shifted((2 * torch.rand(len(truth), 1, device=truth.device)).clamp(max=1))


def _rehearse(
    accelerator: Accelerator,
    model: Model,
    course: Course,
    recipe: Recipe,
    rng: np.random.Generator,
    memory: Memory,
) -> None:
    """Training-time rollout: each chunk's reference is the network's own one-step estimate of the chunk before."""

    def attend(job: tuple[Callable[[Rehearse], None], int]) -> list[tuple[Tokens, Latent]]:
        (lesson, seed), samples = job, []
        generator = torch.Generator(accelerator.device).manual_seed(seed)

        def rehearse(tokens: Tokens, truth: Latent) -> Latent:
            tokens, truth = tokens.to(accelerator.device), truth.to(accelerator.device)
            noise = torch.randn(truth.shape, generator=generator, device=accelerator.device)
            with accelerator.autocast():
                prediction = sample(model.network, tokens, noise, steps=1)
            losses = model.codec.loss(prediction.to(accelerator.device), truth)
            chances = (losses / (EASY_SHARE * losses.mean() + 1e-12)).clamp(min=LEAST_CHANCE)
            kept = torch.rand(len(truth), generator=generator, device=accelerator.device) < chances
            samples.append((tokens.rows(kept), truth[kept]))
            return prediction

        lesson(rehearse)
        return samples

    before = memory.added
    for tries in itertools.count():
        # Until the first sample is there, nothing says how many will fit.
        needed = min(recipe.round_samples, memory.capacity // 4) if memory.added else 1
        if 2 * (memory.added - before) >= needed:
            return
        if tries == 200:
            raise InputError(
                f"The episodes give too few samples: they need contact, and {recipe.rollout_chunks} strides or more."
            )
        lessons = course.lessons(rng, -(-needed // recipe.rollout_chunks), recipe.rollout_chunks)
        with one_torch_thread(len(lessons) > 1):
            taught = in_parallel(attend, zip(lessons, rng.integers(2**62, size=len(lessons)).tolist(), strict=True))
        for tokens, truth in itertools.chain.from_iterable(taught):
            memory.add(tokens, truth)


def _rate_hz(data: Path, episodes: list[Path]) -> float:
    rates = {load_robot(profile).profile.rate_hz for profile in {read_sources(path)[0] for path in episodes}}
    if len(rates) > 1:
        raise InputError(f"A model learns one camera rate, and {data} has episodes at {sorted(rates)} Hz.")
    return rates.pop()


def _has_bf16() -> bool:
    return torch.cuda.is_bf16_supported() if torch.cuda.is_available() else torch.cpu._is_avx512_bf16_supported()
