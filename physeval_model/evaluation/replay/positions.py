"""Where things were in a recording, and where the model put them."""

import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from physeval_model.codecs.motion.rollout import Moment
from physeval_model.evaluation.replay.recording import Recording
from physeval_model.recordings.footage import FootageWriter, Frame
from physeval_model.robot.robot import Robot
from physeval_model.scene.scene import Scene, reconstruct
from physeval_model.tracking import Tracks, track
from physeval_model.user_folder import home
from physeval_model.world import Observation, Start

MOVED_M = 0.01
TRACKED_HZ = 10

Positions = Float[np.ndarray, "moment part 3"]
"""NaN where a part was not seen."""


class PositionError(NamedTuple):
    """Of one thing."""

    stretch: int
    imagined_m: float
    still_m: float


def position_errors(
    robot: Robot, recording: Recording, start: Start, dreamt: Sequence[Observation], ends: Sequence[int]
) -> list[PositionError]:
    """For each thing that moves on either side, at the last moment of each stretch at which it is seen."""
    dreamt = dreamt[: len(recording.episode.joints)]
    scene = dreamt[0].stage.scene if isinstance(dreamt[0], Moment) else reconstruct(robot, start)
    if not (scene.parts and recording.cameras):
        return []
    real, imagined = _recorded(scene, recording), _imagined(scene, recording, dreamt)
    off_m, still_m, gone_m = (
        np.linalg.norm(a - b, axis=-1)
        for a, b in ((imagined, real), (real, scene.Ts_world_part[:, :3, 3]), (imagined, scene.Ts_world_part[:, :3, 3]))
    )
    errors = []
    for part in np.flatnonzero(((still_m > MOVED_M) | (gone_m > MOVED_M)).any(axis=0)):
        seen = np.flatnonzero(np.isfinite(off_m[:, part]))
        for stretch, (begin, end) in enumerate(zip([0, *ends], ends, strict=False)):
            for moment in seen[(seen > begin) & (seen <= end)][-1:]:
                errors.append(PositionError(stretch, float(off_m[moment, part]), float(still_m[moment, part])))
    return errors


def moves_anything(dreamt: Sequence[Observation]) -> bool:
    """True for a model that draws frames and keeps no parts."""
    if not isinstance(dreamt[0], Moment):
        return True
    Ts = np.array([moment.Ts_world_part for moment in dreamt if isinstance(moment, Moment)])
    # A turn counts by how far it takes a point 10 cm from the middle.
    return bool((np.abs(Ts - Ts[0]) * (0.1, 0.1, 0.1, 1)).max(initial=0) > MOVED_M)


def _recorded(scene: Scene, recording: Recording) -> Positions:
    """Tracking is the slow part, and is the same for every model."""
    assert recording.footage
    try:
        return _positions(track(scene, recording.episode, recording.footage, home() / "tracks"))
    except OSError:
        return _positions(track(scene, recording.episode, recording.footage))


def _imagined(scene: Scene, recording: Recording, dreamt: Sequence[Observation]) -> Positions:
    if isinstance(dreamt[0], Moment):
        return np.array([moment.Ts_world_part[:, :3, 3] for moment in dreamt if isinstance(moment, Moment)])
    # A video model knows no parts, so its frames are tracked as the recording's are.
    episode = replace(recording.episode, joints=np.array([moment.joints for moment in dreamt]))
    every = max(1, round(scene.robot.profile.rate_hz / TRACKED_HZ))
    with tempfile.TemporaryDirectory(prefix="physeval-") as folder:
        with FootageWriter(Path(folder)) as writer:
            for stamp_s, moment in zip(episode.stamps_s[::every], dreamt[::every], strict=True):
                for camera, view in moment.views(recording.cameras).items():
                    writer.add(camera, Frame(stamp_s, *view))
        return _positions(track(scene, episode, Path(folder)))


def _positions(tracks: Tracks) -> Positions:
    return np.where(tracks.seen[..., None], tracks.Ts_world_part[..., :3, 3], np.nan)
