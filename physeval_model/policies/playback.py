"""Turning the arms' moves into chunks, and knowing when the robot has made them."""

from collections.abc import Generator, Sequence

import numpy as np

from physeval_model.policies.arm import Move
from physeval_model.robot.robot import Robot
from physeval_model.world import Chunk, Observation

ARRIVED, STILL = 0.004, 0.0003
"""In radians."""
BLOCKED_FRAMES = 4
UNANSWERED_FRAMES = 45
"""Joints that have not moved at all may only be waiting for the chunk."""
MAX_WAIT_FRAMES = 300


class Playback:
    def __init__(self, robot: Robot, observation: Observation, waits: bool) -> None:
        self.observation = observation
        """The latest."""
        self._target, self._waits = np.clip(observation.joints, robot.lower, robot.upper), waits
        self._lag_frames = 0 if waits else round(1.5 * robot.profile.servo_lag_s / robot.period_s)

    def play(self, moves: Sequence[Move]) -> Generator[Chunk, Observation, None]:
        """Begin these moves of different arms together."""
        count = max(len(move.rows) for move in moves) + self._lag_frames
        # A world that takes two steps at a time would answer an odd number with a frame that is one too old.
        chunk = np.tile(self._target, (count + count % 2, 1))
        for move in moves:
            rows = np.pad(move.rows, ((0, len(chunk) - len(move.rows)), (0, 0)), mode="edge")
            chunk = np.where(move.own, rows, chunk)
        first, self._target = self.observation.joints, chunk[-1]
        self.observation = yield chunk
        if self._waits:
            yield from self._wait(first, np.sum([move.weights for move in moves], axis=0))

    def _wait(self, first: np.ndarray, weights: np.ndarray) -> Generator[Chunk, Observation, None]:
        """Until the joints have arrived or have stopped."""

        def apart(joints: np.ndarray) -> float:
            return float(np.abs((self.observation.joints - joints) * weights).max())

        still = 0
        for _ in range(MAX_WAIT_FRAMES):
            patience = BLOCKED_FRAMES if apart(first) > 5 * ARRIVED else UNANSWERED_FRAMES
            if apart(self._target) < ARRIVED or still >= patience:
                return
            before = self.observation.joints
            self.observation = yield np.empty((0, len(first)))
            still = still + 1 if apart(before) < STILL else 0
