"""One frame of predicted video. The last of a stride is the next reference."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np
from jaxtyping import Float

from physeval_model.codecs.video.pictures import Picture, Rig, alike, depth_of, nearest, view_of
from physeval_model.controls.clip import scenery_cloud
from physeval_model.controls.contact import cloud_obstacles
from physeval_model.controls.images import draw_controls, draw_robot
from physeval_model.geometry.camera import Camera
from physeval_model.geometry.drawing import Canvas, reciprocal
from physeval_model.geometry.proximity import Obstacles
from physeval_model.scene.sighting import MOST_CALIBRATION_ERROR_M, grown
from physeval_model.world import Controls, Observation, Size, View


class Origin(NamedTuple):
    """What an episode keeps of its start."""

    views: Mapping[str, View]
    pictures: Sequence[Picture]
    instruction: str


@dataclass(frozen=True, eq=False)
class Reference:
    rig: Rig
    origin: Origin
    pictures: Sequence[Picture]
    joints: Float[np.ndarray, " joint"]
    servo: Float[np.ndarray, " joint"]
    """Where the joints would be with nothing in the way."""

    @property
    def hindrance(self) -> Float[np.ndarray, " gripper"]:
        """Metres by which each opening is wider than its servo's."""
        return (self.joints - self.servo)[self.rig.openings]

    def controls(self, name: str, camera: Camera, Ts_world_link: Float[np.ndarray, "link 4 4"]) -> Controls:
        """Of the robot at these future poses, against this frame's own depth."""
        scenery = self.scenery[name]
        canvas = Canvas(camera, scenery.T_world_camera, nearest(scenery.nearness, camera.size))
        return draw_controls(self.rig.robot, name, Ts_world_link, canvas, self._obstacles)

    @cached_property
    def scenery(self) -> dict[str, Canvas]:
        """Each camera's depth, less every pixel that the robot may have a share in."""
        robot, times = self.rig.robot, self.rig.supersampling
        Ts_world_link, canvases = robot.link_poses(self.joints), {}
        for (name, camera), picture in zip(self.rig.cameras.items(), self.pictures, strict=True):
            drawn = draw_robot(robot, name, self.rig.drawn_cameras[name], Ts_world_link, False)
            # The robot's nearest point within each pixel of the picture and a rim around it.
            window, middle = np.ones((times + 2,) * 2, np.uint8), slice(times // 2, None, times)
            robot_m, depth_m = reciprocal(cv2.dilate(drawn.nearness, window)[middle, middle]), depth_of(picture)
            in_front = depth_m < robot_m - MOST_CALIBRATION_ERROR_M
            canvases[name] = Canvas.blank(camera, drawn.T_world_camera)
            canvases[name].nearness = reciprocal(depth_m * ((robot_m == 0) | in_front))
        return canvases

    @cached_property
    def _obstacles(self) -> Obstacles:
        return cloud_obstacles(scenery_cloud(self.scenery))


@dataclass(frozen=True, eq=False)
class Frame(Observation):
    pictures: Sequence[Picture]
    joints: Float[np.ndarray, " joint"]
    attempted_joints: Float[np.ndarray, " joint"]
    reference: Reference
    """The frame at which this one's stride began."""

    def views(self, cameras: Sequence[str] | None = None, size: Size | None = None) -> dict[str, View]:
        chosen = self.reference.rig.robot.select_cameras(cameras, size)
        return {name: self._view(name, camera.size) for name, camera in chosen.items()}

    def controls(self, cameras: Sequence[str] | None = None, size: Size | None = None) -> dict[str, Controls]:
        robot = self.reference.rig.robot
        future = robot.link_poses(self.attempted_joints)
        return {
            name: robot.cameras[name].distorted_controls(self.reference.controls(name, camera, future))
            for name, camera in robot.select_cameras(cameras, size).items()
        }

    def _view(self, name: str, size: Size) -> View:
        rig, origin = self.reference.rig, self.reference.origin
        index, photograph = list(rig.cameras).index(name), origin.views[name]
        picture, first = self.pictures[index], origin.pictures[index]
        rgb, depth_m = view_of(picture, size)
        if picture is first or (rig.sharpened and rig.robot.cameras[name].fixed):
            # A thing that has left may have reached into the next pixel by too little to change it.
            unchanged = nearest(~grown(~alike(picture, first), 1), size)
            cv2.copyTo(cv2.resize(photograph.rgb, size, interpolation=cv2.INTER_AREA), unchanged.view(np.uint8), rgb)
            np.copyto(depth_m, nearest(photograph.depth_m, size), where=unchanged)
        return rig.robot.cameras[name].distorted(View(rgb, depth_m))
