"""The control images of all cameras through a chunk, drawn on the device that will encode them."""

from collections.abc import Mapping
from functools import cache
from typing import NamedTuple

import numpy as np
import torch
from jaxtyping import Float, UInt8
from torch import Tensor

from physeval_model.controls.colours import heatmap
from physeval_model.controls.contact import cloud_obstacles
from physeval_model.controls.hands import PALM, hand_fields
from physeval_model.controls.images import draw_controls
from physeval_model.geometry.drawing import STUDIO, Canvas, reciprocal
from physeval_model.geometry.fields import RANGE_M
from physeval_model.geometry.poses import transform
from physeval_model.geometry.torch_distances import DeviceFields, to_cloud
from physeval_model.geometry.torch_drawing import DeviceLayer
from physeval_model.robot.robot import Robot
from physeval_model.scene.sighting import robot_layer

SHADES = 2**16
"""Distances at which the heatmap's colour is looked up."""


class Clip(NamedTuple):
    """As `Controls`."""

    motion: UInt8[Tensor, "frame camera height width 4"]
    robot_to_scene_m: Float[Tensor, "frame camera height width"]
    scene_to_gripper_m: Float[Tensor, "frame camera height width"]


def draw_clip(
    robot: Robot,
    Ts_world_link: Float[np.ndarray, "frame link 4 4"],
    scenery: Mapping[str, Canvas],
    device: torch.device,
) -> Clip:
    """`scenery` is each camera's depth of the reference scene, without the robot. All have the size to be drawn."""
    if device.type == "cuda":
        return draw_with_torch(robot, Ts_world_link, scenery, device)
    obstacles = cloud_obstacles(scenery_cloud(scenery))
    drawn = [
        [draw_controls(robot, name, Ts, seen, obstacles) for name, seen in scenery.items()] for Ts in Ts_world_link
    ]
    kinds = (np.array([[controls[kind] for controls in frame] for frame in drawn]) for kind in range(len(Clip._fields)))
    return Clip._make(torch.as_tensor(images, device=device) for images in kinds)


def draw_with_torch(
    robot: Robot,
    Ts_world_link: Float[np.ndarray, "frame link 4 4"],
    scenery: Mapping[str, Canvas],
    device: torch.device,
) -> Clip:
    nearness = torch.as_tensor(np.array([seen.nearness for seen in scenery.values()]), device=device)
    cloud, shape = torch.as_tensor(scenery_cloud(scenery), device=device), (len(Ts_world_link), *nearness.shape)
    cameras = [seen.camera for seen in scenery.values()] * len(Ts_world_link)
    Ts_world_camera = np.array([robot.cameras[name].pose(Ts) for Ts in Ts_world_link for name in scenery])
    drawn = _layer(robot, device).draw(cameras, Ts_world_camera, Ts_world_link.repeat(len(scenery), axis=0), STUDIO)

    motion = drawn.rgb.new_zeros(*shape, 4)
    motion.view(-1, 4)[drawn.pixels] = torch.nn.functional.pad(drawn.rgb, (0, 1), value=255)
    robot_to_scene_m, scene_to_gripper_m = cloud.new_full((2, *shape), torch.inf)
    robot_to_scene_m.view(-1)[drawn.pixels] = to_cloud(drawn.points_world, cloud)
    if robot.grippers and len(cloud):
        hands = hand_fields(robot)
        Ts_world_body, fingers = Ts_world_link[:, hands.links], np.flatnonzero(hands.roles != PALM)
        scene_to_gripper_m[:, nearness > 0] = _hands(robot, device).distances(cloud, Ts_world_body, fingers)
    return Clip(motion, robot_to_scene_m, scene_to_gripper_m)


def heatmaps(distance_m: Float[Tensor, "*n"]) -> UInt8[Tensor, "*n 3"]:
    """As `heatmap`."""
    shades = (distance_m * ((SHADES - 1) / RANGE_M)).clamp(0, SHADES - 1).round().long()
    return _palette(distance_m.device)[shades.masked_fill(distance_m.isinf(), SHADES)]


def scenery_cloud(scenery: Mapping[str, Canvas]) -> Float[np.ndarray, "point 3"]:
    """In the order of the pixels."""
    clouds = [
        transform(seen.T_world_camera, seen.camera.unproject(reciprocal(seen.nearness))[seen.nearness > 0])
        for seen in scenery.values()
    ]
    return np.concatenate(clouds, dtype=np.float32)


@cache
def _layer(robot: Robot, device: torch.device) -> DeviceLayer:
    return DeviceLayer(robot_layer(robot), device)


@cache
def _hands(robot: Robot, device: torch.device) -> DeviceFields:
    return DeviceFields(hand_fields(robot).fields, device)


@cache
def _palette(device: torch.device) -> UInt8[Tensor, "shade 3"]:
    distances_m = np.append(np.linspace(0, RANGE_M, SHADES), np.inf).astype(np.float32)
    return torch.as_tensor(heatmap(distances_m[None])[0], device=device)
