"""The one training loop."""

import contextlib
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from tqdm import tqdm

from physeval_model.errors import InputError
from physeval_model.imagination.checkpoint import Model
from physeval_model.imagination.config import ModelConfig
from physeval_model.training.curves import Curves
from physeval_model.training.episodes import findings_in, training_episodes
from physeval_model.training.learner import Learner
from physeval_model.training.memory import Memory
from physeval_model.training.recipe import Recipe
from physeval_model.training.rehearsal import replenish, studied
from physeval_model.training.run import Run
from physeval_model.training.sample_video import sample_video
from physeval_model.training.sharding import unsharded
from physeval_model.training.stop import Stop
from physeval_model.training.team import in_any_process, team
from physeval_model.training.waiting import Stopwatch, Waits

SAVE_EVERY_S = 60
SAVED_BYTES_A_SECOND = 20e6
"""A large state is saved less often, so that it takes no more than this of the disk on average."""
POSE_SAMPLES = 4096


def train(
    config: ModelConfig,
    recipe: Recipe,
    data: Path,
    out: Path,
    minutes: float | None = None,
    init: Model | None = None,
    cache: Path | None = None,
    waits: Waits | None = None,
) -> Model:
    """Train into `out`, going on from what is there. With `minutes`, stop after about that long.

    `init` takes the place of `config`, and is changed. Its steps of stage 1 count among the recipe's.
    `waits` is filled in.
    """
    stop, episodes = Stop(minutes), training_episodes(data)
    if recipe.batch % (processes := team().num_processes):
        raise InputError(f"A batch of {recipe.batch} cannot be shared evenly among {processes} processes.")
    torch.manual_seed(recipe.seed)
    model, findings = init or Model.untrained(config), findings_in(episodes)
    model.card = findings.added_to(model.card)
    run = Run(out, model, recipe.for_model(model.card.config), len(episodes))
    run.publish()
    if stages := run.recipe.stages_left(run.steps):
        # A run that goes on has its saved card, and may have been given other recordings since.
        model.card = findings.added_to(model.card)
        if team().is_main_process:
            # While its weights are still exact.
            model.codec.save(out)
        stopwatch = Stopwatch(studied(model, episodes, cache or out / "cache"), waits or Waits())
        curves = Curves(out, run.steps) if team().is_main_process else None
        loop = _Loop(run, stopwatch, run.memory(), episodes, curves, stop)
        with stop, contextlib.closing(curves) if curves else contextlib.nullcontext():
            for stage in stages:
                if not loop.train_stage(run.learner(stage)):
                    break
    run.reload()
    return model


@dataclass
class _Loop:
    run: Run
    stopwatch: Stopwatch
    memory: Memory
    episodes: Sequence[Path]
    curves: Curves | None
    stop: Stop

    def train_stage(self, learner: Learner) -> bool:
        """Whether to go on to the next."""
        run, recipe, stage = self.run, self.run.recipe, learner.stage
        total, begun = recipe.steps[stage], 0 if stage else run.inherited
        size = sum(tensor.nbytes for tensor in learner.state().values())
        saved, unread, stopping = time.monotonic(), [], False
        quiet = not team().is_main_process
        with tqdm(None, f"Stage {stage + 1}", total, initial=run.steps[stage], mininterval=2, disable=quiet) as bar:
            while (step := run.steps[stage]) < total and not stopping:
                rate = recipe.learning_rate_at(step - begun, total - begun)
                with self.stopwatch.working():
                    unread.append(self._step(learner, step, rate))
                run.steps[stage] = step + 1
                overdue = time.monotonic() - saved > max(SAVE_EVERY_S, size / SAVED_BYTES_A_SECOND)
                stopping, overdue = in_any_process(self.stop.due, overdue)
                last = step + 1 == total
                logging, saving = last or (step + 1) % recipe.round_steps == 0, last or stopping or overdue
                # Reading a result waits for the GPU, so it is not done at each step.
                if logging or saving:
                    with self.stopwatch.working():
                        run.unlogged, unread = run.unlogged + list(map(tuple, torch.stack(unread).tolist())), []
                    if not np.isfinite(run.unlogged).all():
                        raise FloatingPointError(f"The loss is not finite by step {step + 1} of stage {stage + 1}.")
                if logging:
                    (loss, norm), run.unlogged = np.mean(run.unlogged, axis=0), []
                    bar.set_postfix(loss=f"{loss:.4f}", refresh=False)
                    if self.curves:
                        shares = self.stopwatch.waits.shares()
                        self.curves.add(run.steps, stage, loss, gradient_norm=norm, learning_rate=rate, **shares)
                if saving:
                    run.save(learner, self.memory)
                    saved, size = time.monotonic(), sum(tensor.nbytes for tensor in learner.state().values())
                bar.update()
                self._show(learner)
        return not stopping

    def _step(self, learner: Learner, step: int, rate: float) -> torch.Tensor:
        """All that is random comes from the step's number, so no generator's state needs saving."""
        model, recipe, memory = learner.model, learner.recipe, self.memory
        seed = np.random.SeedSequence([recipe.seed, learner.stage, step])
        generator = torch.Generator(learner.device).manual_seed(int(seed.generate_state(1)[0]))
        if step % recipe.round_steps == 0 or not memory.added:
            with unsharded(learner.root), self.stopwatch.rollout():
                replenish(model, self.stopwatch, recipe, np.random.default_rng(seed), memory)
        if model.network.pose_embedding and not any(self.run.steps):
            draws = -(-min(memory.added, POSE_SAMPLES) // recipe.batch)
            poses = [memory.draw(recipe.batch, generator)[0].poses for _ in range(draws)]
            model.network.pose_embedding.fit(torch.cat(poses))
        with self.stopwatch.batch(learner.device):
            batch = memory.draw(recipe.batch, generator)
        return learner.step(*batch, rate, generator)

    def _show(self, learner: Learner) -> None:
        every, steps = learner.recipe.video_steps, self.run.steps
        if every and (sum(steps) % every == 0 or not learner.recipe.stages_left(steps)):
            with unsharded(learner.root):
                if self.curves:
                    self.curves.add_video(steps, *sample_video(learner.model, self.episodes))
