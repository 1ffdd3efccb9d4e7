"""Copies of the starts of imported episodes, apart by task and by whether a model may have been trained on them."""

import hashlib
import os
import shutil
import tempfile
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from physeval_model.errors import InputError
from physeval_model.importing.folder import safe_name
from physeval_model.recordings.episode import read_info, read_sources
from physeval_model.recordings.start import INFO_FILE, StartInfo, source_episode

SIDES = {False: "train", True: "held_out"}


class Saved(NamedTuple):
    counts: Counter[Path]
    """Of the starts in each folder."""
    new: int


def save_starts(episodes: Sequence[Path], out: Path) -> Saved:
    """Into `out/SIDE/TASK/NAME`. A start that is there already is left, and must be the same episode's."""
    plan: dict[Path, tuple[Path, bool]] = {}
    infos = {path.resolve(): read_info(path) for path in episodes}
    groups = _task_folders({info.task for info in infos.values() if info.task})
    for episode, info in infos.items():
        folder = out / SIDES[info.held_out] / (groups[info.task] if info.task else "") / episode.stem
        if plan.get(folder, (episode,))[0] != episode or (folder.exists() and source_episode(folder) != episode):
            raise InputError(f"{folder} would be the start of {episode} and of something else. Choose another --out.")
        plan[folder] = episode, info.held_out
    new = [folder for folder in plan if not folder.exists()]
    for folder in new:
        episode, held_out = plan[folder]
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".", dir=out) as scratch:
            draft = shutil.copytree(read_sources(episode)[1], Path(scratch, folder.name))
            origin = StartInfo(episode=os.path.relpath(episode, folder.resolve()), held_out=held_out)
            (draft / INFO_FILE).write_text(origin.model_dump_json() + "\n")
            draft.rename(folder)
    return Saved(Counter(folder.parent for folder in plan), len(new))


def _task_folders(tasks: set[str]) -> dict[str, str]:
    """Tasks whose safe names are the same are kept apart by a hash."""
    names = {task: safe_name(task) or "task" for task in tasks}
    counts = Counter(names.values())
    return {
        task: name if name == task or counts[name] == 1 else f"{name}_{hashlib.sha256(task.encode()).hexdigest()[:6]}"
        for task, name in names.items()
    }
