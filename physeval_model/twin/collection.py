"""A folder of training episodes: what goes where, and the making of one start's episodes."""

import functools
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import BaseModel, ConfigDict

from physeval_model.recordings.episode import SUFFIX, Episode, EpisodeInfo, write_episode
from physeval_model.recordings.start import write_start
from physeval_model.robot.profile import DEFAULT_PROFILE
from physeval_model.robot.robot import Robot
from physeval_model.tasks import Task, read_task
from physeval_model.twin.demonstrator import attempt, working_gripper
from physeval_model.twin.layout import read_layout
from physeval_model.twin.play import play
from physeval_model.twin.scenes import check_task
from physeval_model.twin.settings_file import check_empty, check_unchanged, write_settings
from physeval_model.twin.simulation import Moments, Simulation
from physeval_model.twin.starts import Stream, generator, photographed, random_start
from physeval_model.twin.truth import read_truth
from physeval_model.twin.variants import PROFILE_FILE, write_variant
from physeval_model.world import Chunk
from physeval_model.yaml_files import read_yaml

SETTINGS_FILE = "collection.yaml"
VARIANTS = 12
VARIANT_SHARE = 0.6
NOISY_SHARE = 1 / 3
PLAY_SHARE = 0.25


class Collection(BaseModel):
    """All that decides the episodes. Episode n is the same whenever, and by whichever worker, it is made."""

    model_config = ConfigDict(extra="forbid", frozen=True)
    format: Literal[1] = 1
    profile: str
    """`dual_arm`, or an absolute path."""
    tasks: tuple[str, ...]
    seed: int
    attempts: int

    def open(self, out: Path) -> None:
        """Check the settings, and claim the folder or find it claimed with the same ones."""
        robot = _robot(self.profile)
        for task in self.tasks:
            check_task(task)
            working_gripper(robot, read_layout(random_start(robot, task, generator(Stream.TRAINING_START, self.seed))))
        if (out / SETTINGS_FILE).exists():
            check_unchanged(self, out / SETTINGS_FILE, f"{out} was collected")
        else:
            check_empty(out, "collection")
            write_settings(self, out / SETTINGS_FILE)
        (out / "episodes").mkdir(exist_ok=True)
        for index in range(VARIANTS if self.profile == DEFAULT_PROFILE else 0):
            if not (path := _variant_path(out, index)).exists():
                write_variant(robot, index, path.parent, generator(Stream.TRAINING_ROBOT, self.seed, index))

    def missing(self, out: Path, episodes: int) -> dict[int, list[int]]:
        """The attempts still to make, by start."""
        present, missing = set(os.listdir(out / "episodes")), dict[int, list[int]]()
        for start, number in (divmod(episode, self.attempts) for episode in range(episodes)):
            if self._episode_file(start, number) not in present:
                missing.setdefault(start, []).append(number)
        return missing

    def make(self, out: Path, index: int, numbers: Iterable[int]) -> list[EpisodeInfo]:
        """Write these attempts from one start, and the start itself if it is not there."""
        rng, task = generator(Stream.TRAINING_START, self.seed, index), read_task(self._task(index))
        varied, noisy = rng.random(2) < (VARIANT_SHARE, NOISY_SHARE)
        variant = _variant_path(out, int(rng.integers(VARIANTS))).resolve()
        profile = str(variant) if varied and self.profile == DEFAULT_PROFILE else self.profile
        robot, folder = _robot(profile), Path("starts", self._start_name(index))
        start = random_start(robot, task.name, rng)
        if not (out / folder / "joints.yaml").exists():
            write_start(photographed(robot, start, rng if noisy else None), out / folder)

        simulation = Simulation(robot, read_layout(start), robot.joint_array(start.joints, start.name))
        info = EpisodeInfo(
            profile=profile if profile == DEFAULT_PROFILE else os.path.relpath(profile, (out / "episodes").resolve()),
            start=f"../{folder.as_posix()}",
            joint_names=list(robot.joint_names),
        )
        made = []
        for number in numbers:
            simulation.restart()
            rng = generator(Stream.TRAINING_EPISODE, self.seed, index, number)
            if rng.random() < PLAY_SHARE:
                episode = _record(simulation, play(simulation, rng), info, None)
            else:
                episode = _record(simulation, [attempt(robot, start, task, rng)], info, task)
            write_episode(episode, out / "episodes" / self._episode_file(index, number))
            made.append(episode.info)
        return made

    def _task(self, start: int) -> str:
        return self.tasks[start % len(self.tasks)]

    def _start_name(self, start: int) -> str:
        return f"{start:06}_{self._task(start)}"

    def _episode_file(self, start: int, number: int) -> str:
        return f"{self._start_name(start)}_{number:02}{SUFFIX}"


def read_collection(out: Path) -> Collection | None:
    return read_yaml(out / SETTINGS_FILE, Collection) if (out / SETTINGS_FILE).exists() else None


def _record(simulation: Simulation, chunks: Iterable[Chunk], info: EpisodeInfo, task: Task | None) -> Episode:
    """Play has no task, and so no outcome."""
    commands, runs = [], [Moments(*(array[None] for array in simulation.now()))]
    for chunk in chunks:
        # Rounded as the file will round them, so that replaying it gives this very episode.
        commands.append(chunk.astype(np.float32).astype(float))
        runs.append(simulation.run(commands[-1]))
    joints, _, tracks = (np.concatenate(arrays) for arrays in zip(*runs, strict=True))
    if task is not None:
        success = read_truth(simulation, task.goal).success
        info = info.model_copy(update={"task": task.name, "instruction": task.instruction, "success": success})
    return Episode(info, np.arange(len(joints)) * simulation.robot.period_s, np.concatenate(commands), joints, tracks)


def _variant_path(out: Path, index: int) -> Path:
    return out / "robots" / f"{index:02}" / PROFILE_FILE


@functools.lru_cache(maxsize=VARIANTS + 1)
def _robot(profile: str) -> Robot:
    return Robot(profile)
