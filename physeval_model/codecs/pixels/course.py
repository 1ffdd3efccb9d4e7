"""Training-time rollout for the `pixels` codec, on video that is redrawn from each episode's start and tracks."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from jaxtyping import Float

from physeval_model.codecs.codec import Course, Rehearse
from physeval_model.codecs.pixels.frame import Reference
from physeval_model.codecs.pixels.grid import Grid
from physeval_model.codecs.pixels.stride import Stride, encode
from physeval_model.codecs.tracks import follow_tracks, load_robot
from physeval_model.errors import InputError
from physeval_model.recordings.episode import Episode, read_episode, read_sources
from physeval_model.recordings.start import read_start
from physeval_model.robot.servo import follow
from physeval_model.scene.painter import Painter
from physeval_model.scene.scene import reconstruct

EXCERPTS_A_LESSON = 16
"""They share one start, since reconstructing it costs as much as drawing a few of them."""
STARTS_KEPT = 8


class Film(NamedTuple):
    """An episode whose frames are drawn when they are needed: stored, a collection's video would take gigabytes."""

    painter: Painter
    episode: Episode
    Ts_world_part: Float[np.ndarray, "moment part 4 4"]

    def video(self, grid: Grid, first: int, count: int) -> Float[np.ndarray, "moment camera height width 4"]:
        robot, moments = self.painter.scene.robot, slice(first, first + count)
        cameras = robot.select_cameras(None, grid.drawn_size)
        poses = zip(robot.link_poses(self.episode.joints[moments]), self.Ts_world_part[moments], strict=True)
        return np.array([[grid.picture(self.painter.view(*c, *Ts)) for c in cameras.items()] for Ts in poses])

    def reference(self, grid: Grid, moment: int) -> Reference:
        robot, joints = self.painter.scene.robot, self.episode.joints
        servo = np.concatenate([joints[:1], follow(robot, joints[0], self.episode.commands[:moment])])[-1]
        return Reference(robot, grid, self.video(grid, moment, 1)[0], joints[moment], servo)


class PixelsCourse(Course):
    def __init__(self, episodes: Sequence[Path], stride: int, grid: Grid) -> None:
        self._stride, self._grid, self._by_start = stride, grid, defaultdict(list)
        for path in episodes:
            self._by_start[read_sources(path)].append(path)
        robots = map(load_robot, {profile for profile, _ in self._by_start})
        if len(kinds := sorted({(len(robot.cameras), len(robot.grippers)) for robot in robots})) > 1:
            found = " and ".join(f"{cameras} cameras with {grippers} grippers" for cameras, grippers in kinds)
            raise InputError(f"The pixels codec trains on one number of cameras and grippers. The episodes: {found}.")
        self._films = lru_cache(STARTS_KEPT)(self._load)

    def lessons(self, rng: np.random.Generator, count: int, chunks: int) -> list[Callable[[Rehearse], None]]:
        return [
            partial(self._rehearse, rng.spawn(1)[0], min(EXCERPTS_A_LESSON, count - done), chunks)
            for done in range(0, count, EXCERPTS_A_LESSON)
        ]

    def _load(self, profile: str, start: Path) -> list[Film]:
        """Those of a start's episodes whose tracked objects are all parts of its scene."""
        painter, films = Painter(reconstruct(load_robot(profile), read_start(start))), []
        for path in self._by_start[profile, start]:
            episode = read_episode(path)
            if (Ts_world_part := follow_tracks(painter.scene, episode, path)) is not None:
                films.append(Film(painter, episode, Ts_world_part))
        return films

    def _rehearse(self, rng: np.random.Generator, count: int, chunks: int, rehearse: Rehearse) -> None:
        grid, steps, sources = self._grid, self._stride, list(self._by_start)
        films = self._films(*sources[rng.integers(len(sources))])
        if not (films := [film for film in films if len(film.episode.commands) >= chunks * steps]):
            return
        films = [films[index] for index in rng.integers(len(films), size=count)]
        moments = rng.integers([len(film.episode.joints) - chunks * steps for film in films])
        references = [film.reference(grid, moment) for film, moment in zip(films, moments, strict=True)]
        for _ in range(chunks):
            strides, truths = [], []
            for film, moment, reference in zip(films, moments, references, strict=True):
                strides.append(Stride(reference, film.episode.commands[moment : moment + steps]))
                reached = film.episode.joints[moment + 1 : moment + 1 + steps]
                truths.append(strides[-1].true_latent(film.video(grid, moment + 1, steps), reached))
            latents = rehearse(encode(strides), torch.from_numpy(np.stack(truths))).numpy()
            references = [stride.decode(latent)[1] for stride, latent in zip(strides, latents, strict=True)]
            moments = moments + steps
