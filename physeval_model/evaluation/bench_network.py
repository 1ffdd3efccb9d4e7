"""The network, beside stock diffusers."""

from collections.abc import Callable
from typing import Any

import torch
from diffusers.models.transformers.transformer_wan import WanTransformer3DModel

from physeval_model.errors import InputError
from physeval_model.imagination.checkpoint import Model
from physeval_model.imagination.open_loop import replay
from physeval_model.imagination.sampler import one_torch_thread
from physeval_model.imagination.world import FEW_TOKENS, ImaginedWorld
from physeval_model.world import Chunk, Start


def middle_call(world: ImaginedWorld, start: Start, targets: Chunk) -> tuple[Any, ...]:
    """The arguments of the middle one of the network's calls in an episode."""
    calls: list[tuple[Any, ...]] = []
    with world.model.network.register_forward_pre_hook(lambda _, arguments: calls.append(arguments)):
        world.reset([start], [0])
        for _ in replay(world, targets):
            pass
    if not calls:
        raise InputError(f"Robot '{world.robot.name}' came near nothing that moves, so the network never ran.")
    return calls[len(calls) // 2]


def contenders(model: Model, call: tuple[Any, ...]) -> tuple[Callable[[], Any], dict[str, tuple[str, Callable]]]:
    """The stock model has as many blocks as trunk and branch together. It cannot run without text, so gets one word."""
    config, (batch, tokens, _) = model.card.config.network, call[0].shape
    blocks = config.layers + config.context_layers
    stock = WanTransformer3DModel.from_config(model.network.trunk.config, num_layers=blocks).eval()
    # Any grid with the same number of tokens costs the same.
    rows = next(rows for rows in range(int(tokens**0.5), 0, -1) if tokens % rows == 0)
    latent = torch.randn(batch, stock.config.in_channels, 1, rows, tokens // rows)
    timestep, text = torch.full((batch,), 1000.0), torch.randn(batch, 1, stock.config.text_dim)
    # Both on one thread, if that is how the world runs so few tokens: it is the quicker way for both.
    threads = one_torch_thread(batch * tokens <= FEW_TOKENS)
    ours = threads(torch.inference_mode()(lambda: model.network(*call)))
    theirs = threads(torch.inference_mode()(lambda: stock(latent, timestep, text)))
    return ours, {"network": (f"eager diffusers WanTransformer3DModel, {blocks} blocks", theirs)}
