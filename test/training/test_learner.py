from dataclasses import replace

import numpy as np
import pytest
import torch

from physeval_model.imagination.checkpoint import Model, load_model, read_model, save_model
from physeval_model.imagination.config import PRESETS
from physeval_model.recordings.episode import find_episodes
from physeval_model.training.learner import Learner
from physeval_model.training.memory import Memory
from physeval_model.training.noise import noise_levels
from physeval_model.training.recipe import default_recipe
from physeval_model.training.rehearsal import replenish
from physeval_model.training.team import team
from small_runs import LARGE, LORA, SHORT, TINY, changed, weights


def untrained(config):
    torch.manual_seed(0)
    return Model.untrained(config)


def seeded():
    return torch.Generator(team().device).manual_seed(0)


@pytest.fixture(scope="module")
def batch(data, cache):
    model, memory = untrained(TINY), Memory(100)
    model.network.to(team().device)
    replenish(model, model.codec.study(find_episodes(data), cache), SHORT, np.random.default_rng(0), memory)
    return memory.draw(8, seeded())


def kept_for_backward(learner, batch):
    sizes = []
    with torch.autograd.graph.saved_tensors_hooks(lambda x: sizes.append(x.nbytes) or x, lambda x: x):
        return learner.step(*batch, 1e-3, seeded()), sum(sizes)


@pytest.mark.parametrize("stage", [0, 1])
def test_small_passes_and_checkpointing_change_the_memory_but_not_the_gradient(batch, stage):
    plain, passes, checkpointed = (
        kept_for_backward(Learner(untrained(TINY), replace(SHORT, bf16=False, **options), stage), batch)
        for options in ({}, {"micro_batch": 3}, {"checkpointing": True})
    )
    torch.testing.assert_close(passes[0], plain[0], rtol=1e-4, atol=0)
    torch.testing.assert_close(checkpointed[0], plain[0], rtol=1e-6, atol=0)
    assert checkpointed[1] < plain[1] / 2


@pytest.mark.parametrize(("stage", "part"), [(0, "trunk"), (1, "context")])
def test_with_lora_the_blocks_stay_frozen_in_bfloat16_and_the_adapters_learn(batch, stage, part):
    learner = Learner(untrained(LARGE), replace(LORA, lora_rank=2), stage)
    before = {name: tensor.clone() for name, tensor in learner.state().items()}
    losses = [learner.step(*batch, 3e-3, seeded())[0] for _ in range(5)]
    moved = {name for name in changed(before, learner.state()) if ".blocks." in name}
    assert moved == {name for name in before if ".lora_" in name and name.startswith(f"network/{part}.")} != set()
    assert before[f"network/{part}.blocks.0.ffn.net.2.weight"].dtype == torch.bfloat16
    assert losses[-1] < 0.95 * losses[0]


def test_the_checkpoint_of_a_lora_run_is_a_plain_one_that_predicts_as_the_adapters_did(run, batch, tmp_path):
    (tokens, truth), recipe = batch, replace(LORA, steps=(5, 0), learning_rate=0.01)
    save_model(untrained(LARGE), tmp_path / "base")
    run(LARGE, recipe, tmp_path / "run", init=read_model(tmp_path / "base"))
    base, first = weights(tmp_path / "base"), weights(tmp_path / "run")
    assert {k: (v.shape, v.dtype) for k, v in first.items()} == {k: (v.shape, v.dtype) for k, v in base.items()}

    state = weights(tmp_path / "run", "training.safetensors")
    adapted = Learner(untrained(LARGE), recipe, 0, state).model
    unadapted = Learner(untrained(LARGE), recipe, 0, {k: v for k, v in state.items() if ".lora_" not in k}).model
    served, adapted, unadapted = (
        model.network.to(truth.device)(truth, truth.new_ones(1, 1), tokens)
        for model in (load_model(tmp_path / "run"), adapted, unadapted)
    )
    assert (served - adapted).norm() < 0.1 * (unadapted - adapted).norm()

    run(LARGE, replace(recipe, steps=(5, 3), lora_rank=0), tmp_path / "run", init=read_model(tmp_path / "base"))
    assert {name.partition(".")[0] for name in changed(first, weights(tmp_path / "run"))} == {"context"}


def test_a_large_model_gets_lora_on_one_gpu_and_is_trained_whole_on_several():
    one, eight, small = default_recipe(LARGE), default_recipe(LARGE, 8), default_recipe(PRESETS["mini"], 5)
    assert (one.lora_rank, eight.lora_rank, small.lora_rank) == (32, 0, 0)
    assert (one.optimiser, one.rollout_chunks, small.optimiser, small.batch % 5) == ("adamw", 4, "muon", 0)
    assert default_recipe(LARGE, lora_rank=0).learning_rate == eight.learning_rate < one.learning_rate <= 1e-4


@pytest.mark.parametrize(
    ("noise", "rollout", "pure"), [("half-pure", False, 0.5), ("spread", False, 0), ("spread", True, 0)]
)
def test_noise_levels_are_spread_as_the_sampler_spends_its_steps(noise, rollout, pure):
    config = TINY.model_copy(update={"sampling_steps": 30})
    levels = noise_levels(config, replace(SHORT, noise=noise), 10000, seeded(), rollout)
    assert (levels == 1).float().mean().item() == pytest.approx(pure, abs=0.02)
    # Shift 5 takes the middle to 5/6.
    assert levels[levels < 1].median().item() == pytest.approx(5 / 6, abs=0.01)
