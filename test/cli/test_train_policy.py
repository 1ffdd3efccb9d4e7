import re

import pytest

from physeval_model.policies.learned import CHECKPOINTS
from physeval_model.policies.learned.checkpoint import Card, read_checkpoint


def test_it_trains_and_measures_three_checkpoints(physeval, tmp_path):
    options = "--out", tmp_path, "--tasks", "bar,topple", "--episodes", 2, "--steps", 1, 2, 4, "--workers", 1
    status, printed = physeval("train-policy", *options, "--trials", 1)
    assert status == 0
    assert re.findall(r"^(\w+)(?: +\d+%){3}$", printed, re.MULTILINE) == ["bar", "topple", "mean"]
    for name, step in zip(CHECKPOINTS, (1, 2, 4), strict=True):
        card = Card(tasks=("bar", "topple"), episodes=2, seed=0, step=step)
        assert read_checkpoint(tmp_path / f"{name}.safetensors").card == card

    status, printed = physeval("train-policy", *options)
    assert status == 1
    assert "early.safetensors exists" in printed


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (("--steps", 5, 5, 9), "positive and rising"),
        (("--tasks", "wipe"), "no scene for task 'wipe'"),
        (("--seed", 2**64), "A seed must be"),
    ],
)
def test_a_bad_recipe_is_refused_before_any_work(physeval, tmp_path, options, cause):
    status, printed = physeval("train-policy", "--out", tmp_path / "new", *options)
    assert status == 1
    assert cause in printed
    assert not (tmp_path / "new").exists()
