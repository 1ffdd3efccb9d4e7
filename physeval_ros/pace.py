"""Keeping the world to the wall clock, as far as it can keep up."""

import statistics
import time
from collections import deque
from collections.abc import Callable
from typing import Any

CATCH_UP = 0.75
"""The share of its usual time that a stride gets while commands lag."""
SLOW = 1.1
WINDOW_STRIDES = 20


class Pace:
    def __init__(self, period_s: float, stride: int, warn: Callable[[str], Any]) -> None:
        self._period_s, self._stride, self._warn = period_s, stride, warn
        self._due_s = self._began_s = time.monotonic()
        self._took_s: deque[float] = deque(maxlen=WINDOW_STRIDES)
        self._warned = False

    def wait(self, lagging: bool) -> float:
        """Sleep until the next stride is due, and return the time to leave between its frames."""
        gap_s = self._period_s * (CATCH_UP if lagging else 1)
        now_s = time.monotonic()
        self._note(now_s - self._began_s)
        # Lateness beyond one stride is forgotten, or a stall would be followed by a flood of frames.
        self._due_s = max(self._due_s + gap_s * self._stride, now_s - gap_s * self._stride)
        time.sleep(max(self._due_s - now_s, 0))
        self._began_s = time.monotonic()
        return gap_s

    def _note(self, took_s: float) -> None:
        self._took_s.append(took_s)
        if self._warned or len(self._took_s) < WINDOW_STRIDES:
            return
        # The median, because one stall, as when a kernel is compiled, is not slowness.
        if (frame_s := statistics.median(self._took_s) / self._stride) > SLOW * self._period_s:
            self._warned = True
            self._warn(
                f"The world is slower than real time: {1 / frame_s:.1f} frames/s of {1 / self._period_s:g}. "
                "No command is skipped, so a policy that does not wait for frames will see them late."
            )
