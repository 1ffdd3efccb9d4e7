"""Performing the cell's episodes, and filming them with its cameras."""

import functools
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from physeval_model.geometry.poses import difference, displace
from physeval_model.recordings.episode import Episode, EpisodeInfo
from physeval_model.recordings.footage import Frame
from physeval_model.robot.robot import Robot
from physeval_model.tasks import read_task
from physeval_model.twin.cell.decor import cell_look, random_finish
from physeval_model.twin.cell.sensor import CLOSE, FAR, Sensor
from physeval_model.twin.cell.things import cell_layout
from physeval_model.twin.demonstrator import attempt
from physeval_model.twin.layout import read_layout
from physeval_model.twin.renderer import Renderer
from physeval_model.twin.simulation import Moments, Simulation
from physeval_model.twin.starts import Stream, generator, random_start
from physeval_model.twin.truth import read_truth
from physeval_model.world import Start

PAUSE_S = 0.2
"""The operator waits this long before moving, and again and again at the end until all is at rest."""
MAX_PAUSES = 10


class Take(NamedTuple):
    number: int
    start: Start
    """It has a layout and no views."""
    episode: Episode


class Studio:
    def __init__(self, true_profile: Path, seed: int) -> None:
        self.robot, self._seed = Robot(true_profile), seed
        rng = generator(Stream.CELL_RIG, seed, 1)
        self._look, self._finish = cell_look(rng), random_finish(self.robot, rng)
        self._sensors = {n: Sensor(m.camera, FAR if m.fixed else CLOSE, rng) for n, m in self.robot.cameras.items()}

    @functools.cached_property
    def _renderer(self) -> Renderer:
        return Renderer(self.robot, self._finish)

    def perform(self, index: int, task_name: str) -> Take:
        robot, task = self.robot, read_task(task_name)
        lay_out = functools.partial(cell_layout, self._look)
        start = random_start(robot, task.name, generator(Stream.CELL_START, self._seed, index), lay_out)
        joints, layout = robot.joint_array(start.joints, start.name), read_layout(start)
        targets = attempt(robot, start, task, generator(Stream.CELL_EPISODE, self._seed, index))
        pause = round(PAUSE_S / robot.period_s)
        # Rounded as an episode's file will round them, so that replaying it gives this very episode.
        commands = np.vstack([np.tile(joints, (pause, 1)), targets]).astype(np.float32).astype(float)
        simulation = Simulation(robot, layout, joints)
        runs = [Moments(*(array[None] for array in simulation.now())), simulation.run(commands)]
        for _ in range(MAX_PAUSES):
            commands = np.pad(commands, ((0, pause), (0, 0)), mode="edge")
            runs.append(simulation.run(commands[-pause:]))
            if all(simulation.is_still(thing.name) for thing in layout.bodies):
                break
        reached, _, tracks = (np.concatenate(arrays) for arrays in zip(*runs, strict=True))
        info = EpisodeInfo(
            profile="profile.yaml",
            start=f"starts/{episode_name(index)}",
            joint_names=list(robot.joint_names),
            instruction=task.instruction,
            task=task.name,
            success=read_truth(simulation, task.goal).success,
        )
        return Take(index, start, Episode(info, np.arange(len(reached)) * robot.period_s, commands, reached, tracks))

    def film(self, take: Take, camera: str, rate_hz: float) -> Iterator[Frame]:
        """The cameras run freely: each has its first frame at its own time, shortly before moment 0."""
        rng = generator(Stream.CELL_CAMERA, self._seed, take.number, list(self.robot.cameras).index(camera))
        end_s, period_s = take.episode.stamps_s[-1], 1 / rate_hz
        for stamp_s in np.arange(-rng.uniform(0, min(period_s, PAUSE_S)), end_s + period_s, period_s).round(4):
            yield self._frame(take, camera, float(stamp_s), rng)

    def _frame(self, take: Take, camera: str, stamp_s: float, rng: Generator) -> Frame:
        tracks, joints = take.episode.tracks, take.episode.joints_at(stamp_s)
        before, share = divmod(np.clip(stamp_s / self.robot.period_s, 0, len(tracks) - 1.000001), 1)
        earlier, later = tracks[int(before) : int(before) + 2]
        moment = Moments(joints, self.robot.link_poses(joints), displace(earlier, share * difference(later, earlier)))
        view = self._renderer.draw(read_layout(take.start), moment, {camera: self.robot.cameras[camera].camera})[camera]
        return Frame(stamp_s, *self._sensors[camera].measured(view, rng))


def episode_name(index: int) -> str:
    return f"episode_{index:04}"
