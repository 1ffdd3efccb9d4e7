"""What the policy sees: the pixels of every camera, placed in the world by their depth."""

import numpy as np
from jaxtyping import Float

from physeval_model.geometry.poses import transform
from physeval_model.robot.robot import Robot
from physeval_model.world import Observation, View

FIXED_SIZE, WRIST_SIZE = (160, 120), (80, 60)
POSITION, COLOUR, AREA = slice(0, 3), slice(3, 6), 6
"""A pixel's columns: metres, RGB from 0 to 1, and the square centimetres that it covers."""


def small_views(robot: Robot, observation: Observation) -> dict[str, View]:
    return {
        name: mount.rectified(observation.views([name], FIXED_SIZE if mount.fixed else WRIST_SIZE)[name])
        for name, mount in robot.cameras.items()
    }


def placed_pixels(robot: Robot, views: dict[str, View], joints: np.ndarray) -> Float[np.ndarray, "pixel 7"]:
    """A pixel without depth has no area."""
    Ts_world_link, rows = robot.link_poses(joints), []
    for name, (rgb, depth_m) in views.items():
        mount, depth_m = robot.cameras[name], np.nan_to_num(depth_m, posinf=0)
        camera = mount.camera.resized((depth_m.shape[1], depth_m.shape[0]))
        points = transform(mount.pose(Ts_world_link), camera.unproject(depth_m))
        area_cm2 = (100 * depth_m) ** 2 / (camera.fx * camera.fy)
        rows.append(np.dstack([points, rgb / np.float32(255), area_cm2]).reshape(-1, 7))
    return np.concatenate(rows, dtype=np.float32)
