"""Where a LeRobot dataset keeps each episode. Version 2 has files for each; version 3 has many in a file."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
from pydantic import BaseModel, Field

from physeval_model.errors import InputError
from physeval_model.robot.section import Positive
from physeval_model.yaml_files import MOST_YAML_BYTES, read_text

INFO, SUCCESS = "meta/info.json", "next.success"
MOST_LIST_BYTES = 2**28
LONGEST_NAME = 255


class Feature(BaseModel):
    dtype: str
    names: Any = None
    info: dict[str, Any] | None = None
    video_info: dict[str, Any] | None = None

    @property
    def is_depth(self) -> bool:
        told = (self.info or {}) | (self.video_info or {})
        return bool(told.get("video.is_depth_map") or told.get("is_depth_map"))

    @property
    def columns(self) -> list[str]:
        """Some writers put the list under a key such as `motors`, or in another list."""
        names = [*self.names.values()] if isinstance(self.names, dict) else self.names
        parts = (part if isinstance(part, list) else [part] for part in names or ())
        return [str(name) for part in parts for name in part]


class Info(BaseModel):
    codebase_version: str
    fps: Positive
    chunks_size: int = Field(default=1000, gt=0)
    data_path: str
    video_path: str | None = None
    features: dict[str, Feature]


@dataclass(frozen=True)
class LeRobotEpisode:
    info: Info
    index: int
    length: int
    instruction: str
    table: Path
    videos: dict[str, tuple[Path, float]]
    """By feature: the file, and the second of it at which the episode begins."""
    success: bool | None = None


def list_episodes(root: Path) -> list[LeRobotEpisode]:
    with named_errors(root / INFO):
        info = Info.model_validate_json(read_text(root / INFO, MOST_YAML_BYTES))
    if not info.codebase_version.startswith(("v2", "v3")):
        raise InputError(f"{root} is a LeRobot dataset of version {info.codebase_version}; v2 and v3 can be read.")
    episodes = []
    for path in sorted(root.glob("meta/episodes/*/*.parquet")) or [root / "meta" / "episodes.jsonl"]:
        with named_errors(path):
            episodes += [_episode(root, info, row) for row in _rows(path)]
    if not episodes:
        raise InputError(f"{root}/meta lists no episode.")
    return _labelled(episodes) if SUCCESS in info.features else episodes


def _labelled(episodes: list[LeRobotEpisode]) -> list[LeRobotEpisode]:
    """A success is an episode with any row marked so. Some writers mark none, and then the column says nothing."""
    successes: dict[int, bool | None] = {}
    for path in dict.fromkeys(episode.table for episode in episodes):
        # The episodes of a damaged file are refused when they are read.
        with suppress(InputError), named_errors(path):
            rows = pq.read_table(path, columns=["episode_index", SUCCESS], partitioning=None)
            for index, mark in zip(*(column.to_pylist() for column in rows.columns), strict=True):
                if mark is not None:
                    successes[index] = bool(successes.get(index)) or mark in (True, [True])
    if not any(successes.values()):
        return episodes
    return [replace(episode, success=successes.get(episode.index)) for episode in episodes]


@contextmanager
def named_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except FileNotFoundError:
        raise InputError(f"{path} is missing.") from None
    except (pa.ArrowException, OSError, ValueError, KeyError, TypeError, AttributeError, OverflowError) as error:
        cause = f"it has no {error}" if isinstance(error, KeyError) else " ".join(str(error).split())
        raise InputError(f"{path} is cut short, or is not as LeRobot writes it: {cause}") from error


def _rows(path: Path) -> list[dict[str, Any]]:
    if path.suffix == ".jsonl":
        return [json.loads(line) for line in read_text(path, MOST_LIST_BYTES).split("\n") if line.strip()]
    file = pq.ParquetFile(path)
    return file.read([name for name in file.schema_arrow.names if not name.startswith("stats/")]).to_pylist()


def _episode(root: Path, info: Info, row: dict[str, Any]) -> LeRobotEpisode:
    index, is_shared = int(row["episode_index"]), info.codebase_version.startswith("v3")

    def path(template: str, prefix: str, key: str = "") -> Path:
        chunk = row.get(f"{prefix}/chunk_index", 0) if is_shared else index // info.chunks_size
        file = row.get(f"{prefix}/file_index", 0)
        values = {"episode_index": index, "video_key": key, "chunk_index": chunk, "file_index": file}
        values |= {"episode_chunk": chunk, "episode_file": file}
        # Not by `format`, which would let a downloaded file read attributes.
        name = re.sub(r"\{(\w+)(?::(\d{0,2}d))?\}", lambda m: format(values[m[1]], m[2] or ""), template)
        if not (joined := Path(os.path.normpath(root / name))).is_relative_to(root):
            raise InputError(f"{root / INFO} names the file {name}, which is outside the dataset.")
        if "\0" in name or max(map(len, os.fsencode(name).split(b"/"))) > LONGEST_NAME:
            raise InputError(f"{root / INFO} gives {name[:80]!r} for an episode, which no file can be called.")
        return joined

    first_s = row.get("dataset_from_index", 0) / info.fps
    videos = {
        key: (
            path(info.video_path or "", f"videos/{key}", key),
            float(row.get(f"videos/{key}/from_timestamp", first_s)),
        )
        for key, feature in info.features.items()
        if feature.dtype == "video"
    }
    # DROID joins three annotations with bars, whether or not they are empty.
    tasks = row.get("tasks") or ()
    texts = (text.strip() for task in ([tasks] if isinstance(tasks, str) else tasks) for text in task.split("|"))
    table = path(info.data_path, "data")
    return LeRobotEpisode(info, index, int(row["length"]), next(filter(None, texts), ""), table, videos)
