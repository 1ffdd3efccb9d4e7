"""The steps of `physeval calibrate`. Each returns the profile with what it found, and adds to the report."""

import zlib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from physeval_model.calibration.inputs import Inputs
from physeval_model.calibration.overlays import TILES, write_overlay
from physeval_model.calibration.report import CameraResult, Report
from physeval_model.calibration.rgbd import calibrate_from_depth
from physeval_model.calibration.rig import Rig
from physeval_model.calibration.sources import MOMENTS, MOST_EPISODES, recorded_shots, start_shots
from physeval_model.recordings.episode import footage_folder, read_episode
from physeval_model.recordings.footage import filmed_cameras
from physeval_model.recordings.robots import shows_servo
from physeval_model.robot.camera_info import camera_text, write_camera
from physeval_model.robot.profile import Profile, write_profile
from physeval_model.robot.robot import Robot
from physeval_model.robot.servo_fit import fit_servo


def from_depth(robot: Robot, inputs: Inputs, names: Sequence[str], files: Path, report: Report) -> Profile:
    """For the cameras that have measured depth and a camera info."""
    names = [name for name in names if name in robot.lenses]
    shots = [*recorded_shots(robot, inputs.episodes, names), *start_shots(robot, inputs.starts, names, MOMENTS)]
    found = calibrate_from_depth(robot, shots)
    rig = found.refined.rig if found.refined else Rig.of(robot)
    report.refused |= found.refused
    for name in dict.fromkeys(shot.name for shot in shots):
        report.overlays[name] = files / f"{name}.png"
        write_overlay(found.attempts.get(name, rig), [s for s in shots if s.name == name], report.overlays[name])
    if found.refined is None:
        return robot.profile
    for name, quality in found.qualities.items():
        report.cameras[name] = _result("depth", rig.Ts_link_optical[name], quality)
        if quality.astray:
            report.notes.append(
                f"Warning: camera '{name}' often sees nothing where the URDF has {', '.join(quality.astray)}. Check "
                "those links, and the signs and units of the joints that move them."
            )
    report.add_corrections(rig, found.refined.sigmas.tolist())
    return _updated(robot.profile, report, *rig.profile_values(), {})


def from_colour(
    robot: Robot, profile: Profile, episodes: Sequence[Path], names: Sequence[str], files: Path, report: Report
) -> Profile:
    """For the cameras that have video. Joints that depth has calibrated are held."""
    filmed = {name for path in episodes if names for name in filmed_cameras(footage_folder(path) or path)}
    if not (names := [name for name in names if name in filmed]):
        return profile
    from physeval_model.calibration.colour import calibrate_from_video

    held = bool(report.cameras)
    found = calibrate_from_video(_loaded(profile, robot, files) if held else robot, episodes, names, held)
    report.refused |= found.refused
    if not found.cameras:
        return profile
    infos = {}
    for name, camera in found.cameras.items():
        report.cameras[name] = _result("colour", camera.T_link_optical, camera.quality)
        if name not in robot.lenses:
            # Named by its content, since an earlier profile may still use an earlier fit.
            infos[name] = files.resolve() / f"{name}_{zlib.crc32(camera_text(camera.lens).encode()):08x}.yaml"
            write_camera(camera.lens, infos[name])
    calibrated = _updated(profile, report, found.joint_offsets, found.joint_origins, infos)
    after = _loaded(calibrated, robot, files)
    if not held:
        report.add_changes(robot, after)
    rig = Rig(after, {name: after.cameras[name].T_link_optical for name in found.cameras}, Rig.of(after).corrections)
    for name in found.cameras:
        if shots := recorded_shots(after, episodes, [name], TILES, depth=False):
            report.overlays[name] = files / f"{name}.png"
            write_overlay(rig, shots, report.overlays[name])
    return calibrated


def with_fitted_servo(robot: Robot, profile: Profile, episodes: Sequence[Path], report: Report) -> Profile:
    recorded = (read_episode(path) for path in episodes[:MOST_EPISODES])
    runs = [(e.commands, e.joints) for e in recorded if shows_servo(robot, e)]
    if (fit := fit_servo(robot, runs)) is None:
        return profile
    report.servo = fit
    return profile.model_copy(update={"servo_lag_s": fit.lag_s, "servo_delay_s": fit.delay_s})


def _result(method: Any, T_link_optical: np.ndarray, quality: Any) -> CameraResult:
    errors = {"position_m": quality.position_m, "angle_rad": quality.angle_rad}
    return CameraResult(method=method, T_link_optical=_rows(T_link_optical), summary=str(quality), **errors)


def _rows(T: Any) -> Any:
    return tuple(map(tuple, (np.round(T, 6) + 0.0).tolist()))


def _updated(
    profile: Profile,
    report: Report,
    offsets: Mapping[str, float],
    origins: Mapping[str, Any],
    infos: Mapping[str, Path],
) -> Profile:
    cameras = dict(profile.cameras)
    for name, result in report.cameras.items():
        info = infos.get(name, cameras[name].camera_info)
        cameras[name] = cameras[name].model_copy(
            update={"T_link_optical": _rows(result.T_link_optical), "camera_info": info}
        )
    offsets = {name: round(float(offset), 6) for name, offset in offsets.items()}
    origins = {name: _rows(T) for name, T in origins.items()}
    return profile.model_copy(update={"cameras": cameras, "joint_offsets": offsets, "joint_origins": origins})


def _loaded(profile: Profile, robot: Robot, files: Path) -> Robot:
    """A robot is read from a file, and packages are sought around that file, so it lies where the result will."""
    path = files.with_name(f".{files.name}.yaml")
    try:
        write_profile(profile, path, robot.profile_path)
        return Robot(path, draft=True)
    finally:
        path.unlink(missing_ok=True)
