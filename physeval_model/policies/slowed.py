"""The bundled policies in slow motion, for episodes that do the same things and last longer."""

from pathlib import Path

import numpy as np

from physeval_model.policies.learned import load_policy
from physeval_model.policies.perceive_and_plan import Level, at_level
from physeval_model.policies.policy import Policy
from physeval_model.robot.robot import Robot
from physeval_model.tasks import Task
from physeval_model.world import Chunk, Observation


class Slowed(Policy):
    def __init__(self, policy: Policy, times: int) -> None:
        self._policy, self._times = policy, times
        self._last: np.ndarray | None = None

    def act(self, observation: Observation) -> Chunk | None:
        if (chunk := self._policy.act(observation)) is None or not len(chunk):
            return chunk
        before = np.vstack([observation.joints if self._last is None else self._last, chunk[:-1]])
        shares, self._last = np.arange(1, self._times + 1)[:, None] / self._times, chunk[-1]
        return (before[:, None] + shares * (chunk - before)[:, None]).reshape(-1, chunk.shape[1])


def slowed(
    robot: Robot, task: Task, seed: int, times: int, level: Level = "fine", checkpoint: Path | None = None
) -> Policy:
    """The learned policy of this checkpoint, or else the planner at this level."""
    policy = load_policy(checkpoint, robot, task, seed) if checkpoint else at_level(level, robot, task, seed)
    return Slowed(policy, times)
