import os
import subprocess
import sys
from dataclasses import replace

import pytest
import torch

import team_of_two
from physeval_model.imagination.checkpoint import Model, read_card
from small_runs import assert_same_run, losses, weights


@pytest.fixture(scope="module")
def by_two(data, cache, tmp_path_factory):
    out, on_cpus = tmp_path_factory.mktemp("two"), os.environ | {"CUDA_VISIBLE_DEVICES": ""}
    subprocess.run([sys.executable, team_of_two.__file__, data, cache, out], env=on_cpus, check=True, timeout=600)
    return out


@pytest.mark.skipif(torch.cuda.is_available(), reason="One process would train on the GPU, with other random numbers.")
@pytest.mark.parametrize(("name", "tolerance"), [("muon", 1e-3), ("lora", 0.01), ("full", 0.15)])
def test_two_processes_learn_what_one_does(run, by_two, tmp_path, monkeypatch, name, tolerance):
    """Only the order of sums differs. In bfloat16, AdamW magnifies that where a gradient is near zero."""
    monkeypatch.setattr("physeval_model.codecs.motion.course.LARGEST_LESSON", team_of_two.EXCERPTS_A_LESSON)
    config, recipe = team_of_two.RUNS[name]
    torch.manual_seed(recipe.seed)
    first = Model.untrained(config).network.state_dict()
    run(config, replace(recipe, video_steps=0), tmp_path)
    one, two = (weights(out, "training.safetensors") for out in (tmp_path, by_two / name))
    assert one.keys() == two.keys()
    learned = torch.cat([(one[f"network/{key}"] - weight).flatten() for key, weight in first.items()])
    apart = torch.cat([(one[f"network/{key}"].float() - two[f"network/{key}"]).flatten() for key in first])
    assert apart.norm() < tolerance * learned.norm()
    assert losses(by_two / name) == pytest.approx(losses(tmp_path), rel=tolerance / 10)


def test_two_processes_stop_together_and_go_on_exactly(by_two):
    assert_same_run(by_two / "full", by_two / "stopped")


def test_one_process_goes_on_from_where_two_stopped(run, by_two, monkeypatch):
    monkeypatch.setattr("physeval_model.codecs.motion.course.LARGEST_LESSON", team_of_two.EXCERPTS_A_LESSON)
    config, recipe = team_of_two.RUNS["full"]
    assert read_card(by_two / "halfway" / "model.safetensors").steps == (1, 0)
    assert run(config, replace(recipe, video_steps=0), by_two / "halfway").card.steps == recipe.steps
    if not torch.cuda.is_available():
        assert losses(by_two / "halfway") == pytest.approx(losses(by_two / "full"), rel=0.015)
