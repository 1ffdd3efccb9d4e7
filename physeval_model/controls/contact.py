"""The two contact images. Distances are in metres, 0 on overlap, at most `RANGE_M`, and inf where nothing is drawn."""

from functools import cache

import numpy as np
from jaxtyping import Float

from physeval_model.controls.hands import PALM, hand_fields
from physeval_model.geometry.cloud import build_cloud
from physeval_model.geometry.drawing import Canvas
from physeval_model.geometry.fields import join_fields
from physeval_model.geometry.proximity import Obstacles, distance_image
from physeval_model.robot.robot import Robot
from physeval_model.scene.scene import NO_TABLE

_no_points = cache(lambda: build_cloud(np.empty((0, 3))))


def cloud_obstacles(points_world: Float[np.ndarray, "point 3"]) -> Obstacles:
    """A reference scene of which nothing is known but its depth."""
    return Obstacles(build_cloud(points_world), NO_TABLE, join_fields([]), np.empty((0, 4, 4)))


def robot_to_scene(drawn: Canvas, obstacles: Obstacles) -> Float[np.ndarray, "height width"]:
    """From each pixel of the future robot, `drawn` alone in the future camera, to the reference scene without it."""
    return distance_image(drawn, obstacles)


def scene_to_gripper(robot: Robot, Ts_world_link: np.ndarray, reference: Canvas) -> Float[np.ndarray, "height width"]:
    """From each pixel of the reference scene to the nearest future finger. Blank for a robot with no gripper."""
    # Drawn in the reference camera: only there does every scene point have a pixel.
    if not robot.grippers:
        return np.full_like(reference.nearness, np.inf)
    hands = hand_fields(robot)
    obstacles = Obstacles(_no_points(), NO_TABLE, hands.fields, Ts_world_link[hands.links])
    return distance_image(reference, obstacles, np.flatnonzero(hands.roles != PALM))
