"""Whether the robot, drawn at a start's joints, lies on the real one."""

import contextlib
import os
import zlib
from collections.abc import Mapping
from typing import NamedTuple

import cv2
import numpy as np
from scipy.spatial import KDTree

from physeval_model.errors import InputError
from physeval_model.geometry.camera import Camera
from physeval_model.geometry.drawing import Canvas, reciprocal
from physeval_model.geometry.overlay import overlay
from physeval_model.geometry.planes import large_planes, plane_distances
from physeval_model.robot.robot import Robot
from physeval_model.scene.sighting import MOST_CALIBRATION_ERROR_M, Sighting, robot_layer
from physeval_model.user_folder import home
from physeval_model.whole_files import whole_file
from physeval_model.world import View

WIDTH = 128
KEPT_OVERLAYS = 50
MOST_CALIBRATION_ERROR_RAD = 0.03
MOST_MISSED = 0.2
"""Of the drawn robot's pixels."""
LEAST_PIXELS = 50
NEAREST_M = 0.05
"""What is drawn nearer than this is the camera's own housing."""
AROUND_M, CLEAR_M = 0.35, 0.1
"""A robot that is not where it is drawn is sought this far around, and this far clear of tables and walls."""


class Misfit(NamedTuple):
    missed: float
    """The share of the drawn robot that hangs in empty space, further from all that the camera sees than a usable
    calibration would put it."""
    distance_m: float
    """From that share to the nearest thing seen: the median."""
    robot_seen: bool
    """Whether the robot, or something of its size, is in the picture."""

    @property
    def plain(self) -> bool:
        return self.robot_seen and self.missed > MOST_MISSED


def measure_misfit(robot: Robot, sighting: Sighting, Ts_world_link: np.ndarray) -> Misfit:
    """Only links that move count. A robot that is hidden, or that gives no depth, misses nothing."""
    width = min(WIDTH, sighting.camera.width)
    camera = sighting.camera.resized((width, max(1, sighting.camera.height * width // sighting.camera.width)))
    depth_m = cv2.resize(sighting.depth_m, camera.size, interpolation=cv2.INTER_NEAREST_EXACT)
    canvas = Canvas.blank(camera, sighting.T_world_camera)
    canvas.draw(robot_layer(robot), Ts_world_link, None, robot.kinematics.moves.any(axis=0))
    drawn_m = reciprocal(canvas.nearness)
    slack_m = MOST_CALIBRATION_ERROR_M + MOST_CALIBRATION_ERROR_RAD * drawn_m
    shown = (drawn_m > NEAREST_M) & (depth_m > drawn_m - slack_m)
    if shown.sum() < LEAST_PIXELS:
        return Misfit(0.0, 0.0, False)
    # The real robot may be just outside the picture, or in a hole of the depth.
    known = np.pad(cv2.morphologyEx((depth_m > 0).view(np.uint8), cv2.MORPH_CLOSE, np.ones((4, 4), np.uint8)), 1)
    room_m = cv2.distanceTransform(known, cv2.DIST_L2, 3)[1:-1, 1:-1] * drawn_m / camera.fx
    seen_past = shown & (depth_m > drawn_m + slack_m)
    in_air, judged = seen_past & (room_m > slack_m), shown & ~(seen_past & (room_m <= slack_m))
    drawn, seen = camera.unproject(drawn_m), camera.unproject(depth_m)[depth_m > 0]
    gaps_m = KDTree(seen).query(drawn[in_air])[0] if in_air.any() else np.empty(0)
    gaps_m = gaps_m[gaps_m > slack_m[in_air]]
    if len(gaps_m) < LEAST_PIXELS / 2:
        return Misfit(0.0, 0.0, bool((shown & (depth_m < drawn_m + slack_m)).sum() > shown.sum() / 4))
    return Misfit(float(len(gaps_m) / judged.sum()), float(np.median(gaps_m)), _stands_near(drawn[shown], seen, camera))


def _stands_near(drawn: np.ndarray, seen: np.ndarray, camera: Camera) -> bool:
    gaps_m = KDTree(drawn).query(seen, distance_upper_bound=3 * AROUND_M)[0]
    planes = large_planes(seen[np.isfinite(gaps_m)], 1 / (camera.fx * camera.fy))
    standing = seen[(gaps_m < AROUND_M) & (plane_distances(seen, planes) > CLEAR_M)]
    return bool(np.square(standing[:, 2]).sum() > np.square(drawn[:, 2]).sum() / 4)


def misfit_overlay(robot: Robot, sighting: Sighting, Ts_world_link: np.ndarray) -> np.ndarray:
    canvas = Canvas.blank(sighting.camera, sighting.T_world_camera)
    canvas.draw(robot_layer(robot), Ts_world_link, None)
    return overlay(View(sighting.rgb, sighting.depth_m), canvas.nearness)


def check_fit(robot: Robot, start_name: str, sightings: Mapping[str, Sighting], Ts_world_link: np.ndarray) -> None:
    """Refuse a start in which the drawn robot plainly misses the real one."""
    for name, sighting in sightings.items():
        if (misfit := measure_misfit(robot, sighting, Ts_world_link)).plain:
            shown = _kept(misfit_overlay(robot, sighting, Ts_world_link), name)
            raise InputError(
                f"Start {start_name}: the drawn robot misses the real one in camera '{name}'. {misfit.missed:.0%} of "
                f"it hangs in empty space, {100 * misfit.distance_m:.0f} cm from anything seen{shown}. "
                f"Check that joints.yaml holds the joints of that moment, in the URDF's units. If it "
                f"does, the calibration in {robot.profile_path} is wrong: run `physeval calibrate`."
            )


def _kept(picture: np.ndarray, camera: str) -> str:
    """Words that say where it is. Not beside the start, which may be bundled, shared or read-only."""
    png = cv2.imencode(".png", picture[..., ::-1])[1].tobytes()
    path = home() / "overlays" / f"{camera}-{zlib.crc32(png):08x}.png"
    try:
        with whole_file(path, shared=True) as partial:
            partial.write_bytes(png)
    except OSError:
        return ""
    # Another process may be removing the same ones.
    with contextlib.suppress(OSError):
        for old in sorted(path.parent.glob("*-????????.png"), key=os.path.getmtime)[:-KEPT_OVERLAYS]:
            old.unlink()
    return f": see the red in the overlay {path}"
