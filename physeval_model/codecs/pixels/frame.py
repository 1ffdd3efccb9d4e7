"""One frame of the `pixels` codec. The last of a stride is the next reference, and all that is remembered."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from jaxtyping import Float

from physeval_model.codecs.pixels.grid import SUPERSAMPLING, Grid, depth_of, enlarged
from physeval_model.controls.contact import cloud_obstacles
from physeval_model.controls.images import draw_controls, draw_robot
from physeval_model.geometry.camera import Camera
from physeval_model.geometry.drawing import Canvas, reciprocal
from physeval_model.geometry.poses import transform
from physeval_model.geometry.proximity import Obstacles
from physeval_model.robot.robot import Robot
from physeval_model.scene.sighting import MOST_CALIBRATION_ERROR_M
from physeval_model.world import Controls, Observation, Size, View


@dataclass(frozen=True, eq=False)
class Reference:
    robot: Robot
    grid: Grid
    pictures: Float[np.ndarray, "camera height width 4"]
    joints: Float[np.ndarray, " joint"]
    servo: Float[np.ndarray, " joint"]
    """Where the joints would be with nothing in the way."""

    def controls(self, name: str, camera: Camera, Ts_world_link: Float[np.ndarray, "link 4 4"]) -> Controls:
        """Of the robot at these future poses, against this frame's own depth."""
        scenery = self._scenery[name]
        nearness = cv2.resize(scenery.nearness, camera.size, interpolation=cv2.INTER_NEAREST_EXACT)
        canvas = Canvas(camera, scenery.T_world_camera, scenery.rgb, nearness)
        return draw_controls(self.robot, name, Ts_world_link, canvas, self._obstacles)

    @cached_property
    def _scenery(self) -> dict[str, Canvas]:
        """Each camera's depth, less every pixel that the robot may have a share in."""
        Ts_world_link, canvases = self.robot.link_poses(self.joints), {}
        for (name, mount), picture in zip(self.robot.cameras.items(), self.pictures, strict=True):
            drawn = draw_robot(self.robot, name, mount.camera.resized(self.grid.drawn_size), Ts_world_link, False)
            # The robot's nearest point within each pixel of the picture and a rim around it.
            window, middle = np.ones((SUPERSAMPLING + 2,) * 2, np.uint8), slice(SUPERSAMPLING // 2, None, SUPERSAMPLING)
            robot_m, depth_m = reciprocal(cv2.dilate(drawn.nearness, window)[middle, middle]), depth_of(picture)
            in_front = depth_m < robot_m - MOST_CALIBRATION_ERROR_M
            canvas = Canvas.blank(mount.camera.resized(self.grid.size), drawn.T_world_camera)
            canvas.nearness = reciprocal(depth_m * ((robot_m == 0) | in_front))
            canvases[name] = canvas
        return canvases

    @cached_property
    def _obstacles(self) -> Obstacles:
        clouds = [
            transform(canvas.T_world_camera, canvas.camera.unproject(reciprocal(canvas.nearness))[canvas.nearness > 0])
            for canvas in self._scenery.values()
        ]
        return cloud_obstacles(np.concatenate(clouds))


@dataclass(frozen=True, eq=False)
class Frame(Observation):
    pictures: Float[np.ndarray, "camera height width 4"]
    joints: Float[np.ndarray, " joint"]
    attempted_joints: Float[np.ndarray, " joint"]
    reference: Reference
    """The frame at which this one's stride began."""

    def views(self, cameras: Sequence[str] | None = None, size: Size | None = None) -> dict[str, View]:
        robot = self.reference.robot
        pictures = dict(zip(robot.cameras, self.pictures, strict=True))
        return {name: enlarged(pictures[name], c.size) for name, c in robot.select_cameras(cameras, size).items()}

    def controls(self, cameras: Sequence[str] | None = None, size: Size | None = None) -> dict[str, Controls]:
        robot = self.reference.robot
        future = robot.link_poses(self.attempted_joints)
        return {
            name: self.reference.controls(name, c, future) for name, c in robot.select_cameras(cameras, size).items()
        }
