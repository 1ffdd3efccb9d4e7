"""All three control images of one camera at one future moment."""

import numpy as np
from jaxtyping import Float

from physeval_model.controls.contact import robot_to_scene, scene_to_gripper
from physeval_model.geometry.camera import Camera
from physeval_model.geometry.drawing import STUDIO, Canvas
from physeval_model.geometry.proximity import Obstacles
from physeval_model.robot.robot import Robot
from physeval_model.scene.sighting import robot_layer
from physeval_model.world import Controls


def draw_robot(
    robot: Robot, name: str, camera: Camera, Ts_world_link: Float[np.ndarray, "link 4 4"], coloured: bool = True
) -> Canvas:
    """The robot alone, from where its joints put the camera. Its `rgba` is the motion image."""
    canvas = Canvas.blank(camera, robot.cameras[name].pose(Ts_world_link))
    canvas.paint(robot_layer(robot), Ts_world_link, STUDIO if coloured else None)
    return canvas


def draw_controls(
    robot: Robot, name: str, Ts_world_link: Float[np.ndarray, "link 4 4"], reference: Canvas, obstacles: Obstacles
) -> Controls:
    """`reference` is this camera's depth of the reference scene, without the robot. It sets the size."""
    drawn = draw_robot(robot, name, reference.camera, Ts_world_link)
    return Controls(
        drawn.rgba,
        robot_to_scene(drawn, obstacles),
        scene_to_gripper(robot, Ts_world_link, reference),
    )
