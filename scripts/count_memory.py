"""Prints the memory that `wan-5b` needs, by running the real steps on tensors that have shapes and no contents."""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple
from unittest.mock import patch

import torch
from torch._subclasses import FakeTensorMode
from torch.distributed._tools.mem_tracker import MemTracker

from physeval_model.codecs.wan.codec import WanCodec
from physeval_model.codecs.wan.instructions import WORDS_A_BLOCK
from physeval_model.imagination.checkpoint import Model
from physeval_model.imagination.config import PRESETS
from physeval_model.imagination.sampler import sample
from physeval_model.tokens import Tokens
from physeval_model.training.learner import Learner
from physeval_model.training.recipe import Recipe, default_recipe
from physeval_model.training.team import team

CONFIG, CAMERAS, GB = PRESETS["wan-5b"], 3, 1e9
CODEC = CONFIG.build_codec()
assert isinstance(CODEC, WanCodec)
TILE, VAE = CODEC.config.tile, CODEC.config.vae


class Totals(MemTracker):
    """Its accounts for each module fail on frozen weights, and are not needed."""

    _pre_fw_hook = _post_fw_hook = _pre_bw_hook = _post_bw_hook = lambda *_: None


def peak(work: Callable[[], object], *held: torch.Tensor) -> float:
    """The most that is allocated at once, beyond what is `held`."""
    tracker = Totals()
    tracker.track_external(*held)
    before = sum(device["Total"] for device in tracker.get_tracker_snapshot().values())
    with tracker:
        work()
    return (sum(device["Total"] for device in tracker.get_tracker_snapshot("peak").values()) - before) / GB


def size(*tensors: torch.Tensor) -> float:
    return sum(tensor.nbytes for tensor in tensors) / GB


def samples(count: int) -> tuple[Tokens, torch.Tensor]:
    a_frame = 2 * CAMERAS * (TILE // VAE.pixels) ** 2 // math.prod(CONFIG.network.patch)
    tokens, channels = a_frame * (1 + CONFIG.stride // VAE.frames), CODEC.channels
    latent, motion, contact = (
        torch.empty(count, tokens, n) for n in (channels.latent, channels.shallow, channels.deep)
    )
    controls, text = {"motion": motion, "contact": contact}, torch.empty(count, WORDS_A_BLOCK, CONFIG.network.text_dim)
    positions = torch.zeros(tokens, 3, dtype=torch.long)
    return CODEC.route.tokens(latent[..., :0], controls, latent[:, :a_frame], positions, text), latent[:, a_frame:]


def vae() -> tuple[float, float]:
    """Its weights, and the larger of an encoding and a decoding, in bfloat16 but not compiled."""
    model = CONFIG.build_codec().vae
    model.stock.bfloat16().to(team().device)
    video = torch.empty(1, 1 + CONFIG.stride, 2 * TILE, CAMERAS * TILE, 3)
    weights = list(model.stock.parameters())
    return size(*weights), peak(lambda: model.decode(model.encode(video)), *weights)


class Stage(NamedTuple):
    """Gigabytes."""

    weights: float
    gradients: float
    optimiser: float
    activations: float


def stage(recipe: Recipe, number: int) -> Stage:
    learner = Learner(Model.untrained(CONFIG), recipe, number)
    network, generator = learner.model.network, torch.Generator(learner.device)
    step = partial(learner.step, *samples(recipe.micro_batch), recipe.learning_rate, generator)
    # The first makes the optimiser's state. The second is counted with gradients, as a step's later passes have them.
    step()
    state, trained = learner.state(), [weight for weight in network.parameters() if weight.requires_grad]
    for weight in trained:
        weight.grad = torch.zeros_like(weight)
    gradients, weights = [weight.grad for weight in trained], size(*network.parameters())
    activations = peak(step, *state.values(), *network.buffers(), *gradients)
    return Stage(weights, size(*gradients), size(*state.values()) - weights, activations)


def serving() -> tuple[float, float, float]:
    """The weights, the largest part of them that FSDP gathers at once, and the peak of a prediction."""
    network, (tokens, noise) = Model.untrained(CONFIG).network, samples(1)
    dtypes = network.dtypes()
    for name, weight in network.named_parameters():
        weight.data = weight.data.to(dtypes[name])
    weights = list(network.requires_grad_(False).parameters())
    # All that is outside the blocks, the block at work, and the next.
    outside = [weight for name, weight in network.named_parameters() if ".blocks." not in name]
    gathered = size(*outside) + 2 * size(*network.trunk.blocks[0].parameters())
    return size(*weights), gathered, peak(lambda: sample(network, tokens, noise, 1), *weights)


def main() -> None:
    (vae_weights, vae_peak), (whole, gathered, predicting) = vae(), serving()
    print(f"VAE: {vae_weights:.1f} GB, {vae_peak:.1f} at work. Network: {whole:.1f} GB, {predicting:.1f} at work.")
    print(f"Serving: {whole + vae_weights + max(vae_peak, predicting):.1f}")
    for recipe, counts in (default_recipe(CONFIG), [1]), (default_recipe(CONFIG, 2), [1, 2, 4, 8]):
        for number in 0, 1:
            part = stage(recipe, number)
            amounts = ", ".join(f"{name} {amount:.1f}" for name, amount in part._asdict().items())
            print(f"LoRA rank {recipe.lora_rank}, stage {number + 1}: {amounts}")
            for gpus in counts:
                held = (part.weights + part.optimiser) / gpus + vae_weights
                # With gathered weights come their gradients, in bfloat16 and then in float32.
                stepping = held + part.gradients / gpus + part.activations + (4 * gathered if gpus > 1 else 0)
                rolling = held + vae_peak + predicting + (whole if gpus > 1 else 0)
                print(f"  on each of {gpus} GPUs: {stepping:.1f} in a step, {rolling:.1f} in a rollout")


if __name__ == "__main__":
    team()
    # Module.to swaps fake tensors, which torch then refuses to do.
    swapping = patch("torch.utils.swap_tensors", lambda old, new: setattr(old, "data", new))
    with FakeTensorMode(allow_non_fake_inputs=True), swapping:
        main()
