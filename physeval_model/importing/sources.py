"""Finding the recordings in what the user named."""

import hashlib
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from physeval_model.errors import InputError
from physeval_model.importing.lerobot_files import INFO, LeRobotEpisode, list_episodes
from physeval_model.recordings.bags import SUFFIXES, is_bag

HDF5_SUFFIXES = (".hdf5", ".h5")
MOST_DEPTH = 4
"""Of folders below a source."""
SAMPLE_BYTES = 2**16


@dataclass(frozen=True)
class Recording:
    path: Path
    kind: Literal["bag", "lerobot", "aloha"]
    episode: LeRobotEpisode | None = None

    def __str__(self) -> str:
        return f"{self.path}, episode {self.episode.index}" if self.episode else str(self.path)

    @property
    def name(self) -> str:
        if self.episode:
            return f"episode_{self.episode.index:06d}"
        return self.path.name if self.path.is_dir() else self.path.stem

    def fingerprint(self) -> str:
        """By its name and samples of its bytes, so that it is known again, unread, after it has been moved."""
        digest, files = hashlib.sha256(self.name.encode()), [self.path]
        if self.episode:
            files = [self.episode.table]
        elif self.path.is_dir():
            files = sorted(file for suffix in SUFFIXES for file in self.path.glob(f"*{suffix}*"))
        for path in filter(Path.is_file, files):
            try:
                with path.open("rb") as file:
                    for share in (0, 0.5, 1):
                        file.seek(max(round(share * (path.stat().st_size - SAMPLE_BYTES)), 0))
                        digest.update(file.read(SAMPLE_BYTES))
            except OSError:  # its reader says so
                digest.update(bytes(path))
        return digest.hexdigest()[:16]


def find_recordings(sources: Sequence[Path]) -> tuple[list[Recording], dict[str, str]]:
    """In the order of their numbers; and by path, why each dataset that could not be listed could not."""
    found: dict[Path, None] = {}
    for source in sources:
        if not source.exists():
            raise InputError(f"{source} does not exist.")
        if not (paths := list(_paths(source.resolve(), MOST_DEPTH))):
            raise InputError(
                f"{source} is no recording, and holds none: a rosbag2 folder, a .mcap, .db3 or .bag file, "
                f"a LeRobot dataset (a folder with {INFO}), or an ALOHA .hdf5 file."
            )
        found |= dict.fromkeys(paths)
    recordings, faults = list[Recording](), {}
    for path in found:
        if not (path / INFO).is_file():
            recordings.append(Recording(path, "bag" if is_bag(path) else "aloha"))
            continue
        try:
            recordings += [Recording(path, "lerobot", episode) for episode in list_episodes(path)]
        except InputError as error:
            faults[str(path)] = str(error)
    return recordings, faults


def _paths(path: Path, depth: int) -> Iterator[Path]:
    if is_bag(path) or (path / INFO).is_file() or (path.suffix in HDF5_SUFFIXES and path.is_file()):
        yield path
    elif path.is_dir() and depth:
        for child in sorted(path.glob("[!.]*"), key=lambda p: re.sub(r"\d+", lambda n: n[0].zfill(20), p.name)):
            yield from _paths(child, depth - 1)
