"""All cameras in one video: a square tile for each, with colour in the upper row and depth in the lower.

Under the views runs a grey gauge for each gripper. A stock trunk has no other place for the fingers' opening.
"""

from collections.abc import Sequence

import numpy as np
import torch
from jaxtyping import Float
from torch import Tensor

from physeval_model.codecs.video.codec import Clip
from physeval_model.codecs.video.pictures import Rig
from physeval_model.codecs.wan.config import WanConfig
from physeval_model.codecs.wan.depth_colours import coloured, uncoloured
from physeval_model.robot.robot import Robot

GAUGE_SHARE = 8
"""The gauges take this part of a tile's height, which a 4:3 view leaves free anyway."""
COARSE_TILE = 128
"""Below this, a finger may be thinner than a pixel."""

Frames = Float[Tensor, "frame height width 3"]
"""From −1 to 1."""


def letterboxed(robot: Robot, tile: int) -> Rig:
    """Each camera keeps its proportions."""
    cameras = {}
    for name, mount in robot.cameras.items():
        width, height = mount.camera.size
        scale = min(tile / width, (tile - tile // GAUGE_SHARE) / height)
        cameras[name] = mount.camera.resized((max(1, round(scale * width)), max(1, round(scale * height))))
    return Rig(robot, cameras, supersampling=2 if tile < COARSE_TILE else 1)


class Mosaic:
    def __init__(self, rig: Rig, config: WanConfig, device: torch.device) -> None:
        self._tile, self._range_m, self._device = config.tile, config.depth_range_m, device
        self._widest_m = rig.robot.upper[rig.openings]
        tile, gauge, self._windows = config.tile, config.tile // GAUGE_SHARE, []
        for index, camera in enumerate(rig.cameras.values()):
            top = min((tile - camera.height) // 2, tile - gauge - camera.height)
            left = index * tile + (tile - camera.width) // 2
            self._windows.append(np.s_[:, top : top + camera.height, left : left + camera.width])
        ends = np.linspace(0, tile * len(rig.cameras), len(rig.openings) + 1).astype(int).tolist()
        self._gauges = [np.s_[:, tile - gauge : tile, ends[i] : ends[i + 1]] for i in range(len(rig.openings))]

    def row(self, images: Sequence[Tensor], openings_m: Float[np.ndarray, "frame gripper"] | None = None) -> Frames:
        """From each camera's RGB video, from 0 to 1."""
        row = torch.full((len(images[0]), self._tile, self._tile * len(images), 3), -1.0, device=self._device)
        for window, image in zip(self._windows, images, strict=True):
            row[window] = 2 * image - 1
        if openings_m is not None:
            # The root makes a gauge finest about 0, so that free fingers follow their servo closely.
            levels = np.sign(openings_m) * np.sqrt(np.abs(openings_m / self._widest_m).clip(max=1))
            for gauge, level in zip(self._gauges, torch.as_tensor(levels.T).to(row), strict=True):
                row[gauge] = level[:, None, None, None]
        return row

    def frames(self, clip: Clip) -> Frames:
        """The gauges show how much wider the fingers are than their servo wants."""
        videos = [torch.as_tensor(video, dtype=torch.float32, device=self._device) for video in clip[0]]
        colour = self.row([video[..., :3] for video in videos], clip[1])
        return torch.cat([colour, self.row([coloured(video[..., 3], self._range_m) for video in videos])], dim=1)

    def clip(self, frames: Frames) -> Clip:
        """The inverse of `frames`."""
        colour, depth = ((frames + 1) / 2).split(self._tile, dim=1)
        video = [
            torch.cat([colour[window], uncoloured(depth[window], self._range_m)[..., None]], dim=-1).cpu().numpy()
            for window in self._windows
        ]
        levels = np.zeros((len(frames), len(self._gauges)))
        for index, gauge in enumerate(self._gauges):
            levels[:, index] = frames[gauge].flatten(1).median(dim=1).values.cpu().numpy()
        return video, levels * np.abs(levels) * self._widest_m
