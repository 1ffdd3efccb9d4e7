"""Stopping between two steps: at a deadline, on Ctrl-C, or on a plain `kill`."""

import math
import os
import signal
import threading
import time
from typing import Any

NOTICE = b"\nSaving after this step. Another Ctrl-C stops at once, and the run then goes on from its last save.\n"


class Stop:
    """Holds a signal back until its block has ended. A second one is not held."""

    def __init__(self, minutes: float | None) -> None:
        self._deadline = time.monotonic() + 60 * (math.inf if minutes is None else minutes)
        self._handlers: dict[int, Any] = {}
        self._held = 0

    @property
    def due(self) -> bool:
        return bool(self._held) or time.monotonic() > self._deadline

    def __enter__(self) -> "Stop":
        if threading.current_thread() is threading.main_thread():
            heeded = [n for n in (signal.SIGINT, signal.SIGTERM) if signal.getsignal(n) not in (signal.SIG_IGN, None)]
            self._handlers = {number: signal.signal(number, self._hold) for number in heeded}
        return self

    def __exit__(self, error: object, *_: object) -> None:
        self._release()
        if self._held and not error:
            signal.raise_signal(self._held)

    def _hold(self, number: int, _: object) -> None:
        self._held = number
        self._release()
        # Not print, which fails if the signal came in the middle of another.
        os.write(2, NOTICE)

    def _release(self) -> None:
        for number, handler in self._handlers.items():
            signal.signal(number, handler)
