"""Following an action's goal from frame to frame, in the robot's units and the world's time."""

import math
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Sequence
from enum import Enum

import numpy as np
from jaxtyping import Float

from physeval_model.robot.scheduler import Span
from physeval_ros.moment import Moment

STOPPED = 0.01
"""In radians or metres a second, as ros2_control has it."""
STALL_S, STALL_TRAVEL = 0.5, 0.001
"""Joints that come no nearer than this in that time are stalled."""
GRIPPER_TOLERANCE = 0.001


class End(Enum):
    REACHED = "The goal was reached."
    STALLED = "The gripper stopped short."
    OFF_PATH = "A joint left its path tolerance."
    OFF_GOAL = "A joint ended outside its goal tolerance."
    REPLACED = "A newer command replaced the goal."
    CANCELED = "The goal was canceled."
    RESET = "The episode ended."


class Goal(ABC):
    def __init__(self, span: Span, period_s: float) -> None:
        self.span, self._period_s = span, period_s
        self.detail = ""
        self._misses: deque[np.ndarray] = deque(maxlen=math.ceil(STALL_S / period_s) + 1)

    @abstractmethod
    def follow(self, moment: Moment) -> End | None: ...

    def _miss(self, moment: Moment) -> Float[np.ndarray, " used"]:
        self._misses.append(np.abs(moment.joints[self.span.joints] - self.span.final))
        return self._misses[-1]

    def _is_stalled(self) -> bool:
        return len(self._misses) == self._misses.maxlen and (self._misses[0] - self._misses[-1]).max() < STALL_TRAVEL


class GripperGoal(Goal):
    def follow(self, moment: Moment) -> End | None:
        if moment.step < self.span.due[-1]:
            return None
        if self._miss(moment).max() < GRIPPER_TOLERANCE:
            return End.REACHED
        return End.STALLED if self._is_stalled() else None


class TrajectoryGoal(Goal):
    """As in ros2_control, it succeeds when the joints have stopped within the goal's tolerances, if it has any."""

    def __init__(
        self, span: Span, period_s: float, names: Sequence[str], path: np.ndarray, goal: np.ndarray, late_s: float
    ) -> None:
        """`path` and `goal` are tolerances of position for all joints, inf for none. `late_s` is 0 for no limit."""
        super().__init__(span, period_s)
        self._names, self._late_s = [names[joint] for joint in span.joints], late_s or math.inf
        self._path, self._goal = path[span.joints], goal[span.joints]

    def follow(self, moment: Moment) -> End | None:
        joints, late_s = self.span.joints, (moment.step - self.span.due[-1]) * self._period_s
        if moment.step <= self.span.begin:
            return None
        if late_s < 0:
            return End.OFF_PATH if self._exceeds(np.abs(moment.joints - moment.targets)[joints], self._path) else None
        outside = self._exceeds(self._miss(moment), self._goal)
        if late_s > self._late_s or self._is_stalled():
            return End.OFF_GOAL if outside else End.REACHED
        return End.REACHED if not outside and np.abs(moment.velocities[joints]).max() < STOPPED else None

    def _exceeds(self, misses: np.ndarray, tolerances: np.ndarray) -> bool:
        worst = int((misses - tolerances).argmax())
        outside = bool(misses[worst] > tolerances[worst])
        self.detail = f"{self._names[worst]} is off by {misses[worst]:.4f}, not {tolerances[worst]:g}." * outside
        return outside
