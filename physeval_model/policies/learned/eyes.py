"""The network's first half: it weighs every pixel, and pools them into two keypoints and the surfaces around them."""

from typing import NamedTuple

import torch
from jaxtyping import Float, Int
from torch import Tensor, nn

from physeval_model.policies.learned.pixels import AREA, COLOUR, POSITION

KEYPOINTS = 2
"""The thing that is handled, and the one that it must reach or miss."""
WIDTH = 24
STRAY_M = 0.1
GLIMPSE_CM2 = 1.0


class Sight(NamedTuple):
    keypoints: Float[Tensor, "batch keypoint 3"]
    surfaces: Float[Tensor, "batch keypoint point 3"]
    """Points spread over the weighed pixels, from the keypoint."""
    seen: Float[Tensor, "batch keypoint 1"]
    """From 0, when no pixel has weight, towards 1."""


class Eyes(nn.Module):
    def __init__(self, tasks: int) -> None:
        super().__init__()
        self.features = nn.Sequential(nn.Linear(4, WIDTH), nn.ReLU(), nn.Linear(WIDTH, WIDTH), nn.ReLU())
        self.queries = nn.Parameter(torch.zeros(tasks, KEYPOINTS, WIDTH))

    def forward(
        self, pixels: Float[Tensor, "batch pixel 7"], task: Int[Tensor, " batch"]
    ) -> Float[Tensor, "batch keypoint pixel"]:
        """The logit of each pixel's belonging to each keypoint."""
        height = pixels[..., 2:3].clamp(-0.05, 0.25)
        return self.queries[task] @ self.features(torch.cat([6 * pixels[..., COLOUR] - 3, 5 * height], -1)).mT


def pool(pixels: Float[Tensor, "batch pixel 7"], logits: Float[Tensor, "batch keypoint pixel"], count: int) -> Sight:
    # Weights reach exactly zero, or the thousands of background pixels would outweigh a small thing.
    weights = (logits / 3).clamp(0, 1) * pixels[:, None, :, AREA] + 1e-12
    points = pixels[..., POSITION].contiguous()
    rough = weights @ points / weights.sum(-1, keepdim=True)
    weights = weights / (1 + (torch.cdist(rough, points) / STRAY_M) ** 4) + 1e-15
    mass = weights.sum(-1, keepdim=True)
    keypoints = weights @ points / mass
    shares = (torch.arange(count) + 0.5) / count
    chosen = torch.searchsorted(weights.cumsum(-1), mass * shares).clamp(max=pixels.shape[1] - 1)
    surfaces = points[torch.arange(len(points))[:, None, None], chosen] - keypoints[:, :, None]
    return Sight(keypoints, surfaces, mass / (mass + GLIMPSE_CM2))
