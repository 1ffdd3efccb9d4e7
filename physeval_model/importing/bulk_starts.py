"""Copies of the starts of imported episodes, apart by whether a model may have been trained on them."""

import os
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from physeval_model.errors import InputError
from physeval_model.recordings.episode import read_info, read_sources
from physeval_model.recordings.start import INFO_FILE, StartInfo, source_episode

SIDES = {False: "train", True: "held_out"}


class Saved(NamedTuple):
    starts: dict[str, list[Path]]
    """By side."""
    new: int


def save_starts(episodes: Sequence[Path], out: Path) -> Saved:
    """Into `out/train` and `out/held_out`. A start that is there already is left, and must be the same episode's."""
    plan: dict[Path, tuple[Path, bool]] = {}
    for episode in (path.resolve() for path in episodes):
        held_out = read_info(episode).held_out
        folder = out / SIDES[held_out] / episode.stem
        if plan.get(folder, (episode,))[0] != episode or (folder.exists() and source_episode(folder) != episode):
            raise InputError(f"{folder} would be the start of {episode} and of something else. Choose another --out.")
        plan[folder] = episode, held_out
    new = [folder for folder in plan if not folder.exists()]
    for folder in new:
        episode, held_out = plan[folder]
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".", dir=out) as scratch:
            draft = shutil.copytree(read_sources(episode)[1], Path(scratch, folder.name))
            info = StartInfo(episode=os.path.relpath(episode, folder.resolve()), held_out=held_out)
            (draft / INFO_FILE).write_text(info.model_dump_json() + "\n")
            draft.rename(folder)
    return Saved({side: [folder for folder in plan if folder.parent.name == side] for side in SIDES.values()}, len(new))
