"""The renderer for a GPU: many pictures of one layer at once, in torch, by the method of `outlines` and `shading`."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from jaxtyping import Float, Int, UInt8
from torch import Tensor

from physeval_model.geometry.camera import Camera
from physeval_model.geometry.drawing import Layer, Light
from physeval_model.geometry.outlines import NEAR_M
from physeval_model.geometry.poses import invert


class Fragments(NamedTuple):
    """The pixels at which something is seen, numbered through all the pictures."""

    pixels: Int[Tensor, " pixel"]
    points_world: Float[Tensor, "pixel 3"]
    rgb: UInt8[Tensor, "pixel 3"]


class DeviceLayer:
    def __init__(self, layer: Layer, device: torch.device) -> None:
        self._device = device
        self._vertices = self._put(np.column_stack([layer.vertices, np.ones(len(layer.vertices))]))
        self._faces, self._textures = self._put(layer.faces).long(), self._put(layer.textures).long()
        self._body_of_vertex = self._put(layer.body_of_vertex).long()
        self._normals, self._texels = self._put(layer.normals), self._put(layer.texels)
        self._atlas = self._put(layer.atlas.view(np.uint8).reshape(-1, 4)[:, :3])

    def draw(
        self,
        cameras: Sequence[Camera],
        Ts_world_camera: Float[np.ndarray, "picture 4 4"],
        Ts_world_body: Float[np.ndarray, "picture body 4 4"],
        light: Light,
    ) -> Fragments:
        """There is a camera for each picture, and all have one size."""
        width, height = cameras[0].size
        lenses = np.array([[[c.fx, 0, c.cx, 0], [0, c.fy, c.cy, 0], [0, 0, 1, 0]] for c in cameras])
        projections = self._put((lenses @ invert(Ts_world_camera))[:, None] @ Ts_world_body)
        # Each vertex as depth × (column, row, 1), in double precision, which leaves no cracks between faces.
        projected = (projections[:, self._body_of_vertex] * self._vertices[:, None]).sum(dim=-1)
        pixels, faces, weights = _rasterise(projected, self._faces, width, height)

        pictures, bodies = pixels // (width * height), self._body_of_vertex[self._faces[faces, 0]]
        T = self._put(Ts_world_body[..., :3, :]).float()[pictures, bodies]
        points = (weights * self._vertices.float()[self._faces[faces]]).sum(dim=1)
        ambient, directions, lamps = (self._put(part).float() for part in light)
        normals = (T[:, None, :, :3] * self._normals[faces][:, :, None]).sum(dim=-1)
        gains = (weights * (ambient + (normals @ directions.T).clamp(min=0) @ lamps)).sum(dim=1)
        rgb = self._colours(faces, (weights * self._texels[faces]).sum(dim=1)) * gains
        return Fragments(pixels, (T * points[:, None]).sum(dim=-1), rgb.round().clamp(0, 255).byte())

    def _colours(self, faces: Int[Tensor, " pixel"], texels: Float[Tensor, "pixel 2"]) -> Float[Tensor, "pixel 3"]:
        origin, rows, columns = self._textures[faces].T
        last = torch.stack([columns, rows], dim=1) - 1
        texels = texels.clamp(min=0).minimum(last)
        (left, top), (right, bottom) = texels.floor().long().T, texels.ceil().long().T
        a, b, c, d = (self._atlas[origin + y * columns + x].float() for y in (top, bottom) for x in (left, right))
        across, down = texels.frac().split(1, dim=1)
        return a.lerp(b, across).lerp(c.lerp(d, across), down)

    def _put(self, array: np.ndarray) -> Tensor:
        return torch.as_tensor(array, device=self._device)


def _rasterise(
    projected: Float[Tensor, "picture vertex 3"], faces: Int[Tensor, "face 3"], width: int, height: int
) -> tuple[Int[Tensor, " pixel"], Int[Tensor, " pixel"], Float[Tensor, "pixel corner 1"]]:
    """The pixels that are covered, the nearest face at each, and the weights of its corners there."""
    corners = projected[:, faces].flatten(0, 1)
    # A corner's weight at a pixel is its edge × (column, row, 1), and the three weights add up to 1 / depth.
    edges = torch.linalg.cross(corners.roll(1, dims=1), corners.roll(-1, dims=1))
    volumes = (edges[:, 0] * corners[:, 0]).sum(dim=-1)
    edges = edges / volumes[:, None, None]
    u, v, depth = corners.unbind(dim=-1)
    outside = torch.stack([u < 0, u > (width - 1) * depth, v < 0, v > (height - 1) * depth, depth < NEAR_M])
    cut, heights = outside[-1].any(dim=-1), v / depth.clamp(min=NEAR_M)
    top = heights.amin(dim=1).masked_fill(cut, 0).clamp(0, height)
    bottom = heights.amax(dim=1).masked_fill(cut, height).clamp(-1, height - 1)
    triangles, rows = _between(top, bottom.masked_fill(outside.all(dim=-1).any(dim=0) | (volumes < 1e-12), -1))

    slopes, per_row, offsets = edges[triangles].unbind(dim=-1)
    at_zero = per_row * rows[:, None] + offsets
    crossings = -at_zero / slopes
    left = (crossings - 1e-4).where(slopes > 0, 0).amax(dim=1).clamp(0, width)
    right = (crossings + 1e-4).where(slopes < 0, width).amin(dim=1).clamp(-1, width - 1)
    spans, columns = _between(left, right.masked_fill(((slopes == 0) & (at_zero < 0)).any(dim=1), -1))

    nearness = (slopes.sum(dim=1)[spans] * columns + at_zero.sum(dim=1)[spans]).float()
    # The bits of positive floats sort as the floats do, so one maximum finds the nearest span and keeps its number.
    ranks = (nearness.view(torch.int32).long() << 32 | spans).where((nearness > 0) & (nearness < 1 / NEAR_M), 0)
    places = ((triangles // len(faces) * height + rows) * width)[spans] + columns
    nearest = ranks.new_zeros(len(projected) * height * width).scatter_reduce_(0, places, ranks, "amax")
    (pixels,) = nearest.nonzero(as_tuple=True)
    spans = nearest[pixels] & 0xFFFFFFFF
    weights = slopes[spans] * (pixels % width)[:, None] + at_zero[spans]
    return pixels, triangles[spans] % len(faces), (weights / weights.sum(dim=1, keepdim=True)).float()[..., None]


def _between(low: Float[Tensor, " range"], high: Float[Tensor, " range"]) -> tuple[Tensor, Tensor]:
    """Every whole number in every range: its range, and the number."""
    first = low.ceil().long()
    counts = (high.floor().long() - first + 1).clamp(min=0)
    ranges = torch.repeat_interleave(counts)
    return ranges, torch.arange(len(ranges), device=low.device) + (first + counts - counts.cumsum(0))[ranges]
