"""Action maps, as in ABot-PhysWorld: on grey, a disc at each tool point and the tool's three axes."""

import cv2
import numpy as np
from jaxtyping import Float, UInt8

from physeval_model.geometry.camera import Camera
from physeval_model.geometry.poses import invert, transform

GREY = 128
AXIS_M, AXIS_WIDTH_M, DISC_M = 0.1, 0.006, 0.025
AXIS_RGB = (255, 0, 0), (0, 255, 0), (0, 0, 255)
SHUT_RGB, OPEN_RGB = np.array([255, 0, 255]), np.array([255, 255, 0])
NEAREST_M = 0.03
"""What is nearer to the camera is cut off."""
BITS = 4
"""Of a pixel's fractions, so that a move of less than a pixel shows."""


def action_map(
    camera: Camera,
    T_world_camera: Float[np.ndarray, "4 4"],
    Ts_world_tool: Float[np.ndarray, "gripper 4 4"],
    openness: Float[np.ndarray, " gripper"],
) -> UInt8[np.ndarray, "height width 3"]:
    """`openness` runs from 0, shut, to 1, and colours the disc. A disc's size tells its distance."""
    image = np.full((camera.height, camera.width, 3), GREY, np.uint8)
    Ts_camera_tool = invert(T_world_camera) @ Ts_world_tool
    for index in np.argsort(-Ts_camera_tool[:, 2, 3]):
        origin, *ends = transform(Ts_camera_tool[index], AXIS_M * np.eye(4, 3, -1))
        pixels_per_m = camera.fx / max(origin[2], NEAREST_M)
        if origin[2] >= NEAREST_M:
            rgb = (SHUT_RGB + openness[index] * (OPEN_RGB - SHUT_RGB)).tolist()
            radius = round(DISC_M * pixels_per_m * 2**BITS)
            cv2.circle(image, _pixel(camera, origin), radius, rgb, cv2.FILLED, cv2.LINE_AA, BITS)
        for end, colour in zip(ends, AXIS_RGB, strict=True):
            if max(origin[2], end[2]) > NEAREST_M:
                a, b = _pixel(camera, _cut(origin, end)), _pixel(camera, _cut(end, origin))
                cv2.line(image, a, b, colour, max(1, round(AXIS_WIDTH_M * pixels_per_m)), cv2.LINE_AA, BITS)
    return image


def _cut(point: np.ndarray, other: np.ndarray) -> np.ndarray:
    """The point, moved along its line to where the camera sees it."""
    return point if point[2] >= NEAREST_M else point + (other - point) * (NEAREST_M - point[2]) / (other - point)[2]


def _pixel(camera: Camera, point: np.ndarray) -> list[int]:
    return np.round(camera.project(point) * 2**BITS).astype(int).tolist()
