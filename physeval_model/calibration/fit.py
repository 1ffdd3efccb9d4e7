"""How well the drawn robot explains a camera's depth."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int

from physeval_model.calibration.rig import Rig
from physeval_model.calibration.shots import Shot
from physeval_model.geometry.drawing import Canvas, reciprocal
from physeval_model.robot.robot import Robot
from physeval_model.scene.misfit import NEAREST_M
from physeval_model.scene.sighting import robot_layer

WIDTH = 106


class Fit(NamedTuple):
    """Square metres of each link in the mean shot, of those that are drawn where there is depth."""

    drawn: Float[np.ndarray, " link"]
    met: Float[np.ndarray, " link"]
    """Where depth agrees, and shows neither a table nor a wall."""
    absent: Float[np.ndarray, " link"]
    """Where the camera sees past it."""
    closeness: Float[np.ndarray, " link"]
    """As `met`, but counting more, the better depth agrees."""

    def score(self, links: np.ndarray) -> float:
        return max(float((self.closeness - self.absent)[links].sum()), 0.0)


def drawn_robot(
    robot: Robot, shot: Shot, T_world_camera: np.ndarray, Ts_world_link: np.ndarray
) -> tuple[Float[np.ndarray, "height width"], Int[np.ndarray, "height width"]]:
    """Depth, and the face at each pixel or −1."""
    canvas = Canvas.blank(shot.camera, T_world_camera)
    faces = canvas.draw(robot_layer(robot), Ts_world_link, None)
    return reciprocal(canvas.nearness), faces


def measure_fit(rig: Rig, shots: Sequence[Shot], Ts_world_link: Float[np.ndarray, "shot link 4 4"]) -> Fit:
    sums = np.zeros((4, len(rig.robot.link_names)))
    for shot, Ts in zip((shot.resized(WIDTH) for shot in shots), Ts_world_link, strict=True):
        drawn_m, faces = drawn_robot(rig.robot, shot, rig.camera_pose(shot.name, Ts), Ts)
        both = (drawn_m > NEAREST_M) & (shot.view.depth_m > 0)
        drawn_m, links = drawn_m[both], robot_layer(rig.robot).body_of_face[faces[both]]
        beyond = (shot.view.depth_m[both] - drawn_m) / (0.003 + 0.02 * drawn_m)
        met, areas_m2 = (abs(beyond) < 1) & shot.standing[both], drawn_m**2 / (shot.camera.fx * shot.camera.fy)
        for row, share in enumerate((1, met, beyond > 1.5, met * (1 - abs(beyond)))):
            sums[row] += np.bincount(links, areas_m2 * share, sums.shape[1])
    return Fit(*sums / len(shots))
