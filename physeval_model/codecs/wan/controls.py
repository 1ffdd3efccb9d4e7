"""A stride's controls as RGB videos of one row of the mosaic, from the reference's moment on."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from physeval_model.codecs.injection import Control
from physeval_model.codecs.video.pictures import nearest
from physeval_model.codecs.video.stride import Stride
from physeval_model.codecs.wan.mosaic import Frames, Mosaic
from physeval_model.controls.clip import draw_clip, heatmaps
from physeval_model.controls.sheet import BLANK_RGB
from physeval_model.geometry.drawing import Canvas

VIDEOS: dict[Control, int] = {"motion": 1, "contact": 2, "action_maps": 1}


def control_videos(
    stride: Stride, wanted: Collection[Control], mosaic: Mosaic, device: torch.device
) -> dict[Control, list[Frames]]:
    stride, videos = stride.from_reference(), dict[Control, list[Frames]]()
    openings_m = stride.attempted[:, stride.rig.openings]
    if "action_maps" in wanted:
        videos["action_maps"] = [
            mosaic.row([torch.as_tensor(v, device=device) for v in stride.action_maps()], openings_m)
        ]
    if "motion" in wanted or "contact" in wanted:
        Ts_world_link = stride.robot.link_poses(stride.attempted)
        motion, *distances_m = draw_clip(stride.robot, Ts_world_link, _scenery(stride, "contact" in wanted), device)
        if "motion" in wanted:
            rgb = torch.where(motion[..., 3:] > 0, motion[..., :3], motion.new_tensor(BLANK_RGB))
            videos["motion"] = [mosaic.row(_by_camera(stride, rgb), openings_m)]
        if "contact" in wanted:
            videos["contact"] = [mosaic.row(_by_camera(stride, heatmaps(m + stride.further_m))) for m in distances_m]
    return videos


def _scenery(stride: Stride, measured: bool) -> dict[str, Canvas]:
    """All cameras are drawn at one size, so smaller ones are extended to the right and downwards."""
    cameras, canvases = stride.rig.drawn_cameras, {}
    width, height = np.max([camera.size for camera in cameras.values()], axis=0).tolist()
    for name, camera in cameras.items():
        canvas = canvases[name] = Canvas.blank(replace(camera, width=width, height=height), np.eye(4))
        if measured:
            seen = stride.reference.scenery[name]
            canvas.T_world_camera = seen.T_world_camera
            canvas.nearness[: camera.height, : camera.width] = nearest(seen.nearness, camera.size)
    return canvases


def _by_camera(stride: Stride, drawn: Tensor) -> list[Tensor]:
    """From 8-bit images at the size drawn."""
    averaged = torch.nn.functional.avg_pool2d(drawn.flatten(0, 1).movedim(-1, 1) / 255, stride.rig.supersampling)
    images = averaged.movedim(1, -1).unflatten(0, drawn.shape[:2])
    return [images[:, i, : camera.height, : camera.width] for i, camera in enumerate(stride.rig.cameras.values())]
