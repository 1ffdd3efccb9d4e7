"""The calibration, by how the drawn robot lies on the real one in a start."""

from pathlib import Path

import numpy as np

from physeval_model.checkup.findings import Area
from physeval_model.geometry.drawing import Canvas, reciprocal
from physeval_model.recordings.start import read_start, write_png
from physeval_model.robot.robot import Robot
from physeval_model.scene.misfit import LEAST_PIXELS, NEAREST_M, measure_misfit, misfit_overlay
from physeval_model.scene.scene import LEAST_VALID_DEPTH, reconstruct
from physeval_model.scene.sighting import Sighting, robot_layer, sight

BAND_M, BAND_SHARE = 0.005, 0.02
"""Depths agree within this much, plus this share of the distance: the overlay's green."""
MOST_ASTRAY = 0.25


def check_start(area: Area, robot: Robot, name: str, overlays: Path) -> None:
    start, faults = read_start(name), area.checkup.faults
    Ts_world_link = robot.link_poses(robot.joint_array(start.joints, f"Start {start.name}"))
    for camera in robot.cameras:
        with area.attempt():
            sighting, path = sight(robot, start, camera, Ts_world_link), overlays / f"{camera}.png"
            overlays.mkdir(parents=True, exist_ok=True)
            write_png(path, misfit_overlay(robot, sighting, Ts_world_link))
            area.checkup.overlays.append(str(path))
            _check_fit(area, robot, sighting, Ts_world_link, f"{name}, {camera}", path)
    if area.checkup.faults > faults or len(robot.cameras) < len(robot.profile.cameras):
        return
    scene = reconstruct(robot, start)
    if scene.parts:
        area.ok(f"{name}: a table, and things that can move: {len(scene.parts)}.")
    else:
        lack = "nothing was found on the table" if scene.table else "no table was found"
        area.warning(f"{name}: {lack}, so only the robot can move. A camera must see the table and the things on it.")


def _check_fit(area: Area, robot: Robot, sighting: Sighting, Ts_world_link: np.ndarray, about: str, path: Path) -> None:
    if np.mean(sighting.depth_m > 0) < LEAST_VALID_DEPTH:
        area.warning(f"{about}: no depth to measure the fit by. The outline in {path} should lie on the robot.")
        return
    misfit = measure_misfit(robot, sighting, Ts_world_link)
    if misfit.plain:
        area.fault(
            f"{about}: {misfit.missed:.0%} of the drawn robot hangs in empty space, {100 * misfit.distance_m:.0f} cm "
            f"from anything seen. See the red in {path}. Check joints.yaml, and then run `physeval calibrate`."
        )
        return
    canvas = Canvas.blank(sighting.camera, sighting.T_world_camera)
    canvas.draw(robot_layer(robot), Ts_world_link, None)
    drawn_m = reciprocal(canvas.nearness)
    both = (drawn_m > NEAREST_M) & (sighting.depth_m > 0)
    if both.sum() < LEAST_PIXELS or (not misfit.robot_seen and misfit.missed):
        area.warning(f"{about}: no depth shows the robot, so the calibration is not checked. See {path}.")
        return
    errors_m = np.abs(sighting.depth_m - drawn_m)[both]
    astray = np.mean(errors_m > BAND_M + BAND_SHARE * drawn_m[both])
    fit = f"{about}: depth agrees on {1 - astray:.0%} of the robot, median error {1000 * np.median(errors_m):.0f} mm."
    if astray > MOST_ASTRAY:
        area.warning(f"{fit} Unless something hides the robot in {path}, run `physeval calibrate`.")
    else:
        area.ok(f"{fit} See {path}.")
