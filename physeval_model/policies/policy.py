"""What a policy is, and its episodes in a world, without ROS."""

import sys
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from physeval_model.world import Chunk, Observation, Start, World


class Policy(ABC):
    """It lives for one episode."""

    @abstractmethod
    def act(self, observation: Observation) -> Chunk | None:
        """The next targets, no rows to wait for another frame, or None when it has finished.

        It is called again once a frame has gone by for each row. The robot may be later than that.
        """


class PolicyError(Exception):
    """The policy could not answer. That ends its episode, and no other."""


class Replay(Policy):
    """Sends recorded commands, whatever it sees."""

    def __init__(self, commands: Chunk) -> None:
        self._unsent = [commands]

    def act(self, observation: Observation) -> Chunk | None:
        return self._unsent.pop() if self._unsent else None


@dataclass(eq=False)
class Run:
    """One episode. Command i leads from observation i to observation i + 1."""

    policy: Policy
    seed: int = 0
    most_steps: int = sys.maxsize
    settling_steps: int = 0
    """How long the last target is held at the end."""
    observations: list[Observation] = field(default_factory=list, init=False)
    commands: list[np.ndarray] = field(default_factory=list, init=False)
    error: PolicyError | None = field(default=None, init=False)
    sent: int = field(default=0, init=False)
    _ending: bool = field(default=False, init=False)

    def has_commands(self, stride: int) -> bool:
        """Asks the policy, if the world has had all that it gave so far."""
        if self.sent == len(self.commands) and not self._ending:
            try:
                chunk = self.policy.act(self.observations[-1]) if self.sent < self.most_steps else None
            except PolicyError as error:
                self.error, self._ending = error, True
                return False
            if chunk is None:
                self._hold(self.settling_steps + -(self.sent + self.settling_steps) % stride)
                self._ending = True
            elif len(chunk):
                self.commands += list(chunk[: self.most_steps - self.sent])
            else:
                self._hold(stride - self.sent % stride)
        return self.sent < len(self.commands)

    def take(self, steps: int) -> Chunk:
        self.sent += steps
        return np.array(self.commands[self.sent - steps : self.sent])

    def _hold(self, steps: int) -> None:
        # In single precision, as an episode's file keeps it, so that a replay is exact.
        self.commands += [self.commands[-1] if self.commands else self.observations[0].joints.astype("f4")] * steps


def play_together(world: World, start: Start, lanes: Sequence[Sequence[Run]]) -> Iterator[Run]:
    """Yield each run as it ends. The lanes advance as one batch, and a lane's runs follow one another.

    The world's episodes are the runs, lane by lane.
    """
    runs = [run for lane in lanes for run in lane]
    for run, first in zip(runs, world.reset([start] * len(runs), [run.seed for run in runs]), strict=True):
        run.observations.append(first)
    waiting, nothing = [list(lane) for lane in lanes], np.empty((0, len(world.joint_names)))
    while True:
        for lane in waiting:
            while lane and not lane[0].has_commands(world.stride):
                yield lane.pop(0)
        if not (playing := [lane[0] for lane in waiting if lane]):
            return
        # Whole strides where there are that many rows, for only episodes that are in step share a prediction.
        steps = max(world.stride, min(len(run.commands) - run.sent for run in playing))
        counts = {run: min(len(run.commands), (run.sent + steps) // world.stride * world.stride) for run in playing}
        chunks = [run.take(counts[run] - run.sent) if run in counts else nothing for run in runs]
        for run, observations in zip(runs, world.step(chunks), strict=True):
            run.observations += observations


def play(policy: Policy, world: World, start: Start, seed: int = 0) -> list[Observation]:
    """Run the policy until it has finished, and return every moment."""
    (run,) = play_together(world, start, [[Run(policy, seed)]])
    if run.error:
        raise run.error
    return run.observations
