"""How much of training's time the network is not running, because its samples are being made or fetched."""

import contextlib
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch

from physeval_model.codecs.codec import Course, Latent, Rehearse
from physeval_model.tokens import Tokens


@dataclass
class Waits:
    """Seconds on the clock, since this run began."""

    total_s: float = 0.0
    """Of steps and rollouts. Saving, sample videos and the preparation before the first step are left out."""
    batches_s: float = 0.0
    rollouts_s: float = 0.0
    """All of a rollout but the network's passes: reading the recordings, the codec's work, and storing the samples."""

    def shares(self) -> dict[str, float]:
        waited_s = {"waiting": self.batches_s + self.rollouts_s, "waiting_for_batches": self.batches_s}
        return {name: seconds / self.total_s for name, seconds in waited_s.items()}

    def __str__(self) -> str:
        return (
            "The network waited for data {waiting:.1%} of the time: {waiting_for_batches:.1%} for batches, and the "
            "rest for the codec in rollouts."
        ).format_map(self.shares())


class Stopwatch(Course):
    """It stands before a course, to tell the network's part of a rollout from the codec's."""

    def __init__(self, course: Course, waits: Waits, clock: Callable[[], float] = time.perf_counter) -> None:
        self.waits, self._course, self._clock = waits, course, clock
        self._lessons_s, self._network_s = list[float](), list[float]()
        self._batch_s: float | None = None

    def lessons(self, rng: np.random.Generator, count: int, chunks: int) -> list[Callable[[Rehearse], None]]:
        return [partial(self._attend, lesson) for lesson in self._course.lessons(rng, count, chunks)]

    @contextlib.contextmanager
    def working(self) -> Iterator[None]:
        began = self._clock()
        yield
        self.waits.total_s += self._clock() - began

    @contextlib.contextmanager
    def rollout(self) -> Iterator[None]:
        self._lessons_s, self._network_s, self._batch_s, began = [], [], None, self._clock()
        yield
        spent_s = self._clock() - began
        # Lessons on several threads take more seconds than pass.
        threads = max(sum(self._lessons_s) / spent_s, 1)
        self.waits.rollouts_s += spent_s - sum(self._network_s) / threads

    @contextlib.contextmanager
    def batch(self, device: torch.device) -> Iterator[None]:
        """A GPU may still be busy with the last step, so there the first batch of a round stands for the others."""
        began = self._clock()
        yield
        if self._batch_s is None or device.type == "cpu":
            self._batch_s = self._clock() - began
        self.waits.batches_s += self._batch_s

    def _attend(self, lesson: Callable[[Rehearse], None], rehearse: Rehearse) -> None:
        def timed(tokens: Tokens, truth: Latent) -> Latent:
            asked = self._clock()
            estimate = rehearse(tokens, truth)
            self._network_s.append(self._clock() - asked)
            return estimate

        began = self._clock()
        lesson(timed)
        self._lessons_s.append(self._clock() - began)
