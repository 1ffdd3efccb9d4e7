"""How a model is trained, and what suits each size."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, TypeAlias

from physeval_model.codecs.injection import ROUTES
from physeval_model.imagination.config import ModelConfig

Optimiser: TypeAlias = Literal["muon", "adamw"]

BLIND_SHARE = 0.2
WORTH_COMPILING = 1000
"""Steps."""


@dataclass(frozen=True)
class Recipe:
    steps: tuple[int, int]
    """Of stage 1 and of stage 2."""
    batch: int
    """Samples a step, over all processes."""
    learning_rate: float = 2e-3
    weight_decay: float = 0.05
    rollout_chunks: int = 8
    """With 1, every reference is the recording's."""
    round_steps: int = 300
    """The network is rolled out afresh after this many steps."""
    reuse: int = 6
    """How often each sample is trained on, on average."""
    seed: int = 0
    optimiser: Optimiser = "muon"
    """For the blocks' matrices. All else takes AdamW."""
    noise: Literal["half-pure", "spread"] = "half-pure"
    """`half-pure` suits a few sampling steps: half of the samples, and all rollouts, are predicted from pure noise.
    `spread` draws the levels of both as Wan's sampler spends its steps."""
    lora_rank: int = 0
    """Above 0, the blocks learn only through adapters of this rank."""
    micro_batch: int = 0
    """Above 0, the most samples in one pass through the network. Gradients add up over the passes."""
    checkpointing: bool = False
    """Run each block again in the backward pass, rather than keep its activations."""
    bf16: bool = True
    """Compute in bfloat16, where the processor has it."""
    video_steps: int = 10000
    """A sample video is made after this many steps, and at the end. With 0, none is."""
    inherited: int = 0
    """Steps of stage 1 that the model has had already."""

    @property
    def compiling(self) -> bool:
        return sum(self.steps) - self.inherited >= WORTH_COMPILING

    @property
    def round_samples(self) -> int:
        return max(self.batch, self.batch * min(self.round_steps, max(self.steps)) // self.reuse)

    def learning_rate_at(self, step: int, total: int) -> float:
        """Up, level, then down over the last half. While it is level, a run can be given more steps."""
        return self.learning_rate * min((step + 1) / min(100, 1 + total // 10), 1, 2 * (total - step) / total)

    def for_model(self, config: ModelConfig) -> "Recipe":
        """A model with no branch spends all its steps in stage 1."""
        return self if ROUTES[config.injection].deep else replace(self, steps=(sum(self.steps), 0))

    def sighted(self, config: ModelConfig) -> "Recipe":
        """As many steps, with few in stage 1 if the action enters only in stage 2."""
        route, total = ROUTES[config.injection], sum(self.steps)
        first = min(self.steps[0], round(BLIND_SHARE * total))
        return replace(self, steps=(first, total - first)) if route.controls == route.deep else self

    def stages_left(self, done: Sequence[int]) -> list[int]:
        """Once the branch has learned against a trunk, that trunk must stay as it is."""
        return [stage for stage in (0, 1) if done[stage] < self.steps[stage] and not any(done[stage + 1 :])]


MOTION = Recipe((1200, 30000), batch=192, learning_rate=3e-3)
VIDEO = Recipe((6000, 4000), batch=8, learning_rate=3e-3, rollout_chunks=4, round_steps=100, reuse=4, video_steps=2000)
LARGE = Recipe(
    (10000, 5000),
    batch=4,
    learning_rate=2e-5,
    weight_decay=0.01,
    rollout_chunks=4,
    round_steps=50,
    reuse=4,
    optimiser="adamw",
    noise="spread",
    micro_batch=4,
    checkpointing=True,
    video_steps=500,
)
"""Its batch is for each process."""
LORA_RANK, LORA_LEARNING_RATE = 32, 1e-4
TUNING = Recipe((0, 0), batch=96, learning_rate=1e-4, weight_decay=0, round_steps=50)
"""For a trained `motion` model on recordings. They show few tasks and noisy labels, so it must not go far."""
TUNING_STEPS, TUNING_STEPS_AN_EPISODE = (100, 3000), 12


def tuning_recipe(episodes: int, processes: int = 1, lora_rank: int | None = None) -> Recipe:
    steps = min(max(TUNING_STEPS[0], TUNING_STEPS_AN_EPISODE * episodes), TUNING_STEPS[1])
    return replace(TUNING, steps=(0, steps), batch=TUNING.batch + -TUNING.batch % processes, lora_rank=lora_rank or 0)


def default_recipe(config: ModelConfig, processes: int = 1, lora_rank: int | None = None) -> Recipe:
    if not config.network.large:
        small = (MOTION if config.codec == "motion" else VIDEO).sighted(config)
        return replace(small, batch=small.batch + -small.batch % processes, lora_rank=lora_rank or 0)
    # AdamW's state for the whole trunk fits no single GPU.
    recipe = replace(LARGE, batch=8, micro_batch=1, lora_rank=LORA_RANK)
    if processes > 1:
        recipe = replace(LARGE, batch=LARGE.batch * processes)
    rank = recipe.lora_rank if lora_rank is None else lora_rank
    recipe = replace(recipe, lora_rank=rank, learning_rate=LORA_LEARNING_RATE if rank else recipe.learning_rate)
    return recipe.sighted(config)
