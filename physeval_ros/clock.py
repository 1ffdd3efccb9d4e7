"""The node's time: the wall clock, or in lockstep one camera period for each frame. It never goes back."""

import threading
import time

LOCKSTEP_ORIGIN_NS = 10**9
"""Not 0, which ROS takes for no time at all, and so far from the wall clock that no stamp could belong to both."""


class Clock:
    def __init__(self, period_s: float, lockstep: bool) -> None:
        self._period_s, self._period_ns = period_s, round(period_s * 1e9)
        self.lockstep = lockstep
        self.frame_ns = self._latest_ns = LOCKSTEP_ORIGIN_NS - self._period_ns
        """The stamp of the newest frame."""
        self.step = 0
        """The newest frame's number in its episode."""
        self._origin_s, self._told_ns, self._lock = 0.0, 0, threading.Lock()

    def switch(self, lockstep: bool) -> None:
        with self._lock:
            if lockstep and not self.lockstep:
                self._origin_s = time.monotonic() - self.step * self._period_s
            self.lockstep = lockstep

    def stamp_frame(self, step: int) -> int:
        with self._lock:
            self.step = step
            self.frame_ns = self._pass(1.0)
            return self.frame_ns

    def stamp_between(self, share: float) -> int:
        """For a moment that is this share of a period after the newest frame."""
        with self._lock:
            return self._pass(share)

    def now_ns(self) -> int:
        """Lockstep goes on from the last frame's stamp, so after a switch this waits for the frames to catch up."""
        with self._lock:
            self._told_ns = max(self._told_ns, self._reading_ns())
            return self._told_ns

    def scheduler_s(self, step: int | None = None) -> float:
        """In lockstep this counts whole frames, up to the newest or to `step`, so no outcome hangs on a millisecond."""
        with self._lock:
            if not self.lockstep:
                return time.monotonic()
            return self._origin_s + (self.step if step is None else step) * self._period_s

    def delay_s(self, stamp_ns: int) -> float:
        """Until a command's stamp, which is on whichever is nearer to it: this clock or the wall's."""
        return max(min(stamp_ns - self._reading_ns(), stamp_ns - time.time_ns(), key=abs), 0) / 1e9

    def _reading_ns(self) -> int:
        return self._latest_ns if self.lockstep else max(time.time_ns(), self._latest_ns)

    def _pass(self, share: float) -> int:
        wanted_ns = self.frame_ns + round(share * self._period_ns) if self.lockstep else time.time_ns()
        self._latest_ns = max(wanted_ns, self._latest_ns + 1)
        return self._latest_ns
