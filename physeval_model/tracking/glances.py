"""The footage of all depth cameras, placed in the world and grouped by time."""

import heapq
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, UInt8

from physeval_model.errors import InputError
from physeval_model.geometry.camera import Camera
from physeval_model.geometry.poses import invert, transform
from physeval_model.recordings.episode import Episode
from physeval_model.recordings.footage import Frame, filmed_cameras, read_frames
from physeval_model.robot.robot import MountedCamera, Robot
from physeval_model.world import View

GROUP_S = 0.075
"""Frames within this time of each other are looked at together, one of each camera."""
SPACING_M, MOST_ACROSS = 0.0025, 56
"""Of the pixels that are taken around a part."""
NEAREST_M = 0.03


class Glance(NamedTuple):
    """One frame, as a pinhole."""

    camera: Camera
    T_world_camera: Float[np.ndarray, "4 4"]
    view: View
    stamp_s: float
    Ts_world_link: Float[np.ndarray, "link 4 4"]

    def around(
        self, centre: np.ndarray, radius_m: float
    ) -> tuple[Float[np.ndarray, "point 3"], UInt8[np.ndarray, "point 3"], Float[np.ndarray, " point"]]:
        """Points of the world within a sphere, with their colours and depths."""
        camera, middle = self.camera, transform(invert(self.T_world_camera), centre)
        corners = middle + radius_m * np.array([[-1, -1, -0.6], [1, 1, -0.6], [-1, -1, 0.6], [1, 1, 0.6]])
        corners[:, 2] = np.maximum(corners[:, 2], NEAREST_M)
        pixels = np.clip(camera.project(corners), 0, camera.size).astype(int)
        low, high = pixels.min(axis=0), pixels.max(axis=0)
        step = max(1, round(SPACING_M * camera.fx / max(middle[2], NEAREST_M)), (high - low).max() // MOST_ACROSS)
        window = slice(low[1], high[1], step), slice(low[0], high[0], step)
        depth_m = self.view.depth_m[window]
        rows, columns = np.nonzero((depth_m > 0) & (np.abs(depth_m - middle[2]) < radius_m))
        depth_m = depth_m[rows, columns].astype(float)
        x, y = (low[0] + step * columns - camera.cx) / camera.fx, (low[1] + step * rows - camera.cy) / camera.fy
        points = np.column_stack([x * depth_m, y * depth_m, depth_m])
        inside = np.square(points - middle).sum(axis=1) < radius_m**2
        colours = self.view.rgb[window][rows[inside], columns[inside]]
        return transform(self.T_world_camera, points[inside]), colours, depth_m[inside]


def noise_m(depth_m: np.ndarray) -> np.ndarray:
    """Of a stereo camera's depth, with a millimetre for the calibration."""
    return 0.001 + 0.004 * np.square(depth_m)


def depth_cameras(robot: Robot, folder: Path) -> list[str]:
    filmed = filmed_cameras(folder)
    if not (names := [name for name in robot.cameras if filmed.get(name)]):
        raise InputError(
            f"{folder} holds no depth video of any of the cameras {', '.join(robot.cameras)}, and tracking needs one. "
            "`physeval depth` estimates depth for an imported folder."
        )
    return names


def grouped_glances(robot: Robot, episode: Episode, folder: Path) -> Iterator[list[Glance]]:
    def named(name: str) -> Iterator[tuple[float, str, Frame]]:
        return ((frame.stamp_s, name, frame) for frame in read_frames(folder, name))

    group: dict[str, Glance] = {}
    for stamp_s, name, frame in heapq.merge(*map(named, depth_cameras(robot, folder)), key=lambda item: item[0]):
        if group and stamp_s > next(iter(group.values())).stamp_s + GROUP_S:
            yield list(group.values())
            group = {}
        if name not in group:
            group[name] = _glance(robot.cameras[name], frame, robot.link_poses(episode.joints_at(stamp_s)))
    if group:
        yield list(group.values())


def _glance(mount: MountedCamera, frame: Frame, Ts_world_link: np.ndarray) -> Glance:
    assert frame.depth_m is not None
    camera = mount.camera.resized((frame.rgb.shape[1], frame.rgb.shape[0]))
    view = mount.rectified(View(frame.rgb, frame.depth_m))
    return Glance(camera, mount.pose(Ts_world_link), view, frame.stamp_s, Ts_world_link)
