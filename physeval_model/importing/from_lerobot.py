"""One episode of a LeRobot dataset."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from physeval_model.errors import InputError
from physeval_model.importing.camera_names import match_cameras
from physeval_model.importing.columns import SAME_S, joined, to_robot
from physeval_model.importing.filming import Filming
from physeval_model.importing.lerobot_files import LeRobotEpisode, named_errors
from physeval_model.importing.overrides import NO_ACTION, Overrides
from physeval_model.importing.reading import Labels, Ledger, Reading
from physeval_model.importing.video_cuts import Cut, copy_cut
from physeval_model.recordings.footage import FootageWriter
from physeval_model.robot.robot import Robot

STATES = (r"(observation\.)?state", r"observation\..*joint_positions?", r"observation\..*gripper_positions?")
ACTIONS = (r"actions?", r"actions?\..*joint_positions?", r"actions?\..*gripper_positions?")
"""The column that holds all joints; or else the arm's, and the gripper's."""
DEPTH_KEY = r"(^|[._])depths?($|[._])"
PICTURES_AT_ONCE = 8


def read_lerobot(episode: LeRobotEpisode, robot: Robot, overrides: Overrides, footage: Path, ledger: Ledger) -> Reading:
    info, stretch = episode.info, episode.info.fps / (overrides.rate_hz or episode.info.fps)
    pictured = [key for key, feature in info.features.items() if feature.dtype in ("video", "image")]
    with named_errors(episode.table):
        numeric = [name for name in pq.read_schema(episode.table).names if name not in pictured]
        states, actions = _keys(numeric, overrides.state, STATES), _keys(numeric, overrides.action, ACTIONS)
        if not states:
            raise InputError(f"No column is known to hold the joints. Name one with --state: {', '.join(numeric)}.")
        batches = list(_batches(episode, [*states, *actions, *{"timestamp"}.intersection(numeric)], 4096))
        if (rows := sum(map(len, batches))) != episode.length or not rows:
            raise InputError(f"{episode.table} has {rows} rows of this episode, and meta/ says {episode.length}.")

        def read(key: str) -> np.ndarray:
            return np.concatenate([np.array(batch[key].to_pylist(), float) for batch in batches])

        names = {key: feature.columns for key, feature in info.features.items()}
        state, action = joined(states, read, names), joined(actions, read, names)
        stamps_s = stretch * _stamps(read("timestamp").ravel() if "timestamp" in numeric else None, rows, info.fps)
    assert state is not None
    joints, commands, order = to_robot(robot, stamps_s, state, action, overrides, ledger)

    depths = [key for key in pictured if info.features[key].is_depth or re.search(DEPTH_KEY, key.lower())]
    if depths := [key for key in depths if key not in overrides.cameras.values()]:
        ledger.note(f"Left out as depth, which LeRobot's writers store in no agreed unit: {', '.join(depths)}.")
    absent = [key for key, (path, _) in episode.videos.items() if key not in depths and not path.is_file()]
    for key in absent:
        ledger.note(f"The video of {key} is missing.")
    cameras = match_cameras(robot, [key for key in pictured if key not in depths], overrides, ledger, absent)
    with FootageWriter(footage, overrides.bgr) as writer:
        film = Filming(writer, ledger, stamps_s[-1] + robot.period_s / 2)
        for camera, key in cameras.items():
            if key in episode.videos:
                path, from_s = episode.videos[key]
                to_s = from_s + stamps_s[-1] / stretch + 0.5 / info.fps
                cut = Cut(path, from_s - 0.5 / info.fps, to_s, rows, from_s, stretch, overrides.delay_s(camera))
                copy_cut(cut, camera, writer, film)
                continue
            with named_errors(episode.table):
                for stamp_s, file in zip(stamps_s, _pictures(episode, key), strict=True):
                    film.add(camera, stamp_s - overrides.delay_s(camera), file)
    return Reading(joints, commands, order, cameras, Labels(None, episode.success, episode.instruction))


def _keys(columns: Sequence[str], given: Sequence[str], patterns: Sequence[str]) -> list[str]:
    if tuple(given) == (NO_ACTION,):
        return []
    if unknown := [key for key in given if key not in columns]:
        raise InputError(f"It has no column '{unknown[0]}'. Its columns: {', '.join(columns)}.")
    whole, arm, gripper = ([key for key in columns if re.fullmatch(pattern, key)] for pattern in patterns)
    return list(given) or whole[:1] or (arm and arm + gripper)


def _stamps(stamps_s: np.ndarray | None, rows: int, fps: float) -> np.ndarray:
    """The rate is believed unless rising stamps say otherwise, since those are only 32-bit."""
    even_s = np.arange(rows) / fps
    if stamps_s is None or not (np.diff(stamps_s) > 0).all() or np.abs(stamps_s - stamps_s[0] - even_s).max() < SAME_S:
        return even_s
    return stamps_s - stamps_s[0]


def _pictures(episode: LeRobotEpisode, key: str) -> Iterator[bytes]:
    cells: Iterator[Any] = chain.from_iterable(b[key].to_pylist() for b in _batches(episode, [key], PICTURES_AT_ONCE))
    return ((cell.get("bytes") if isinstance(cell, dict) else cell) or b"" for cell in cells)


def _batches(episode: LeRobotEpisode, keys: Sequence[str], size: int) -> Iterator[pa.RecordBatch]:
    """The episode's rows, a few at a time: a file may hold thousands of pictures."""
    with pq.ParquetFile(episode.table, buffer_size=2**20, pre_buffer=False) as file:
        for group in range(file.num_row_groups):
            ours = file.read_row_group(group, ["episode_index"], use_threads=False)[0].to_numpy() == episode.index
            done = 0
            for batch in file.iter_batches(size, [group], list(dict.fromkeys(keys)), False) if ours.any() else ():
                if (wanted := ours[done : done + len(batch)]).any():
                    yield batch.filter(wanted)
                if not ours[(done := done + len(batch)) :].any():
                    break
