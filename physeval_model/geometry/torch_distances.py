"""Distances for a GPU: from many points at once to a cloud, or to rigid bodies. All end at `RANGE_M`."""

import math

import numpy as np
import torch
from jaxtyping import Float
from torch import Tensor

from physeval_model.geometry.cloud_search import SLACK_M
from physeval_model.geometry.fields import RANGE_M, UNIT_M, Fields
from physeval_model.geometry.poses import invert

HALVINGS = 3
CHILDREN = 2**HALVINGS
MOST_POINTS = 2**19
"""That search together. Each takes a few kilobytes while it does."""


def to_cloud(points: Float[Tensor, "point 3"], cloud: Float[Tensor, "other 3"]) -> Float[Tensor, " point"]:
    """All points go down a tree of boxes together, each into the boxes that could hold something nearer."""
    distances = torch.full_like(points[:, 0], RANGE_M)
    levels = _tree(cloud) if len(cloud) else []
    for some, least in zip(points.split(MOST_POINTS), distances.split(MOST_POINTS), strict=True):
        seekers = torch.arange(len(some), device=points.device)
        parents = torch.zeros_like(seekers)
        for level in levels:
            (low, high, member), at = level[:, parents], some[seekers, None]
            least.scatter_reduce_(0, seekers, (member - at).norm(dim=-1).amin(dim=1), "amin")
            gaps = (at.clamp(low, high) - at).norm(dim=-1)
            pairs, children = (gaps < least[seekers, None] - SLACK_M).nonzero(as_tuple=True)
            seekers, parents = seekers[pairs], CHILDREN * parents[pairs] + children
    return distances


def _tree(cloud: Float[Tensor, "point 3"]) -> list[Float[Tensor, "3 parent child 3"]]:
    """For each level, its boxes' lowest corners, their highest, and the points nearest to their middles."""
    depth = max(1, math.ceil(math.log(len(cloud), CHILDREN)))
    cloud = cloud[torch.arange(CHILDREN**depth, device=cloud.device) % len(cloud)]
    # The order among the children of one parent does not matter.
    for halving in range(HALVINGS * (depth - 1)):
        groups = cloud.reshape(2**halving, -1, 3)
        longest = (groups.amax(dim=1, keepdim=True) - groups.amin(dim=1, keepdim=True)).argmax(dim=2, keepdim=True)
        cloud = groups.take_along_dim(groups.take_along_dim(longest, dim=2).argsort(dim=1), dim=1)
    levels = []
    for level in range(depth):
        groups = cloud.reshape(CHILDREN**level, CHILDREN, -1, 3)
        low, high = groups.aminmax(dim=2, keepdim=True)
        middle = (groups - (low + high) / 2).norm(dim=3, keepdim=True).argmin(dim=2, keepdim=True)
        levels.append(torch.stack([low, high, groups.take_along_dim(middle, dim=2)])[:, :, :, 0])
    return levels


class DeviceFields:
    def __init__(self, fields: Fields, device: torch.device) -> None:
        values = torch.as_tensor(fields.values, device=device) * UNIT_M
        self._grids = [[values[at : at + x * y * z].view(x, y, z) for x, y, z, at in s] for s in fields.shapes.tolist()]
        # From a body's frame to its grids' coordinates, which run from −1 to 1, in the order z, y, x.
        scales = 2 * fields.frames[..., 3:] / (fields.shapes[..., :3] - 1)
        shifts = -scales * fields.frames[..., :3] - 1
        self._lenses = np.concatenate([scales[..., None] * np.eye(3), shifts[..., None]], axis=-1)[..., ::-1, :]

    def distances(
        self, points: Float[Tensor, "point 3"], Ts_world_body: Float[np.ndarray, "frame body 4 4"], bodies: np.ndarray
    ) -> Float[Tensor, "frame point"]:
        """To the nearest of `bodies`, and 0 inside one."""
        lenses = torch.as_tensor(self._lenses @ invert(Ts_world_body)[:, :, None]).to(points)
        least = points.new_full((len(Ts_world_body), len(points)), RANGE_M)
        for body in bodies.tolist():
            found = torch.full_like(least, RANGE_M)
            for level, grid in reversed(list(enumerate(self._grids[body]))):
                lens = lenses[:, body, level]
                at = (lens[:, None, :, :3] * points[:, None]).sum(dim=-1) + lens[:, None, :, 3]
                values = torch.nn.functional.grid_sample(grid[None, None], at[None, None], align_corners=True)
                found = values[0, 0, 0].where(at.abs().amax(dim=-1) < 1, found)
            least = least.minimum(found)
        return least.clamp(min=0)
