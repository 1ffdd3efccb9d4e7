"""A recorded episode, as a robot's joints and cameras see it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np
from jaxtyping import Float

from physeval_model.errors import InputError
from physeval_model.recordings.episode import footage_folder, read_episode, read_sources
from physeval_model.recordings.footage import filmed_cameras
from physeval_model.recordings.start import read_start
from physeval_model.recordings.stills import frames_near
from physeval_model.robot.robot import Robot
from physeval_model.world import Observation, Size, Start, View

MOST_STEPS = 18_000


@dataclass(frozen=True, eq=False)
class Shot(Observation):
    """Photographs of one moment."""

    joints: Float[np.ndarray, " joint"]
    photographs: Mapping[str, View]
    moments: Mapping[str, int]
    """By camera, the episode's moment that is nearest to its photograph."""
    moment: int
    """That of the joints."""

    def views(self, cameras: Sequence[str] | None = None, size: Size | None = None) -> dict[str, View]:
        views = {name: self.photographs[name] for name in (self.photographs if cameras is None else cameras)}
        return views if size is None else {name: _resized(view, size) for name, view in views.items()}


def _resized(view: View, size: Size) -> View:
    rgb = cv2.resize(view.rgb, size, interpolation=cv2.INTER_AREA)
    return View(rgb, cv2.resize(view.depth_m, size, interpolation=cv2.INTER_NEAREST_EXACT))


class Recording:
    def __init__(self, path: Path, robot: Robot) -> None:
        episode = read_episode(path)
        places = {name: column for column, name in enumerate(episode.info.joint_names)}
        columns = robot.joint_array(places, str(path)).astype(int)
        if not 0 < len(episode.commands) <= MOST_STEPS:
            raise InputError(f"{path} has {len(episode.commands):,} steps; a replay takes 1 to {MOST_STEPS:,}.")
        if abs((period_s := float(np.median(np.diff(episode.stamps_s)))) / robot.period_s - 1) > 0.05:
            raise InputError(
                f"{path} has {1 / period_s:.3g} steps a second, and {robot.profile_path} has rate_hz "
                f"{robot.profile.rate_hz:g}. Import it again with that profile."
            )
        self.path, self.info, self.footage = path, episode.info, footage_folder(path)
        self.episode = replace(episode, commands=episode.commands[:, columns], joints=episode.joints[:, columns])
        self.start_folder = read_sources(path)[1]
        filmed = filmed_cameras(self.footage) if self.footage else {}
        self.cameras = [name for name in robot.cameras if name in filmed]

    def start(self, instruction: str) -> Start:
        return replace(read_start(self.start_folder), layout=None, instruction=instruction)

    def shots(self, moments: Sequence[int], depth: bool) -> Iterator[Shot]:
        """Near these rising moments, from the cameras that have a frame there."""
        stamps_s = self.episode.stamps_s[list(moments)].tolist()
        reels = {name: frames_near(self.footage, name, stamps_s, depth) for name in self.cameras if self.footage}
        for stamp_s in stamps_s:
            frames = {name: frame for name, reel in reels.items() if (frame := next(reel))}
            taken_s = float(np.median([frame.stamp_s for frame in frames.values()] or stamp_s))
            views = {
                name: View(rgb, np.zeros(rgb.shape[:2], np.float32) if depth_m is None else depth_m)
                for name, (_, rgb, depth_m) in frames.items()
            }
            own = {name: self._moment_at(frame.stamp_s) for name, frame in frames.items()}
            yield Shot(self.episode.joints_at(taken_s), views, own, self._moment_at(taken_s))

    def last_shot(self) -> Shot:
        return next(self.shots([len(self.episode.commands)], depth=True))

    def _moment_at(self, stamp_s: float) -> int:
        return int(np.abs(self.episode.stamps_s - stamp_s).argmin())
