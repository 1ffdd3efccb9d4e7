"""Recorded frames beside imagined ones, as figures and as a video."""

import contextlib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from physeval_model.controls.sheet import sheet
from physeval_model.evaluation.pictures import PictureErrors, picture_errors, ssim
from physeval_model.evaluation.replay.recording import Recording, Shot
from physeval_model.recordings.video import Video
from physeval_model.robot.robot import Robot
from physeval_model.whole_files import whole_file
from physeval_model.world import Observation, Start, View

TILE_WIDTH = 320
RATE_HZ = 5
LAST_FRAME_S = 1.0


class FrameErrors(NamedTuple):
    """Of one camera."""

    stretch: int
    squared: PictureErrors
    imagined_ssim: float
    repeated_ssim: float


def compare_frames(
    robot: Robot,
    recording: Recording,
    start: Start,
    dreamt: Sequence[Observation],
    ends: Sequence[int],
    video: Path | None,
    caption: str,
) -> list[FrameErrors]:
    """At the end of each stretch. The video is made in the same pass, for decoding takes most of the time."""
    last, every = len(recording.episode.commands), max(1, round(robot.profile.rate_hz / RATE_HZ))
    filmed = {*range(0, last, every), last} if video else set()
    moments, errors = sorted({*filmed, *ends}), []
    with contextlib.ExitStack() as stack:
        if video:
            partial = stack.enter_context(whole_file(video))
            film = stack.enter_context(Video(partial, robot.profile.rate_hz / every, quick=True))
        for moment, shot in zip(moments, recording.shots(moments, depth=False), strict=True):
            for stretch in np.flatnonzero(np.equal(ends, moment)):
                errors += [_errors(int(stretch), name, shot, dreamt[own], start) for name, own in shot.moments.items()]
            if moment in filmed:
                picture = _side_by_side(robot, shot, dreamt[shot.moment], caption)
                for _ in range(round(LAST_FRAME_S * RATE_HZ) if moment == last else 1):
                    film.add(picture)
    return errors


def _errors(stretch: int, camera: str, shot: Shot, imagined: Observation, start: Start) -> FrameErrors:
    real, *others = shot.photographs[camera].rgb, imagined.views([camera])[camera].rgb, start.views[camera].rgb
    return FrameErrors(stretch, picture_errors(camera, real, *others), *(ssim(real, other) for other in others))


def _side_by_side(robot: Robot, shot: Shot, imagined: Observation, caption: str) -> np.ndarray:
    dreamt: dict[str, View] = {}
    for name, mount in robot.cameras.items():
        dreamt |= imagined.views([name], (TILE_WIDTH, round(TILE_WIDTH * mount.camera.height / mount.camera.width)))
    real = {name: shot.photographs.get(name) or view._replace(rgb=0 * view.rgb) for name, view in dreamt.items()}
    return np.vstack([_row(real, "recorded", caption), _row(dreamt, "imagined", "")])


def _row(views: Mapping[str, View], kind: str, caption: str) -> np.ndarray:
    return sheet({f"{name}, {kind}": view for name, view in views.items()}, {}, TILE_WIDTH, caption)
