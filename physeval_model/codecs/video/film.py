"""An episode as a video codec trains on it."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from pathlib import Path

import numpy as np
from jaxtyping import Float

from physeval_model.codecs.tracks import follow_tracks
from physeval_model.codecs.video.codec import Clip, VideoCodec
from physeval_model.codecs.video.frame import Reference
from physeval_model.codecs.video.sources import Source, recorded, redrawn
from physeval_model.codecs.video.stride import Stride
from physeval_model.digests import digest, file_digest, folder_digest
from physeval_model.errors import InputError
from physeval_model.recordings.episode import Episode, footage_folder, read_episode, read_sources
from physeval_model.recordings.robots import check_joints, load_robot, robot_of
from physeval_model.recordings.start import read_start
from physeval_model.robot.digest import profile_digest
from physeval_model.robot.servo import Delay, follow
from physeval_model.robot.servo_fit import ServoFit
from physeval_model.scene.painter import Painter
from physeval_model.scene.scene import reconstruct

STARTS_KEPT = 8


@dataclass(frozen=True, eq=False)
class Film:
    codec: VideoCodec
    path: Path
    episode: Episode
    """Its commands are those that reach the servo, after the delay."""
    video: Source
    first: Reference

    @cached_property
    def identity(self) -> str:
        folders = filter(None, (read_sources(self.path)[1], footage_folder(self.path)))
        return digest(profile_digest(self.first.rig.robot), file_digest(self.path), *map(folder_digest, folders))

    def reference(self, moment: int) -> Reference:
        pictures = [clip[0] for clip in self.video(np.array([moment]))]
        return replace(self.first, pictures=pictures, joints=self.episode.joints[moment], servo=self._servo[moment])

    def stride(self, moment: int, reference: Reference | None = None) -> Stride:
        """The recorded commands from this moment on, by default from the recording's own frame."""
        commands = self.episode.commands[moment : moment + self.codec.stride]
        return Stride(reference or self.reference(moment), commands, self.codec.frames)

    def clip(self, moment: int, stride: Stride) -> Clip:
        """What truly followed."""
        moments = moment + 1 + np.arange(self.codec.stride)
        return self.video(moments[stride.predicted]), stride.hindrance(self.episode.joints[moments])

    @cached_property
    def _servo(self) -> Float[np.ndarray, "moment joint"]:
        joints = self.episode.joints
        return np.concatenate([joints[:1], follow(self.first.rig.robot, joints[0], self.episode.commands)])


class Films:
    """Episodes by their start, since reconstructing one costs as much as drawing hundreds of frames."""

    def __init__(
        self, codec: VideoCodec, episodes: Sequence[Path], cache: Path | None = None, servos: Sequence[ServoFit] = ()
    ) -> None:
        self._codec, self._cache, self._servos, self._by_start = codec, cache, servos, defaultdict(list)
        for path in episodes:
            self._by_start[read_sources(path)].append(path)
        self.starts = list(self._by_start)
        robots = map(load_robot, {profile for profile, _ in self.starts})
        if len(kinds := sorted({(len(robot.cameras), len(robot.grippers)) for robot in robots})) > 1:
            found = " and ".join(f"{cameras} cameras with {grippers} grippers" for cameras, grippers in kinds)
            raise InputError(f"A video model trains on one number of cameras and grippers. The episodes: {found}.")
        self._of_start = lru_cache(STARTS_KEPT)(self._load)

    def excerpts(
        self, rng: np.random.Generator, start: int, count: int, steps: int, every: int = 1
    ) -> list[tuple[Film, int]]:
        """Films of one start, each with a multiple of `every` from which it runs for `steps`. None if none does."""
        if not (films := [film for film in self._of_start(start) if len(film.episode.commands) >= steps]):
            return []
        films = [films[index] for index in rng.integers(len(films), size=count)]
        return [(film, every * int(rng.integers((len(film.episode.commands) - steps) // every + 1))) for film in films]

    def _load(self, start: int) -> list[Film]:
        """A start's recordings, and those of its twin's episodes whose tracked objects are all parts of its scene."""
        paths, films, painter = self._by_start[self.starts[start]], [], None
        scene = reconstruct(robot_of(paths[0], self._servos), read_start(self.starts[start][1]))
        first = self._codec.first_reference(scene, "")
        for path in paths:
            check_joints(scene.robot, episode := read_episode(path), path)
            if footage := footage_folder(path):
                video = recorded(first.rig, episode, footage, self._cache)
            elif (Ts_world_part := follow_tracks(scene, episode, path)) is not None:
                video = redrawn(first.rig, episode, painter := painter or Painter(scene), Ts_world_part)
            else:
                continue
            episode = replace(episode, commands=Delay(scene.robot, episode.joints[0])(episode.commands))
            told = replace(first, origin=first.origin._replace(instruction=episode.info.instruction))
            films.append(Film(self._codec, path, episode, video, told))
        return films
