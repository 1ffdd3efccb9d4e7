"""A start's camera views, cleaned, placed in the world, and with the robot told apart from the scene."""

from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np
from jaxtyping import Bool, Float, UInt8

from physeval_model.errors import InputError
from physeval_model.geometry.camera import Camera
from physeval_model.geometry.drawing import Canvas, Layer, reciprocal
from physeval_model.geometry.poses import transform
from physeval_model.robot.robot import Robot
from physeval_model.world import Start, View

MOST_CALIBRATION_ERROR_M = 0.03
ATTACHED_M = 0.05
LARGEST_ATTACHMENT_M2 = 0.01


@dataclass(frozen=True, eq=False)
class Sighting:
    camera: Camera
    T_world_camera: Float[np.ndarray, "4 4"]
    rgb: UInt8[np.ndarray, "height width 3"]
    depth_m: Float[np.ndarray, "height width"]
    points: Float[np.ndarray, "height width 3"]
    """In the world, from depth with its noise smoothed."""
    robot: Bool[np.ndarray, "height width"]
    """The pixels that may show the robot."""
    halo: Bool[np.ndarray, "height width"]
    """Those, and the pixels around them to which the sensor may have given the robot's depth."""
    solid: Bool[np.ndarray, "height width"]
    """The pixels of the scene whose depth can be trusted."""


@cache
def robot_layer(robot: Robot) -> Layer:
    return Layer(robot.meshes)


def sight(robot: Robot, start: Start, name: str, Ts_world_link: np.ndarray) -> Sighting:
    camera, T_world_camera = robot.cameras[name].camera, robot.cameras[name].pose(Ts_world_link)
    rgb, depth_m = robot.cameras[name].rectified(View(*_checked_view(start, name, camera)))
    smooth_m = _smoothed(depth_m)
    canvas = Canvas.blank(camera, T_world_camera)
    canvas.draw(robot_layer(robot), Ts_world_link, None)
    mask, halo = _robot_masks(canvas.nearness, smooth_m, camera)
    points = transform(T_world_camera, camera.unproject(smooth_m))
    solid = (smooth_m > 0) & ~halo & ~_flying(smooth_m, camera)
    return Sighting(camera, T_world_camera, rgb, depth_m, points, mask, halo, solid)


def grown(mask: np.ndarray, pixels: int) -> np.ndarray:
    return cv2.dilate(mask.view(np.uint8), np.ones((2 * pixels + 1, 2 * pixels + 1), np.uint8)).view(bool)


def shrunk(mask: np.ndarray, pixels: int) -> np.ndarray:
    return ~grown(~mask, pixels)


def _checked_view(start: Start, name: str, camera: Camera) -> tuple[np.ndarray, np.ndarray]:
    if name not in start.views:
        raise InputError(
            f"Start {start.name} has no view from camera '{name}': it needs {name}.png and {name}.depth.png."
        )
    rgb, depth_m = start.views[name]
    for kind, image in ("colour", rgb), ("depth", depth_m):
        if image.shape[:2] != (camera.height, camera.width):
            raise InputError(
                f"Start {start.name}: the {kind} image of camera '{name}' is {image.shape[1]}×{image.shape[0]}, "
                f"but its camera info says {camera.width}×{camera.height}."
            )
    return np.ascontiguousarray(rgb), np.where(np.isfinite(depth_m) & (depth_m > 0), depth_m, 0).astype(np.float32)


def _smoothed(depth_m: np.ndarray) -> np.ndarray:
    """Smooth by as much as the image's own noise calls for, and not across edges."""
    rows = depth_m[::8]
    bends = np.abs(rows[:, 2:] - 2 * rows[:, 1:-1] + rows[:, :-2])[rows[:, 1:-1] > 0]
    noise_m = float(np.quantile(bends, 0.75)) / 2.8 if bends.size else 0.0
    if noise_m < 0.0005:
        return depth_m
    return np.where(depth_m > 0, cv2.bilateralFilter(depth_m, 5, 3 * noise_m, 2.0), np.float32(0))


def _flying(depth_m: np.ndarray, camera: Camera) -> np.ndarray:
    """Pixels far from both their neighbours in a row or a column: specks, and the smear that sensors put on edges."""
    padded, limit = np.pad(depth_m, 1, mode="edge"), depth_m * np.float32(8 / camera.fx)
    left, right, above, below = (
        cv2.absdiff(neighbour, depth_m) > limit
        for neighbour in (padded[1:-1, :-2], padded[1:-1, 2:], padded[:-2, 1:-1], padded[2:, 1:-1])
    )
    return left & right | above & below


def _robot_masks(drawn_nearness: np.ndarray, depth_m: np.ndarray, camera: Camera) -> tuple[np.ndarray, np.ndarray]:
    """The drawn robot, widened by how badly it fits the picture, less what is clearly in front or behind."""
    drawn, drawn_m = drawn_nearness > 0, reciprocal(drawn_nearness)
    both = drawn & (depth_m > 0)
    if not drawn.any():
        return drawn, drawn
    misfit_m = float(np.quantile(np.abs(depth_m - drawn_m)[both], 0.6)) if both.any() else MOST_CALIBRATION_ERROR_M
    misfit_m = min(misfit_m, MOST_CALIBRATION_ERROR_M)
    # Below a millimetre, the misfit is the depth's rounding rather than the calibration.
    rim = int(max(misfit_m - 0.001, 0) * camera.fx / np.median(drawn_m[drawn]))
    reach = 2 + 3 * rim
    nearest_m = _nearest_m(drawn_nearness, reach)
    in_front = (depth_m > 0) & (depth_m < nearest_m - 0.01 - 5 * misfit_m)
    behind = depth_m > 0.03 + 1.3 * np.where(drawn, drawn_m, nearest_m)
    outside_px = cv2.distanceTransform((~drawn).view(np.uint8), cv2.DIST_L2, 3)
    mask = grown((outside_px <= 2 + 0.7 * rim) & ~in_front & ~behind, 1 + rim // 6)
    around = int(min(ATTACHED_M * camera.fx / np.median(drawn_m[drawn]), 150))
    close = np.abs(depth_m - _nearest_m(drawn_nearness, around)) < 2 * ATTACHED_M
    mask = mask | grown(_attachments(mask, close, depth_m, camera), 2 + rim // 6)
    return mask, mask | grown((outside_px <= reach) & ~in_front & ~behind & (depth_m > 0), rim // 3)


def _nearest_m(nearness: np.ndarray, pixels: int) -> np.ndarray:
    return reciprocal(cv2.dilate(nearness, np.ones((2 * pixels + 1, 2 * pixels + 1), np.uint8)))


def _attachments(robot: np.ndarray, near_robot: np.ndarray, depth_m: np.ndarray, camera: Camera) -> np.ndarray:
    """What the URDF leaves out, such as a camera's bracket: small patches that join the robot and nothing else."""
    square = np.ones((3, 3), np.uint8)
    known_m = np.where(depth_m > 0, depth_m, np.float32(np.inf))
    # A patch ends at the far side of each jump in depth, so that it keeps its own edge.
    smooth = depth_m - cv2.erode(known_m, square) < 0.004 + depth_m * np.float32(8 / camera.fx)
    count, patches = cv2.connectedComponents((smooth & (depth_m > 0) & ~robot).view(np.uint8), connectivity=4)
    areas_m2 = np.bincount(patches.ravel(), np.square(depth_m).ravel(), count) / (camera.fx * camera.fy)
    beside_m = cv2.erode(np.where(robot, known_m, np.float32(np.inf)), square)
    attached = np.bincount(patches[np.abs(depth_m - beside_m) < 0.005], minlength=count) > 0
    # The table shows through gaps in the robot, in small patches too, but far from where the robot is drawn.
    floating = np.bincount(patches[near_robot], minlength=count) > np.bincount(patches.ravel(), minlength=count) / 2
    return ((areas_m2 < LARGEST_ATTACHMENT_M2) & attached & floating & (np.arange(count) > 0))[patches]
