"""Fitting the network to the teacher's looks."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from physeval_model.evaluation.cloning.demonstrations import STILL, Look
from physeval_model.policies.learned.eyes import Sight, pool
from physeval_model.policies.learned.network import LOOKS, Network, Situation

BATCH, SURFACE_POINTS = 64, 64
LEARNING_RATE, EYES_LEARNING_RATE, CHOOSER_LEARNING_RATE = 1e-3, 2e-2, 5e-3
LEAST_WEIGHT = 0.4
"""Of a task in the loss. With less, the trunk neglects it."""
TOLERANCES = torch.tensor([0.01, 0.01, 0.01, 0.15, 0.15, 0.15, 0.015, 0.3])
"""The errors in a waypoint's columns that cost the same."""
PIXEL_NOISE = torch.tensor([0.0007] * 3 + [0.015] * 3 + [0])
EXPOSURE = torch.tensor([0] * 3 + [0.15] * 3 + [0])


def imitate(looks: Sequence[Look], paces: Sequence[float], seed: int) -> Iterator[Network]:
    """Yield, after each step, a running average of the network. Each episode's looks must stand in order.

    A task's pace scales its errors in the loss, and its head's learning rate. The rates are constant, so no step
    depends on how long the run is.
    """
    columns = (torch.from_numpy(np.stack(column)) for column in zip(*looks, strict=True))
    data = {name: c.float() if c.is_floating_point() else c for name, c in zip(Look._fields, columns, strict=True)}
    data["stage"], data["pace"] = data["task"] * LOOKS + data["number"], torch.tensor(paces)[data["task"]]
    with torch.random.fork_rng([]):
        torch.manual_seed(seed)
        network = Network(len(paces))
    _standardise(network, data)
    rng = torch.Generator().manual_seed(seed)
    # The average forgets a fixed share of the run so far, so that early and late weights are smoothed alike.
    average = torch.optim.swa_utils.AveragedModel(network, avg_fn=lambda old, new, n: old.lerp(new, 10 / (n + 10)))
    groups: list[dict[str, Any]] = [
        {"params": network.eyes.parameters(), "lr": EYES_LEARNING_RATE},
        {"params": network.chooser.parameters(), "lr": CHOOSER_LEARNING_RATE},
        *({"params": part.parameters()} for part in (network.stages, network.shape, network.trunk, network.modes)),
        *({"params": [head], "lr": LEARNING_RATE * pace} for head, pace in zip(network.heads, paces, strict=True)),
    ]
    optimiser = torch.optim.AdamW(groups, LEARNING_RATE, betas=(0.9, 0.99), fused=True)
    while True:
        optimiser.zero_grad()
        _loss(network, data, rng).backward()
        optimiser.step()
        average.update_parameters(network)
        yield average.module  # type: ignore[misc]


def _standardise(network: Network, data: dict[str, Tensor]) -> None:
    for stage, hand, mode in np.ndindex(network.means.shape[:3]):
        moves = (data["stage"] == stage) & (data["modes"][:, hand] != STILL)
        alike = moves & (data["modes"][:, hand] == mode)
        if moves.any():
            taught = data["waypoints"][alike if alike.any() else moves, hand]
            network.means[stage, hand, mode] = taught.mean(0)
            network.spreads[stage, hand, mode] = taught.std(0, correction=0)


def _loss(network: Network, data: dict[str, Tensor], rng: torch.Generator) -> Tensor:
    rows = torch.randint(len(data["task"]), (BATCH,), generator=rng)
    batch = {name: column[rows] for name, column in data.items()}
    with torch.no_grad():
        _, first = _see(network, data["pixels"][rows - batch["number"]], batch["task"], rng)
    logits, now = _see(network, batch["pixels"], batch["task"], rng)
    proposal = network(Situation(batch["stage"], first, now, batch["hands"]))

    row, hand = torch.where(batch["modes"] != STILL)
    mode = batch["modes"][row, hand]
    errors = (proposal.waypoints[row, hand, mode] - batch["waypoints"][row, hand]) / TOLERANCES
    costs = functional.smooth_l1_loss(errors, torch.zeros_like(errors), reduction="none", beta=0.5).mean((1, 2))
    return (
        (costs * batch["pace"][row].clamp(min=LEAST_WEIGHT)).mean()
        + 0.2 * functional.cross_entropy(proposal.modes[row, hand], mode)
        + functional.binary_cross_entropy_with_logits(logits, batch["belongs"].float())
        + functional.cross_entropy(proposal.movers, batch["movers"])
        + functional.cross_entropy(proposal.ending, batch["ending"])
    )


def _see(network: Network, pixels: Tensor, task: Tensor, rng: torch.Generator) -> tuple[Tensor, Sight]:
    gain = 1 + EXPOSURE * (2 * torch.rand(len(pixels), 1, 1, generator=rng) - 1)
    pixels = pixels * gain + PIXEL_NOISE * torch.randn(pixels.shape[1:], generator=rng)
    logits = network.eyes(pixels, task)
    return logits, pool(pixels, logits.detach(), SURFACE_POINTS)
