"""The one episode format: a safetensors file of arrays, with its description as JSON metadata."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import numpy as np
from jaxtyping import Float
from pydantic import BaseModel, ValidationError
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save_file

from physeval_model.errors import InputError
from physeval_model.whole_files import whole_file
from physeval_model.yaml_files import faults

SUFFIX = ".episode"
ARRAYS = ("stamps_s", "commands", "joints", "tracks")


class EpisodeInfo(BaseModel):
    format: Literal[1] = 1
    profile: str
    """A bundled profile's name, or a path relative to the episode's folder. It holds the calibration."""
    start: str
    """The start's folder, relative to the episode's folder. Episodes may share one."""
    joint_names: list[str]
    instruction: str = ""
    task: str | None = None
    success: bool | None = None
    footage: str | None = None
    """The folder of its videos, relative to the episode's folder. Only a recording has any."""
    source: str | None = None
    """The fingerprint of the files that it was imported from."""
    held_out: bool = False
    """Whether it is kept from training, for validation."""
    uncommanded: list[str] = []
    """Joints whose commands were not recorded. The next moment's positions stand for them."""


@dataclass(frozen=True, eq=False)
class Episode:
    """Moment 0 is the start; command i leads from moment i to moment i + 1."""

    info: EpisodeInfo
    stamps_s: Float[np.ndarray, " moment"]
    commands: Float[np.ndarray, "step joint"]
    joints: Float[np.ndarray, "moment joint"]
    tracks: Float[np.ndarray, "moment object 4 4"] = field(default_factory=lambda: np.empty((0, 0, 4, 4)))
    """`Ts_world_object`. Each object's frame has its origin at the object's middle, and any orientation."""

    def joints_at(self, stamp_s: float) -> Float[np.ndarray, " joint"]:
        """Between moments, where a camera's frame may fall."""
        return np.array([np.interp(stamp_s, self.stamps_s, column) for column in self.joints.T])


def write_episode(episode: Episode, path: Path) -> None:
    arrays = {
        name: np.ascontiguousarray(getattr(episode, name), np.float32) for name in ("commands", "joints", "tracks")
    }
    with whole_file(path) as partial:
        save_file({"stamps_s": episode.stamps_s, **arrays}, partial, {"physeval": episode.info.model_dump_json()})


def read_sources(path: Path) -> tuple[str, Path]:
    """An episode's profile, as `Robot` takes it, and its start's folder."""
    with _opened(path) as (info, _):
        profile = path.parent / info.profile
        return str(profile.resolve()) if profile.is_file() else info.profile, (path.parent / info.start).resolve()


def read_info(path: Path) -> EpisodeInfo:
    with _opened(path) as (info, _):
        return info


def footage_folder(path: Path) -> Path | None:
    footage = read_info(path).footage
    return None if footage is None else (path.parent / footage).resolve()


def read_episode(path: Path) -> Episode:
    with _opened(path) as (info, file):
        if any(file.get_slice(name).get_dtype() not in ("F32", "F64", "I32", "I64") for name in ARRAYS):
            raise InputError(f"{path} is not a whole PhysEval episode: its arrays must have 32 or 64 bits.")
        with np.errstate(invalid="ignore"):
            episode = Episode(info, *(file.get_tensor(name).astype(float) for name in ARRAYS))
    if fault := _fault(episode):
        raise InputError(f"{path} is not a whole PhysEval episode: {fault}.")
    return episode


def _fault(episode: Episode) -> str:
    moments, width, tracks = episode.stamps_s.size, len(episode.info.joint_names), episode.tracks
    shapes = {"stamps_s": (moments,), "commands": (moments - 1, width), "joints": (moments, width)}
    for name, shape in (shapes | ({"tracks": (moments, *tracks.shape[1:2], 4, 4)} if tracks.size else {})).items():
        if (array := getattr(episode, name)).shape != shape:
            return f"`{name}` has shape {array.shape}, for {moments} moments of {width} joints"
        if not np.isfinite(array).all():
            return f"`{name}` is not finite at step {np.argwhere(~np.isfinite(array))[0, 0]}"
    return "" if (np.diff(episode.stamps_s) > 0).all() else "its stamps do not rise"


@contextmanager
def _opened(path: Path) -> Iterator[tuple[EpisodeInfo, Any]]:
    try:
        with safe_open(path, "np") as file:
            yield EpisodeInfo.model_validate_json((file.metadata() or {}).get("physeval", "{}")), file
    except ValidationError as error:
        raise InputError(f"{path} is not a whole PhysEval episode: {faults(error)}.") from error
    except (OSError, SafetensorError) as error:
        raise InputError(f"{path} is not a whole PhysEval episode: {error}") from error


def find_episodes(folder: Path) -> list[Path]:
    if not (paths := sorted(folder.rglob(f"*{SUFFIX}"))):
        raise InputError(f"{folder} holds no {SUFFIX} file. `physeval collect --out {folder}` makes some.")
    return paths
