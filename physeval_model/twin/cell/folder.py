"""A practice cell's folder: what goes where, and the recording of one episode into it."""

import csv
import functools
import hashlib
import shutil
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict

from physeval_model.errors import InputError
from physeval_model.recordings.episode import SUFFIX, EpisodeInfo, read_info, write_episode
from physeval_model.recordings.start import write_start
from physeval_model.twin.cell.bag import write_bag
from physeval_model.twin.cell.rig import TRUE_FILE, nominal_robot, write_rig
from physeval_model.twin.cell.studio import Studio, episode_name
from physeval_model.twin.cell.things import TASKS
from physeval_model.twin.settings_file import check_empty, check_unchanged, write_settings
from physeval_model.twin.starts import Stream, generator
from physeval_model.whole_files import whole_file

SETTINGS_FILE = "truth/cell.yaml"
FIRST_STAMP_S, SPACING_S = 1_760_000_000, 60


class Cell(BaseModel):
    """All that decides the recordings. Episode n is the same whenever, and by whichever worker, it is made."""

    model_config = ConfigDict(extra="forbid", frozen=True)
    format: Literal[1] = 1
    urdf: str
    """The digest of its text."""
    tasks: tuple[str, ...]
    seed: int
    width: int
    camera_hz: float

    def open(self, out: Path, description: str) -> None:
        """Check the settings, and claim the folder or find it claimed with the same ones."""
        rng = generator(Stream.CELL_RIG, self.seed, 0)
        if unknown := [task for task in self.tasks if task not in TASKS]:
            raise InputError(f"The practice cell has no task '{unknown[0]}'. Its tasks: {', '.join(TASKS)}.")
        if (out / SETTINGS_FILE).exists():
            check_unchanged(self, out / SETTINGS_FILE, f"{out} was recorded")
        else:
            check_empty(out, "practice cell")
        if not (out / TRUE_FILE).exists():
            robot = nominal_robot(description)
            write_settings(self, out / SETTINGS_FILE)
            write_rig(robot, self.width, out, rng)
        (out / "bags").mkdir(exist_ok=True)

    def record(self, out: Path, index: int) -> None:
        studio, name = _studio((out / TRUE_FILE).resolve(), self), episode_name(index)
        take = studio.perform(index, self.tasks[index % len(self.tasks)])
        write_start(take.start, out / "truth" / take.episode.info.start)
        write_episode(take.episode, out / "truth" / f"{name}{SUFFIX}")
        films = {n: (m.camera, studio.film(take, n, self.camera_hz)) for n, m in studio.robot.cameras.items()}
        # The bag appears last, and whole, so that its presence says that the episode is done.
        partial = out / "truth" / "partial" / name
        shutil.rmtree(partial, ignore_errors=True)
        partial.parent.mkdir(exist_ok=True)
        began_s = FIRST_STAMP_S + SPACING_S * index
        write_bag(partial, take.episode, films, began_s, generator(Stream.CELL_CAMERA, self.seed, index))
        partial.rename(out / "bags" / name)


def digest(description: str) -> str:
    return hashlib.sha256(description.encode()).hexdigest()[:16]


def missing_episodes(out: Path, episodes: int) -> list[int]:
    return [index for index in range(episodes) if not (out / "bags" / episode_name(index)).exists()]


def write_outcomes(out: Path) -> list[EpisodeInfo]:
    """What an operator would have noted, for each bag that is there."""
    paths = sorted((out / "truth").glob(f"*{SUFFIX}"))
    infos = {path.stem: read_info(path) for path in paths if (out / "bags" / path.stem).exists()}
    rows = [(name, info.task, int(bool(info.success))) for name, info in infos.items()]
    with whole_file(out / "outcomes.csv") as partial, partial.open("w", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows([("episode", "task", "success"), *rows])
    return list(infos.values())


@functools.lru_cache(maxsize=1)
def _studio(true_profile: Path, cell: Cell) -> Studio:
    return Studio(true_profile, cell.seed)
