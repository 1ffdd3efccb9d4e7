"""The action as vectors for cross-attention, as in Ctrl-World."""

import torch
from jaxtyping import Float
from torch import Tensor, nn

PERCENTILES = 0.01, 0.99


class PoseEmbedding(nn.Module):
    """Each number is scaled so that the data's percentiles lie at ±1, and goes through three layers."""

    middle: Tensor
    reach: Tensor

    def __init__(self, channels: int, width: int) -> None:
        super().__init__()
        self.register_buffer("middle", torch.zeros(channels))
        self.register_buffer("reach", torch.ones(channels))
        self.layers = nn.Sequential(
            nn.Linear(channels, width), nn.SiLU(), nn.Linear(width, width), nn.SiLU(), nn.Linear(width, width)
        )

    def fit(self, poses: Float[Tensor, "*n channel"]) -> None:
        low, high = poses.flatten(0, -2).float().quantile(poses.new_tensor(PERCENTILES).float(), dim=0)
        self.middle.copy_((low + high) / 2)
        # A number that hardly changed in the sample must not be magnified without bound when it does.
        self.reach.copy_(torch.where(high - low > 1e-3, (high - low) / 2, 1))

    def forward(self, poses: Float[Tensor, "*n channel"]) -> Float[Tensor, "*n width"]:
        return self.layers((poses - self.middle) / self.reach)
