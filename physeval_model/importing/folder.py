"""An imported folder. Episodes enter it whole, and none is ever replaced."""

import fcntl
import os
import re
import shutil
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

import yaml
from pydantic import ValidationError

from physeval_model.errors import InputError
from physeval_model.importing.report import REPORT_FILE, Entry, Report
from physeval_model.importing.sources import Recording
from physeval_model.importing.staging import ENTRY, EPISODE, FOOTAGE, START
from physeval_model.recordings.episode import SUFFIX, read_episode, write_episode
from physeval_model.recordings.start import INFO_FILE, StartInfo
from physeval_model.robot.profile import PROFILES
from physeval_model.robot.robot import Robot
from physeval_model.whole_files import write_whole

PROFILE, EPISODES, STAGED = "profile.yaml", "episodes", ".staged"


def safe_name(text: str) -> str:
    """For a file or a folder that is neither hidden, nor elsewhere, nor a glob. It may be empty."""
    return re.sub(r"[^\w.-]+", "_", text).encode()[-100:].decode(errors="ignore").lstrip(".-")


class ImportedFolder:
    def __init__(self, path: Path, robot: Robot) -> None:
        self.path, self._robot, self.report = path, robot, Report()
        if (path / REPORT_FILE).exists():
            try:
                earlier = Report.model_validate_json((path / REPORT_FILE).read_bytes())
            except ValidationError as error:
                raise InputError(f"{path / REPORT_FILE} is damaged, or from a later PhysEval: {error}") from error
            self.report.imported = [entry for entry in earlier.imported if self.episode(entry.name).exists()]
        elif taken := [name for name in (PROFILE, EPISODES, START, FOOTAGE) if (path / name).exists()]:
            raise InputError(f"{path} has {taken[0]}, which no import made. Choose another folder for --out.")
        for entry in self.report.imported[:1]:
            episode = read_episode(self.episode(entry.name))
            if episode.info.joint_names != list(robot.joint_names) or abs(episode.stamps_s[1] - robot.period_s) > 1e-6:
                raise InputError(f"{path} holds episodes of other joints, or another rate. Choose another folder.")

    def episode(self, name: str) -> Path:
        return self.path / EPISODES / f"{name}{SUFFIX}"

    def staged(self, name: str) -> Path:
        return self.path / STAGED / name

    def named(self, recordings: Mapping[str, Recording]) -> dict[str, str]:
        """Each fingerprint's name. Recordings of one name are told apart by their folders."""
        known = {entry.fingerprint: entry.name for entry in self.report.imported}
        taken, counts = {name.casefold() for name in known.values()}, Counter(r.name for r in recordings.values())
        for fingerprint, recording in recordings.items():
            if fingerprint not in known:
                folder = recording.path if recording.episode else recording.path.parent
                names = [recording.name] * (counts[recording.name] == 1)
                names += [f"{folder.name}_{recording.name}", f"{recording.name}_{fingerprint[:8]}"]
                safe = (safe_name(name) or "episode" for name in names)
                known[fingerprint] = next((name for name in safe if name.casefold() not in taken), fingerprint)
                taken.add(known[fingerprint].casefold())
        return {fingerprint: known[fingerprint] for fingerprint in recordings}

    def resumed(self, entry: Entry) -> Entry | None:
        """What an interrupted run had already read of the same recording, in the same way."""
        with suppress(OSError, ValidationError):
            done = Entry.model_validate_json((self.staged(entry.name) / ENTRY).read_bytes())
            if (done.fingerprint, done.settings) == (entry.fingerprint, entry.settings):
                return done
        return None

    def is_in_the_way(self, name: str) -> Path | None:
        places = [self.path / part / name for part in (FOOTAGE, START) if (self.staged(name) / part).exists()]
        return next((path for path in (*places, self.episode(name)) if os.path.lexists(path)), None)

    def admit(self, entry: Entry, instruction: str) -> None:
        """Call `save` first: an episode that the report lacks could not be told from a stranger's."""
        if not (self.path / PROFILE).exists():
            path = self._robot.profile_path
            base = path.stem if path.parent == PROFILES.resolve() else os.path.relpath(path, self.path.resolve())
            write_whole(self.path / PROFILE, yaml.safe_dump({"extends": base}, allow_unicode=True).encode())
        for part in (FOOTAGE, START):
            if (self.staged(entry.name) / part).exists():
                (self.path / part).mkdir(exist_ok=True)
                (self.staged(entry.name) / part).rename(self.path / part / entry.name)
        origin = StartInfo(episode=f"../../{EPISODES}/{entry.name}{SUFFIX}", held_out=entry.held_out)
        write_whole(self.path / START / entry.name / INFO_FILE, origin.model_dump_json().encode())
        self.label(entry, instruction, self.staged(entry.name) / EPISODE)
        self.discard(entry.name)

    def label(self, entry: Entry, instruction: str, source: Path) -> None:
        episode = read_episode(source)
        labels = entry.model_dump(include={"task", "success", "held_out"})
        info = episode.info.model_copy(update=labels | {"instruction": instruction or episode.info.instruction})
        write_episode(replace(episode, info=info), self.episode(entry.name))

    def discard(self, name: str) -> None:
        shutil.rmtree(self.staged(name), ignore_errors=True)
        with suppress(OSError):
            (self.path / STAGED).rmdir()

    def save(self) -> None:
        write_whole(self.path / REPORT_FILE, self.report.model_dump_json(indent=1).encode() + b"\n")


@contextmanager
def opened(path: Path, robot: Robot) -> Iterator[ImportedFolder]:
    path.mkdir(parents=True, exist_ok=True)
    lock = os.open(path, os.O_RDONLY)
    try:
        with suppress(OSError):  # a file system with no locks
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise InputError(f"Another import is writing to {path}.") from None
        yield ImportedFolder(path, robot)
    finally:
        os.close(lock)
