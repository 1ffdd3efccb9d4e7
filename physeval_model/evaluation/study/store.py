"""A study's folder. An episode counts once its JSON file is there, and that is written last, whole or not at all."""

import contextlib
import fcntl
import os
import re
import shutil
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from pydantic import ValidationError

from physeval_model.errors import InputError
from physeval_model.evaluation.study.jobs import Played, Record, Slot
from physeval_model.recordings.episode import SUFFIX, Episode, EpisodeInfo, read_episode, write_episode
from physeval_model.recordings.start import write_start
from physeval_model.robot.profile import PROFILES
from physeval_model.robot.robot import Robot
from physeval_model.whole_files import write_whole
from physeval_model.world import Chunk, Start


def file_name(name: str) -> str:
    """For people to find their way by. Only the hash beside it tells two names apart."""
    return re.sub(r"[^A-Za-z0-9_-]+", "_", name)[-48:].strip("_-") or "_"


@contextlib.contextmanager
def locked(folder: Path) -> Iterator[None]:
    """The lock ends with the process, however that ends."""
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / ".lock").open("w") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError(f"Another run is using {folder}. Wait for it, or give another --out.") from None
        yield


class Store:
    def __init__(self, folder: Path, robot: Robot) -> None:
        self.folder, self._robot = folder, robot

    def path(self, slot: Slot, suffix: str) -> Path:
        return self.folder / (slot.stem + suffix)

    def record(self, slot: Slot) -> Record | None:
        """None too for what a power cut has left in pieces."""
        try:
            return Record.model_validate_json(self.path(slot, ".json").read_bytes())
        except (FileNotFoundError, ValidationError):
            return None

    def commands(self, slot: Slot) -> Chunk | None:
        path = self.path(slot, SUFFIX)
        return read_episode(path).commands if path.is_file() else None

    def write(self, slot: Slot, played: Played) -> None:
        path, profile = self.path(slot, SUFFIX), self._robot.profile_path
        path.parent.mkdir(parents=True, exist_ok=True)
        for suffix, content in played.files.items():
            write_whole(self.path(slot, suffix), content)
        info = EpisodeInfo(
            profile=profile.stem if profile.parent == PROFILES else os.path.relpath(profile, path.parent),
            start=os.path.relpath(slot.folder, path.parent),
            joint_names=list(self._robot.joint_names),
            instruction=slot.subject.task.instruction,
            task=slot.subject.task.name,
            success=played.record.outcome.success,
        )
        stamps_s = self._robot.period_s * np.arange(len(played.joints))
        write_episode(Episode(info, stamps_s, played.commands, played.joints), path)
        write_whole(self.path(slot, ".json"), played.record.model_dump_json(indent=1).encode())

    def write_start(self, start: Start, folder: Path) -> None:
        partial = folder.with_name(f"{folder.name}.partial")
        shutil.rmtree(partial, ignore_errors=True)
        write_start(start, partial)
        partial.rename(folder)
