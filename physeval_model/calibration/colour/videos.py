"""Calibrating cameras from the colour videos and the joints of recorded episodes."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from physeval_model.calibration.colour.clips import choose_clips
from physeval_model.calibration.colour.film import Film, read_film
from physeval_model.calibration.colour.fitting import Fit, settle
from physeval_model.calibration.colour.fixed import fit_fixed
from physeval_model.calibration.colour.guess import RADIAL, Guess
from physeval_model.calibration.colour.mechanism import Mechanism
from physeval_model.calibration.colour.quality import Quality, judge, unexplained
from physeval_model.calibration.colour.wrist import fit_wrist
from physeval_model.calibration.rig import camera_link, is_fixed
from physeval_model.errors import InputError
from physeval_model.geometry.lens import Lens
from physeval_model.robot.robot import Robot

MIN_TRAILS = 40


class FoundCamera(NamedTuple):
    lens: Lens
    """The profile's own, if it has one."""
    T_link_optical: Float[np.ndarray, "4 4"]
    quality: Quality


class VideoCalibration(NamedTuple):
    cameras: dict[str, FoundCamera]
    refused: dict[str, str]
    """For each other camera, why, and what to record."""
    joint_offsets: dict[str, float]
    joint_origins: dict[str, Float[np.ndarray, "4 4"]]
    """These two replace the profile's."""


def calibrate_from_video(
    robot: Robot, episodes: Sequence[Path], cameras: Sequence[str] | None = None, hold_joints: bool = False
) -> VideoCalibration:
    """No pose in the profile is used. `hold_joints` leaves the joints' offsets and the arms' spacing as they are."""
    names = list(robot.profile.cameras if cameras is None else cameras)
    if unknown := [name for name in names if name not in robot.profile.cameras]:
        raise InputError(f"The profile has no camera '{unknown[0]}'. Its cameras: {', '.join(robot.profile.cameras)}.")
    mechanism = Mechanism(robot, hold_joints)
    outcomes = {name: _fit_alone(mechanism, episodes, name) for name in names}
    fits = {name: fit for name, fit in outcomes.items() if isinstance(fit, Fit)}
    if len(fits) > 1:
        fits = dict(zip(fits, settle(mechanism, list(fits.values()), (10, 5, 3), steps=3), strict=True))
    found, refused = {}, {name: reason for name, reason in outcomes.items() if isinstance(reason, str)}
    errors = np.zeros(len(mechanism.spread))
    for name, fit in fits.items():
        if isinstance(quality := judge(mechanism, fit), str):
            refused[name] = quality
            continue
        k1, errors = float(fit.guess.optics[RADIAL]), fit.errors
        lens = Lens(
            fit.guess.pinhole.resized(fit.film.video_size), coefficients=(k1, 0, 0, 0, 0) if abs(k1) > 1e-4 else ()
        )
        found[name] = FoundCamera(robot.lenses.get(name, lens), fit.guess.T_link_optical, quality)
    refused = {name: f"Camera '{name}' cannot be calibrated from colour: {reason}" for name, reason in refused.items()}
    return VideoCalibration(found, refused, *mechanism.corrections(errors))


def _fit_alone(mechanism: Mechanism, episodes: Sequence[Path], name: str) -> Fit | str:
    """So that a camera which nothing explains cannot bend the robot for the others."""
    robot = mechanism.robot
    if isinstance(film := film_of(robot, episodes, name), str):
        return film
    blank = Guess.blank(film.size, robot.lenses[name].pinhole.resized(film.size) if name in robot.lenses else None)
    fit = (fit_fixed if film.fixed else fit_wrist)(mechanism, film, blank)
    if fit is None:
        return unexplained(film.fixed, 0)
    return reason if isinstance(reason := judge(mechanism, fit), str) else fit


def film_of(robot: Robot, episodes: Sequence[Path], name: str) -> Film | str:
    link, fixed = camera_link(robot, name), is_fixed(robot, name)
    moving = np.flatnonzero(robot.kinematics.moves.any(axis=0)).tolist()
    if fixed and not any(robot.meshes[link] for link in moving):
        return "the URDF gives no moving link a visual, so there is no outline to match. Add the visuals."
    if not (clips := choose_clips(robot, episodes, name, moving if fixed else [link])):
        mover = "the robot" if fixed else robot.link_names[link]
        return f"no episode has a video from it in which {mover} moves. Record some."
    film = read_film(clips, name, link, fixed, robot.lenses.get(name))
    if len(film.trails) < MIN_TRAILS:
        remedy = "the arm moving slowly in full view" if fixed else "the hand moving slowly over a patterned table"
        return (
            f"only {len(film.trails)} moving corners could be followed, and {MIN_TRAILS} are needed. Record {remedy}."
        )
    return film
