"""Training-time rollout for the `motion` codec."""

import logging
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np
from tqdm import tqdm

from physeval_model.codecs.codec import Course, Rehearse
from physeval_model.codecs.motion.decoding import decide, next_state, unhindered
from physeval_model.codecs.motion.encoding import encode
from physeval_model.codecs.motion.labels import true_latent
from physeval_model.codecs.motion.patches import Shapes, hand_shapes, join_shapes
from physeval_model.codecs.motion.state import State, attempt
from physeval_model.codecs.motion.takes import Takes, cache_path, load_robot, prepare, read_prepared, size_m
from physeval_model.errors import InputError
from physeval_model.geometry.poses import difference, displace
from physeval_model.processes import in_processes
from physeval_model.recordings.episode import read_sources
from physeval_model.robot.robot import Robot

DIVERGED_M = 0.005
"""Further from the recording than this, its next moment is no longer the right answer.
A falling part may be behind by as much again as it fell in the last stride."""
NUDGED_SHARE = 0.15
NUDGE = np.array([0.0005, 0.0005, 0.0015, 0.05, 0.05, 0.0])
"""Some excerpts begin with parts a little askew, so that the network learns to let them settle."""
SLOWED_SHARE = 0.2
"""Some begin with parts slower than they were, so that the network does not just repeat the last motion."""
STALLED_SHARE = 0.4
LARGEST_LESSON = 2048

log = logging.getLogger(__name__)


class Shelf:
    """All the takes of one robot."""

    def __init__(self, robot: Robot, prepared: Sequence[tuple[Takes, Shapes, np.ndarray]], stride: int) -> None:
        self.robot, self.hands, self.stride = robot, hand_shapes(robot), stride
        takes, shapes, planes = zip(*prepared, strict=True)
        self.shapes, self.indices = join_shapes(shapes)
        self.planes = np.array(planes)
        self.scene_of = np.repeat(np.arange(len(takes)), [len(take.steps) for take in takes])
        padded = [_padded(take, self.indices.shape[1]) for take in takes]
        self.takes = Takes(*(np.concatenate(column) for column in zip(*padded, strict=True)))
        # What a stalled arm does to a thing is mostly chaos, and is not what decides a task.
        stalled = ((self.takes.joints != self.takes.servo) & self.hands.arms.any(axis=0)).any(axis=1)
        self.odds = np.cumsum(self.takes.interest * np.where(stalled, STALLED_SHARE, 1), dtype=float)

    def rehearse(self, rng: np.random.Generator, count: int, chunks: int, rehearse: Rehearse) -> None:
        robot, stride, span = self.robot, self.stride, chunks * self.stride
        moments = np.searchsorted(self.odds, rng.uniform(0, self.odds[-1], count))
        before, after = self.takes.steps[moments].T
        whole = before + after >= span
        moments = (moments - np.clip(rng.integers(1, span + 1, count), span - after, before))[whole]
        state, now = self.recorded(moments), self.at(moments)
        levers_m = self.shapes.levers[state.shapes] * (state.shapes >= 0)
        nudges = rng.normal(size=state.part_motions.shape) * NUDGE
        nudged = rng.random(state.shapes.shape) < NUDGED_SHARE
        state.Ts_world_part[nudged] = displace(state.Ts_world_part[nudged], nudges[nudged])
        slowed = rng.random(state.shapes.shape) < SLOWED_SHARE
        state.part_motions[slowed] *= rng.random((slowed.sum(), 1))
        for _ in range(chunks if len(moments) else 0):
            tried = attempt(robot, state, self.takes.commands[moments[:, None] + np.arange(stride)].astype(float))
            encoded, moments = encode(self.hands, self.shapes, state, tried, mirror=rng), moments + stride
            then, decision = self.at(moments), unhindered(state, tried)
            if len(encoded.frames):
                prediction = rehearse(
                    encoded.tokens, true_latent(self.hands, self.shapes, state, tried, encoded, now, then)
                )
                decision = decide(robot, state, tried, encoded, prediction)
            fallen_m = np.maximum(now.Ts_world_part[..., 2, 3] - then.Ts_world_part[..., 2, 3], 0)
            state, now = next_state(robot, state, tried, decision), then
            errors_m = (
                size_m(difference(state.Ts_world_part, now.Ts_world_part), levers_m) - fallen_m,
                size_m(difference(robot.tool_poses(state.Ts_world_link), now.Ts_world_tool)),
                np.abs(state.joints - now.joints)[:, self.hands.openings],
            )
            if (diverged := np.concatenate(errors_m, axis=1).max(axis=1) > DIVERGED_M).any():
                state.overwrite(diverged, self.recorded(moments[diverged]))

    def at(self, moments: np.ndarray) -> Takes:
        return Takes(*(a[moments].astype(float if a.dtype == np.float32 else a.dtype) for a in self.takes))

    def recorded(self, moments: np.ndarray) -> State:
        now, scenes = self.at(moments), self.scene_of[moments]
        earlier = self.at(moments - np.minimum(now.steps[:, 0], self.stride))
        opened = (now.joints - earlier.joints)[:, self.hands.openings, None]
        return State(
            now.joints,
            now.servo,
            self.robot.link_poses(now.joints),
            np.concatenate([difference(now.Ts_world_tool, earlier.Ts_world_tool), opened], axis=-1),
            self.indices[scenes],
            now.Ts_world_part,
            difference(now.Ts_world_part, earlier.Ts_world_part) * (now.rested == 0)[..., None],
            now.rested.astype(np.int64),
            self.planes[scenes],
        )


def _padded(take: Takes, parts: int) -> Takes:
    missing = len(take.steps), parts - take.rested.shape[1]
    Ts = np.concatenate([take.Ts_world_part, np.tile(np.eye(4, dtype=np.float32), (*missing, 1, 1))], axis=1)
    return take._replace(Ts_world_part=Ts, rested=np.pad(take.rested, ((0, 0), (0, missing[1]))))


class MotionCourse(Course):
    def __init__(self, episodes: Sequence[Path], cache: Path, stride: int) -> None:
        by_start = defaultdict(list)
        for path in episodes:
            by_start[read_sources(path)].append(path)
        files = {source: cache_path(cache, paths, stride) for source, paths in by_start.items()}
        cache.mkdir(parents=True, exist_ok=True)
        jobs = [(*source, by_start[source], stride, file) for source, file in files.items() if not file.exists()]
        list(tqdm(in_processes(prepare, jobs), "Reconstructing starts", len(jobs), mininterval=2, disable=not jobs))

        by_robot = defaultdict(list)
        for (profile, _), file in files.items():
            if (prepared := read_prepared(file)) is not None:
                by_robot[profile].append(prepared)
        if not by_robot:
            raise InputError(f"In none of the {len(files)} starts were the tracked objects found on a table.")
        if left_out := len(files) - sum(map(len, by_robot.values())):
            log.warning("Left out %d of %d starts, in which a tracked object was not found.", left_out, len(files))
        self.shelves = [Shelf(load_robot(profile), by_robot.pop(profile), stride) for profile in list(by_robot)]

    def lessons(self, rng: np.random.Generator, count: int, chunks: int) -> list[Callable[[Rehearse], None]]:
        odds = np.array([shelf.odds[-1] for shelf in self.shelves])
        return [
            partial(shelf.rehearse, rng.spawn(1)[0], min(LARGEST_LESSON, share - done), chunks)
            for shelf, share in zip(self.shelves, rng.multinomial(count, odds / odds.sum()), strict=True)
            for done in range(0, share, LARGEST_LESSON)
        ]
