"""Motion images, beside MuJoCo's renderer."""

from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any

import mujoco
import numpy as np
from jaxtyping import Float

from physeval_model.controls.images import draw_robot
from physeval_model.geometry.camera import Camera
from physeval_model.geometry.drawing import Canvas, Layer
from physeval_model.geometry.threads import in_parallel
from physeval_model.robot.robot import Robot
from physeval_model.robot.urdf import meshes_by_link
from physeval_model.twin.layout import Layout, read_layout
from physeval_model.twin.renderer import Renderer
from physeval_model.twin.simulation import Moments
from physeval_model.world import Start, View


class RobotRenderer(Renderer):
    """The twin's renderer with nothing in the scene but the robot, and no shadows."""

    def __init__(self, robot: Robot, layout: Layout) -> None:
        super().__init__(robot)
        self._layout = layout.model_copy(update={"things": ()})

    def views(self, Ts_world_link: Float[np.ndarray, "link 4 4"], cameras: Mapping[str, Camera]) -> dict[str, View]:
        return self.draw(self._layout, Moments(np.empty(0), Ts_world_link, np.empty((0, 4, 4))), cameras)

    def _arrange(self, layout: Layout, moment: Moments) -> None:
        super()._arrange(layout, moment)
        # The robot's geoms come first.
        self._scene.ngeom = len(self._links)
        self._scene.flags[mujoco.mjtRndFlag.mjRND_SHADOW] = 0


def mask_iou(robot: Robot, joints: Float[np.ndarray, "frame joint"], cameras: Mapping[str, Camera]) -> float:
    """The least, over these views, between the robot as it is drawn and its meshes before they were simplified."""
    full, least = full_layer(robot), 1.0
    for Ts in robot.link_poses(joints):
        for name, camera in cameras.items():
            drawn = draw_robot(robot, name, camera, Ts, coloured=False)
            mine, true = drawn.nearness > 0, Canvas.blank(camera, drawn.T_world_camera).draw(full, Ts, None) >= 0
            least = min(least, (mine & true).sum() / (mine | true).sum() if (mine | true).any() else 1.0)
    return float(least)


@lru_cache(maxsize=1)
def full_layer(robot: Robot) -> Layer:
    return Layer(meshes_by_link([robot.urdf.link_map[name] for name in robot.link_names], simplified=False))


def contenders(
    robot: Robot, start: Start, joints: Float[np.ndarray, "frame joint"], cameras: Mapping[str, Camera]
) -> tuple[Callable[[], Any], dict[str, tuple[str, Callable]]]:
    """Both sides get the same meshes and link poses, and give colour and depth for every frame and camera."""
    frames, renderer = robot.link_poses(joints), RobotRenderer(robot, read_layout(start))

    def draw(Ts: np.ndarray) -> None:
        for name, camera in cameras.items():
            draw_robot(robot, name, camera, Ts)

    def theirs() -> None:
        for Ts in frames:
            renderer.views(Ts, cameras)

    return lambda: in_parallel(draw, frames), {"motion_images": ("MuJoCo's renderer", theirs)}
