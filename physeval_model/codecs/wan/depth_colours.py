"""Depth as colours that a VAE of RGB video keeps, and back."""

import math

import torch
from jaxtyping import Float
from torch import Tensor

from physeval_model.codecs.video.pictures import DEPTH_DECAY

CORNERS = (0, 0, 0), (0, 0, 1), (0, 1, 1), (0, 1, 0), (1, 1, 0), (1, 0, 0)
"""From none or too far, to nearest, along edges of the colour cube: five times the range of a grey."""
FURTHEST = 0.4
"""Where on the first edge the furthest depth lies. What is decoded below half of this is no depth."""


def coloured(code: Float[Tensor, "*n"], range_m: tuple[float, float]) -> Float[Tensor, "*n 3"]:
    """From a picture's coded depth. What is nearer than the range counts as its near end."""
    near, far = _codes(range_m)
    along = torch.where(code < far, 0, FURTHEST + (code - far) * ((len(CORNERS) - 1 - FURTHEST) / (near - far)))
    passed = (along[..., None] - torch.arange(len(CORNERS) - 1, device=code.device)).clamp(0, 1)
    return (passed[..., None] * code.new_tensor(CORNERS).diff(dim=0)).sum(dim=-2)


def uncoloured(rgb: Float[Tensor, "*n 3"], range_m: tuple[float, float]) -> Float[Tensor, "*n"]:
    """The coded depth whose colour is nearest."""
    (near, far), corners = _codes(range_m), rgb.new_tensor(CORNERS)
    offsets, edges = rgb[..., None, :] - corners[:-1], corners.diff(dim=0)
    shares = (offsets * edges).sum(dim=-1).clamp(0, 1)
    edge = (offsets - shares[..., None] * edges).square().sum(dim=-1).argmin(dim=-1, keepdim=True)
    along = (edge + shares.gather(-1, edge))[..., 0]
    code = far + (along - FURTHEST).clamp(min=0) * ((near - far) / (len(CORNERS) - 1 - FURTHEST))
    return torch.where(along < FURTHEST / 2, 0, code)


def _codes(range_m: tuple[float, float]) -> tuple[float, float]:
    return math.exp(-DEPTH_DECAY * range_m[0]), math.exp(-DEPTH_DECAY * range_m[1])
