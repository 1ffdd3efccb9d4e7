"""The two contact images. Distances are in metres, 0 on overlap, at most `RANGE_M`, and inf where nothing is drawn."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from jaxtyping import Float
from scipy.spatial import cKDTree

from physeval_model.controls.hands import PALM, hand_fields
from physeval_model.geometry.drawing import Canvas
from physeval_model.geometry.fields import RANGE_M, Fields, beyond_range, distance
from physeval_model.geometry.poses import transform
from physeval_model.geometry.raster import Intrinsics
from physeval_model.geometry.threads import kernel
from physeval_model.robot.robot import Robot
from physeval_model.scene.scene import NO_TABLE
from physeval_model.scene.sighting import robot_layer

SAME_POINT_M = 0.0003
"""Neighbouring pixels this close in space share one distance."""


@dataclass(frozen=True, eq=False)
class Obstacles:
    """The reference scene, without the robot."""

    cloud: cKDTree
    plane: Float[np.ndarray, " 4"]
    fields: Fields
    Ts_world_body: Float[np.ndarray, "body 4 4"]


def robot_to_scene(
    robot: Robot, Ts_world_link: np.ndarray, drawn: Canvas, faces: np.ndarray, obstacles: Obstacles
) -> Float[np.ndarray, "height width"]:
    """From each pixel of the future robot, `drawn` alone in the future camera, to the reference scene."""
    bodies = np.arange(len(obstacles.Ts_world_body))
    image = _measure(drawn, obstacles.fields, bodies, obstacles.Ts_world_body, obstacles.plane)
    centres, radii = _link_spheres(robot)
    gaps = obstacles.cloud.query((Ts_world_link @ centres)[:, :3, 0], distance_upper_bound=radii.max() + RANGE_M)[0]
    if (near := gaps < radii + RANGE_M).any():
        pixels = np.append(near[robot_layer(robot).body_of_face], False)[faces]
        points = transform(drawn.T_world_camera, drawn.camera.unproject(drawn.view().depth_m)[pixels])
        # Within 2% of the distance, so within 1 mm up to 5 cm.
        gaps = obstacles.cloud.query(points, eps=0.02, distance_upper_bound=RANGE_M, workers=-1)[0]
        image[pixels] = np.minimum(image[pixels], gaps)
    return image


def scene_to_gripper(robot: Robot, Ts_world_link: np.ndarray, reference: Canvas) -> Float[np.ndarray, "height width"]:
    """From each pixel of the reference scene to the nearest future finger. Blank for a robot with no gripper."""
    # Drawn in the reference camera: only there does every scene point have a pixel.
    if not robot.grippers:
        return np.full_like(reference.nearness, np.inf)
    hands = hand_fields(robot)
    return _measure(reference, hands.fields, np.flatnonzero(hands.roles != PALM), Ts_world_link[hands.links], NO_TABLE)


@cache
def _link_spheres(robot: Robot) -> tuple[Float[np.ndarray, "link 4 1"], Float[np.ndarray, " link"]]:
    clouds = [np.concatenate([m.vertices for m in meshes] or [np.zeros((1, 3))]) for meshes in robot.meshes]
    centres = np.array([[*(cloud.min(axis=0) + cloud.max(axis=0)) / 2, 1] for cloud in clouds])
    return centres[..., None], np.array([np.linalg.norm(np.ptp(cloud, axis=0)) / 2 for cloud in clouds])


def _measure(canvas: Canvas, fields: Fields, bodies: np.ndarray, Ts: np.ndarray, plane: np.ndarray) -> np.ndarray:
    Ts_camera_body = np.linalg.inv(canvas.T_world_camera) @ Ts
    return _distances(
        canvas.nearness, canvas.camera.intrinsics, fields, bodies, Ts_camera_body, plane @ canvas.T_world_camera
    )


@kernel
def _distances(
    nearness: np.ndarray, intrinsics: Intrinsics, fields: Fields, bodies: np.ndarray, Ts: np.ndarray, plane: np.ndarray
) -> np.ndarray:
    """Along a row, a body is looked at again only when the surface has gone far enough to be in its range."""
    fx, fy, cx, cy = intrinsics
    image, due = np.full(nearness.shape, np.inf, np.float32), np.empty(len(bodies))
    for row in range(nearness.shape[0]):
        due[:] = 0
        x0, y0, z0, travelled, soonest, nearest = 1e3, 0.0, 0.0, 0.0, 0.0, RANGE_M
        for column in range(nearness.shape[1]):
            if nearness[row, column] <= 0:
                continue
            z = 1.0 / nearness[row, column]
            x, y = (column - cx) / fx * z, (row - cy) / fy * z
            gone = (x - x0) ** 2 + (y - y0) ** 2 + (z - z0) ** 2
            if gone > SAME_POINT_M**2 and gone >= soonest:
                x0, y0, z0, travelled = x, y, z, travelled + np.sqrt(gone)
                nearest, slack = RANGE_M, np.inf
                for i in range(len(bodies)):
                    if due[i] <= travelled:
                        beyond = beyond_range(fields, bodies[i], Ts[bodies[i]], x, y, z)
                        if beyond <= 0:
                            nearest = min(nearest, distance(fields, bodies[i], Ts[bodies[i]], x, y, z))
                        due[i] = travelled + beyond
                    slack = min(slack, due[i] - travelled)
                soonest = max(slack, 0.0) ** 2
            image[row, column] = max(min(nearest, plane[0] * x + plane[1] * y + plane[2] * z + plane[3]), 0.0)
    return image
