"""A folder's episodes, prepared for the `motion` codec and shelved by robot."""

import logging
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np
from tqdm import tqdm

from physeval_model.codecs.codec import Course, Rehearse
from physeval_model.codecs.motion.inputs import Inputs
from physeval_model.codecs.motion.shelf import Shelf
from physeval_model.codecs.motion.takes import cache_path, prepare, read_prepared
from physeval_model.errors import InputError
from physeval_model.processes import in_processes
from physeval_model.recordings.episode import read_sources
from physeval_model.recordings.robots import robot_of
from physeval_model.robot.digest import profile_digest
from physeval_model.robot.servo_fit import ServoFit

LARGEST_LESSON = 2048

log = logging.getLogger(__name__)


class MotionCourse(Course):
    def __init__(
        self, episodes: Sequence[Path], cache: Path, stride: int, inputs: Inputs, servos: Sequence[ServoFit]
    ) -> None:
        self._inputs, by_start = inputs, defaultdict(list)
        for path in episodes:
            by_start[robot_of(path, servos), read_sources(path)[1]].append(path)
        digests = {robot: profile_digest(robot) for robot in {robot for robot, _ in by_start}}
        files = {
            (r, start): cache_path(cache, digests[r], start, paths, stride) for (r, start), paths in by_start.items()
        }
        cache.mkdir(parents=True, exist_ok=True)
        jobs = [(key[1], by_start[key], servos, stride, file) for key, file in files.items() if not file.exists()]
        done = tqdm(in_processes(prepare, jobs), "Preparing starts", len(jobs), mininterval=2, disable=not jobs)
        faults = sorted(filter(None, done))

        by_robot = defaultdict(list)
        for (robot, _), file in files.items():
            if file.exists() and (prepared := read_prepared(file)) is not None:
                by_robot[robot].append(prepared)
        if not by_robot:
            none = f"In none of the {len(files)} starts were the objects that move found on a table."
            raise InputError(f"None of the {len(files)} starts can be used. {faults[0]}" if faults else none)
        for fault in faults:
            log.warning("Left out: %s", fault)
        if left_out := len(files) - len(faults) - sum(map(len, by_robot.values())):
            log.warning("Left out %d of %d starts, in which an object that moves was not found.", left_out, len(files))
        self.shelves = [Shelf(robot, by_robot.pop(robot), stride) for robot in list(by_robot)]

    def lessons(self, rng: np.random.Generator, count: int, chunks: int) -> list[Callable[[Rehearse], None]]:
        odds = np.array([shelf.odds[-1] for shelf in self.shelves])
        return [
            partial(shelf.rehearse, self._inputs, rng.spawn(1)[0], min(LARGEST_LESSON, share - done), chunks)
            for shelf, share in zip(self.shelves, rng.multinomial(count, odds / odds.sum()), strict=True)
            for done in range(0, share, LARGEST_LESSON)
        ]
