"""A real training step on random targets, for timing."""

from collections.abc import Callable
from dataclasses import replace

import torch

from physeval_model.imagination.checkpoint import Model
from physeval_model.tokens import Tokens
from physeval_model.training.learner import Learner
from physeval_model.training.recipe import default_recipe


def trial_step(model: Model, stage: int, sample: Tokens) -> tuple[Callable[[], torch.Tensor], int, int]:
    """The step that `physeval train` takes in one process, its batch and its LoRA rank."""
    # So short a run is not compiled.
    recipe = replace(default_recipe(model.card.config), steps=(1, 1))
    learner, tokens = Learner(model, recipe, stage), sample.rows([0] * recipe.batch)
    truth, generator = torch.randn(tokens.latent_shape), torch.Generator(learner.device)
    return lambda: learner.step(tokens, truth, recipe.learning_rate, generator), recipe.batch, recipe.lora_rank
