"""What `physeval calibrate` was given: starts, recordings, and the imported folders that hold them."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from physeval_model.errors import InputError
from physeval_model.importing.folder import PROFILE
from physeval_model.recordings.episode import SUFFIX, read_info
from physeval_model.recordings.start import STARTS, read_start_info
from physeval_model.user_folder import expanded
from physeval_model.whole_files import write_whole
from physeval_model.yaml_files import read_yaml


@dataclass
class Inputs:
    starts: list[Path] = field(default_factory=list)
    episodes: list[Path] = field(default_factory=list)
    """Recordings that are not held out."""
    profiles: list[Path] = field(default_factory=list)
    """Of the imported folders."""


def find_inputs(sources: Sequence[str]) -> Inputs:
    inputs, bundled = Inputs(), {path.name: path for path in STARTS.glob("*")}
    for source in dict.fromkeys(sources):
        path = bundled.get(source, expanded(source))
        if not path.exists():
            raise InputError(f"'{source}' is neither a folder nor a bundled start ({', '.join(sorted(bundled))}).")
        if (path / "joints.yaml").exists():
            if read_start_info(path).held_out:
                raise InputError(
                    f"Start {source} is held out for validation, and must not be calibrated from. Leave it out, or "
                    "name the folder that holds the starts, whose held-out ones are passed over."
                )
            inputs.starts.append(path)
            continue
        episodes = [path] if path.suffix == SUFFIX and path.is_file() else sorted(path.rglob(f"*{SUFFIX}"))
        infos = {episode: read_info(episode) for episode in episodes}
        if held_out := {episode: info.held_out for episode, info in infos.items() if info.footage}:
            found = inputs.episodes
            inputs.profiles += [path / PROFILE] if (path / PROFILE).is_file() else []
        else:
            found = inputs.starts
            held_out = {
                file.parent: read_start_info(file.parent).held_out for file in sorted(path.rglob("joints.yaml"))
            }
        if not held_out:
            raise InputError(
                f"{source} is not a start, which has a joints.yaml, and holds neither starts nor imported recordings. "
                "`physeval import` reads bags and datasets, and `physeval capture` saves starts."
            )
        if all(held_out.values()):
            raise InputError(f"All that {source} holds is held out for validation, which must not be calibrated from.")
        found += [item for item, held in held_out.items() if not held]
    return inputs


def repoint(path: Path, out: Path) -> str:
    """Let an imported folder's profile extend `out`, and say what was done."""
    if path.resolve() == out.resolve():
        return f"The recordings beside {path} now use it."
    if own := set(read_yaml(path, dict[str, Any])) - {"extends", "format"}:
        return (
            f"{path} was left as it is, since it has keys of its own ({', '.join(sorted(own))}). Let it extend {out}."
        )
    try:
        base = os.path.relpath(out.resolve(), path.parent.resolve())
        write_whole(path, yaml.safe_dump({"extends": base}, allow_unicode=True).encode())
    except OSError as error:
        return f"{path} could not be changed ({error.strerror}). Let it extend {out}."
    return f"{path} now extends {out}, so these recordings use it."
