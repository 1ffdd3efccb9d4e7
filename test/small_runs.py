"""Models and recipes that train in a second, and ways to look at what they leave."""

import csv
from dataclasses import replace

import torch
from safetensors.torch import load_file

from physeval_model.imagination.config import PRESETS
from physeval_model.training.recipe import Recipe, default_recipe

TINY = PRESETS["tiny"]
RECIPE = Recipe((40, 40), batch=32, learning_rate=3e-3, rollout_chunks=4, round_steps=10, video_steps=0)
SHORT = Recipe((5, 5), batch=8, rollout_chunks=2, round_steps=3, reuse=1, video_steps=0)
LARGE = TINY.model_copy(update={"network": TINY.network.model_copy(update={"precision": "bfloat16"})})
"""It is trained as `wan-5b` is."""
LORA = replace(default_recipe(LARGE), steps=(5, 5), batch=4, learning_rate=3e-3, round_steps=3, reuse=1, video_steps=0)


def losses(out):
    with (out / "loss.csv").open() as file:
        return {(int(row["stage"]), int(row["step"])): float(row["loss"]) for row in csv.DictReader(file)}


def weights(out, file="model.safetensors"):
    return {name: tensor.clone() for name, tensor in load_file(out / file).items()}


def changed(before, after):
    return {name for name in before if not torch.equal(before[name], after[name])}


def assert_same_run(one, other):
    for file in "training.safetensors", "model.safetensors", "loss.csv":
        assert (one / file).read_bytes() == (other / file).read_bytes(), file
