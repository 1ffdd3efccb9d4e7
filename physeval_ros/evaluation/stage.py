"""A study's world, as the node is given it."""

import sys
from collections.abc import Callable, Mapping, Sequence

import numpy as np

from physeval_model.policies.policy import Replay, Run
from physeval_model.world import Chunk, Observation, Start, World


class Stage(World):
    """It keeps the episode, and stands still until the policy has begun.

    However long a policy takes to load, then, it finds the same scene, and no video model has drifted meanwhile.
    """

    def __init__(self, world: World, has_begun: Callable[[], bool]) -> None:
        self._world, self._has_begun = world, has_begun
        self.joint_names, self.stride = world.joint_names, world.stride
        self._observations: list[Observation] = []
        self._commands: list[np.ndarray] = []
        self.last_step = sys.maxsize
        """Later targets are ignored, so that the time limit is the same for any stride."""

    @property
    def steps(self) -> int:
        return len(self._commands)

    def settle(self, steps: int) -> None:
        """Hold the last target."""
        self.last_step = min(self.last_step, self.steps)
        while self.steps < self.last_step + steps:
            self._play(np.tile(self._commands[-1], (self.stride, 1)))

    def run(self, seed: int) -> Run:
        run = Run(Replay(np.array(self._commands)), seed)
        run.observations, run.commands = self._observations, self._commands
        return run

    def _reset(self, starts: Sequence[Start], seeds: Sequence[int]) -> list[Observation]:
        self._observations, self._commands = self._world.reset(starts, seeds), []
        return self._observations[:]

    def _advance(self, targets: Mapping[int, Chunk]) -> dict[int, list[Observation]]:
        if not self._has_begun():
            return {0: self._observations[:1] * self.stride}
        # In single precision, as an episode's file keeps it, so that a replay is exact.
        rows = targets[0].astype(np.float32)
        if (live := max(self.last_step - self.steps, 0)) < self.stride:
            rows[live:] = rows[live - 1] if live else self._commands[-1]
        return {0: self._play(rows)}

    def _play(self, rows: Chunk) -> list[Observation]:
        (observations,) = self._world.step([rows])
        self._commands += list(rows)
        self._observations += observations
        return observations
