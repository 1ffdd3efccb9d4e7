"""How far the drawn robot's outline lies from the edges in a colour image.

Depth cameras flatten round links and misjudge distance by a few percent, which joint offsets would soak up. The
outline has neither fault.
"""

import cv2
import numpy as np

from physeval_model.calibration.fit import drawn_robot
from physeval_model.calibration.matches import Matches, band_m, by_link, sampled
from physeval_model.calibration.shots import Shot
from physeval_model.robot.robot import Robot
from physeval_model.scene.misfit import NEAREST_M
from physeval_model.scene.sighting import robot_layer

WIDTH = 320
ALONG_PX = np.arange(-6.5, 6.6, 0.5, dtype=np.float32)
FAINTEST_EDGE = 8.0
"""In grey levels a pixel."""


def outline_matches(
    robot: Robot, shot: Shot, T_world_camera: np.ndarray, Ts_world_link: np.ndarray, slack: float
) -> dict[int, Matches]:
    small = shot.resized(WIDTH)
    drawn_m, faces = drawn_robot(robot, small, T_world_camera, Ts_world_link)
    inside, camera = (drawn_m > NEAREST_M).view(np.uint8), small.camera
    rim = inside > cv2.erode(inside, cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3)))
    rows, columns = np.nonzero(rim & ~(small.near & (small.view.depth_m < drawn_m - 0.03)))
    if not len(rows):
        return {}
    blurred = cv2.GaussianBlur(inside.astype(np.float32), (0, 0), 1.2)
    outwards = -np.column_stack([cv2.Sobel(blurred, -1, *order)[rows, columns] for order in ((1, 0), (0, 1))])
    outwards /= np.linalg.norm(outwards, axis=1, keepdims=True) + 1e-9
    # On average, the middles of the rim's pixels lie this far inside the outline.
    pixels = np.column_stack([columns, rows]) + outwards * abs(outwards).max(axis=1, keepdims=True) / 2
    depth_m = drawn_m[rows, columns]
    lines = (pixels[:, None] + ALONG_PX[:, None] * outwards[:, None]).astype(np.float32)
    colours = sampled(small.view.rgb, lines).astype(np.float32)
    contrasts = np.linalg.norm(colours[:, 2:] - colours[:, :-2], axis=-1) / np.sqrt(3)
    reach_px = np.maximum(1.5 * slack * band_m(depth_m) * camera.fx / depth_m, 1.5)
    strongest = (contrasts * np.exp(-0.5 * (ALONG_PX[1:-1] / reach_px[:, None]) ** 2)).argmax(axis=1)
    gaps_px, contrast = ALONG_PX[1:-1][strongest], contrasts[np.arange(len(rows)), strongest]
    pixel_m, rays = depth_m / camera.fx, (pixels - (camera.cx, camera.cy)) / (camera.fx, camera.fy)
    weights = contrast**2 / (contrast**2 + FAINTEST_EDGE**2) / (pixel_m**2 * (2 + gaps_px**2 / slack**2))
    directions = np.column_stack([outwards, -(outwards * rays).sum(axis=1)])
    matches = Matches(np.insert(rays, 2, 1, axis=1) * depth_m[:, None], directions, -gaps_px * pixel_m, weights)
    return by_link(matches, robot_layer(robot).body_of_face[faces[rows, columns]])
