"""Keeping the world to the wall clock, as far as it can keep up."""

import statistics
import time
from collections import deque

CATCH_UP = 0.75
"""The share of its usual time that a stride gets while commands lag."""
LEAST_GAP = 0.5
SLOW = 1.1
WINDOW_STRIDES = 5
MAX_LOST_S = 0.25


class Pace:
    def __init__(self, period_s: float) -> None:
        self._period_s, self._due_s = period_s, time.monotonic()
        self._frames_s: deque[float] = deque([0.0] * WINDOW_STRIDES, maxlen=WINDOW_STRIDES)
        self._lost_s = 0.0

    @property
    def frame_s(self) -> float:
        """The work that a frame takes. A median, because one stall, as when a kernel is compiled, is not slowness."""
        return statistics.median(self._frames_s)

    @property
    def is_slow(self) -> bool:
        return self._lost_s > MAX_LOST_S

    def wait(self, stride: int, lagging: bool) -> float:
        """Sleep until the next stride is due, and return the time to leave between its frames."""
        gap_s, now_s = self._period_s * (CATCH_UP if lagging else 1), time.monotonic()
        # Lateness beyond one stride is forgotten, or a stall would be followed by a flood of frames.
        self._due_s = max(self._due_s + gap_s * stride, now_s - gap_s * stride)
        time.sleep(max(self._due_s - now_s, 0))
        return max(gap_s - max(now_s - self._due_s, 0), LEAST_GAP * self._period_s)

    def note(self, stride: int, work_s: float) -> None:
        self._frames_s.append(work_s / stride)
        slow = self.frame_s > SLOW * self._period_s
        self._lost_s = self._lost_s + stride * (self.frame_s - self._period_s) if slow else 0.0
