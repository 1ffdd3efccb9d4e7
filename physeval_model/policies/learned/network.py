"""The network: from what it saw first, what it sees now and where the hands are, to the next waypoints."""

from itertools import pairwise
from typing import NamedTuple

import torch
from jaxtyping import Float, Int
from torch import Tensor, nn

from physeval_model.policies.learned.eyes import KEYPOINTS, Eyes, Sight
from physeval_model.policies.learned.waypoints import TIP, WAYPOINTS, Ending

LOOKS = 4
HANDS = 2
MOVERS = (0,), (1,), (0, 1)
MODES = 2
"""A hand can turn either way to fit a thing, and the mean of the two fits nothing. So each way has its own output."""
WIDTH, HEAD_WIDTH, SHAPE_WIDTH, STAGE_WIDTH = 256, 128, 16, 32
NEAR_M, FAR_M = 0.03, 0.1
HAND_UNITS = torch.tensor([FAR_M, FAR_M, FAR_M, 1, 1, 1, FAR_M])


class Situation(NamedTuple):
    stage: Int[Tensor, " batch"]
    """The task's index times `LOOKS`, plus the looks so far."""
    first: Sight
    now: Sight
    hands: Float[Tensor, "batch hand 7"]


class Proposal(NamedTuple):
    """All but the waypoints are logits."""

    movers: Float[Tensor, "batch movers"]
    ending: Float[Tensor, "batch ending"]
    modes: Float[Tensor, "batch hand mode"]
    waypoints: Float[Tensor, "batch hand mode waypoint 8"]


class Network(nn.Module):
    means: Float[Tensor, "stage hand mode waypoint 8"]
    spreads: Float[Tensor, "stage hand mode waypoint 8"]
    """Of the waypoints that it was taught. A task's head gives its own in these terms."""

    def __init__(self, tasks: int) -> None:
        super().__init__()
        self.eyes = Eyes(tasks)
        self.stages = nn.Embedding(tasks * LOOKS, STAGE_WIDTH)
        self.chooser = _perceptron(STAGE_WIDTH + 3 * (KEYPOINTS + HANDS), 64, len(MOVERS) + len(Ending))
        self.shape = nn.Linear(3, SHAPE_WIDTH)
        inputs = STAGE_WIDTH + 2 * KEYPOINTS * (3 + SHAPE_WIDTH + 1) + 7 * HANDS + 3 * (1 + HANDS)
        self.trunk = nn.Sequential(_perceptron(inputs, WIDTH, WIDTH, HEAD_WIDTH), nn.SiLU())
        self.modes = nn.Linear(HEAD_WIDTH, HANDS * MODES)
        self.heads = nn.ParameterList(torch.zeros(HEAD_WIDTH, HANDS * MODES * WAYPOINTS * 8) for _ in range(tasks))
        for name in ("means", "spreads"):
            self.register_buffer(name, torch.zeros(tasks * LOOKS, HANDS, MODES, WAYPOINTS, 8))

    def forward(self, at: Situation) -> Proposal:
        stage, tips = self.stages(at.stage), at.hands[..., TIP]
        # What is not in sight is taken to be where it was first seen. A keypoint never seen rests on the other.
        first = at.first.keypoints[:, :1].lerp(at.first.keypoints, at.first.seen)
        now = first.lerp(at.now.keypoints, at.now.seen)
        choices = self.chooser(_joined(stage, first / FAR_M, tips / FAR_M))

        seen = torch.cat([at.now.seen, at.first.seen], 1)
        shapes = self.shape(torch.cat([at.now.surfaces, at.first.surfaces], 1) / NEAR_M).relu().mean(2).log1p() * seen
        around = torch.cat([now[:, 1:], tips], 1) - now[:, :1]
        around = around / (around.norm(dim=-1, keepdim=True) + NEAR_M)
        inputs = _joined(stage, now / FAR_M, first / FAR_M, 2 * around, 2 * shapes, seen, at.hands / HAND_UNITS)
        features = self.trunk(inputs)
        outputs = (features @ torch.stack(list(self.heads)))[at.stage // LOOKS, torch.arange(len(stage))]
        waypoints = self.means[at.stage] + self.spreads[at.stage] * outputs.view(-1, *self.means.shape[1:])
        modes = self.modes(features).view(-1, HANDS, MODES)
        return Proposal(choices[:, : len(MOVERS)], choices[:, len(MOVERS) :], modes, waypoints)


def _joined(*parts: Tensor) -> Tensor:
    return torch.cat([part.flatten(1) for part in parts], 1)


def _perceptron(*widths: int) -> nn.Sequential:
    layers = [layer for pair in pairwise(widths) for layer in (nn.Linear(*pair), nn.SiLU())]
    return nn.Sequential(*layers[:-1])
