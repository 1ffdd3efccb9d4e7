"""When the world may go on: its pace, its choice of clock, and its waits for the policy."""

import threading
import time
from collections.abc import Callable, Hashable
from dataclasses import replace
from typing import Any

from physeval_ros.answers import Answers
from physeval_ros.clock import Clock
from physeval_ros.options import Options
from physeval_ros.pace import Pace
from physeval_ros.timing import Audit, Timing

POLL_S = 0.05


class Timekeeper:
    """It is told of frames and commands on the threads that send and hear them, and waits on the world's."""

    def __init__(self, period_s: float, every: int, options: Options, warn: Callable[[str], Any]) -> None:
        """All cameras send an image on each `every`th frame."""
        self._period_s, self._every, self._options, self._warn = period_s, every, options, warn
        self.clock, self.pace = Clock(period_s, options.clock == "lockstep"), Pace(period_s)
        self._changed, self._warned = threading.Condition(), False
        self.restart()

    def restart(self) -> None:
        """Forget the policy, and all that was measured of it."""
        patience_s, image_period_s = self._options.patience_s, self._every * self._period_s
        with self._changed:
            self._audit = Audit(self._period_s, image_period_s, patience_s > 0, time.monotonic(), self.clock.step)
            self._answers = Answers(self._period_s, patience_s)
            self._heard = self._opened = False

    def choose_clock(self, new_episode: bool = False) -> None:
        if self.pace.is_slow and not self._warned and self._options.clock != "lockstep":
            self._warned = True
            self._warn(
                f"The world is slower than real time: {1 / self.pace.frame_s:.1f} frames/s of {1 / self._period_s:g}. "
                "A policy that waits for frames loses nothing; the episodes of one that does not are marked invalid."
            )
        if self._options.clock == "auto":
            slow = self.pace.is_slow or (self.clock.lockstep and not new_episode)
            # On the wall clock, such a policy's commands are at least all played.
            self.clock.switch(slow and (new_episode or not self._audit.on_wall_clock))

    def stamp_frame(self, step: int) -> int:
        with self._changed:
            self._audit.prompt(time.monotonic(), step)
            return self.clock.stamp_frame(step)

    def stamp_between(self, share: float, clock_is_heard: bool) -> int:
        with self._changed:
            if clock_is_heard:
                self._audit.prompt(time.monotonic())
            return self.clock.stamp_between(share)

    def heard(self, sender: Hashable, length: float, lag_s: float) -> None:
        with self._changed:
            self._audit.command(time.monotonic(), sender, length, 0 if self.clock.lockstep else lag_s)
            self._answers.heard(sender, self.clock.step, length)
            self._heard = True
            self._changed.notify()

    def rest(self) -> None:
        with self._changed:
            self._audit.rest(time.monotonic())

    def timing(self, final: bool = False, by_client: bool = False) -> Timing:
        with self._changed:
            timing = self._audit.timing(final, time.monotonic() if by_client else None)
        if not final and self._allows_draining():
            return replace(timing, reason="")
        if not timing.valid and self._options.clock == "lockstep" and not self.pace.is_slow:
            return replace(timing, reason=f"{timing.reason} If lockstep's waits held it up, set `clock` to auto.")
        return timing

    @property
    def policy_on_wall_clock(self) -> bool:
        return self._audit.on_wall_clock

    def await_policy(self, flush: Callable[[], None], interrupted: Callable[[], bool]) -> None:
        """Before the next frame. `flush` returns once the last one is out."""
        if self.clock.lockstep and self._options.patience_s and not self._audit.on_wall_clock:
            flush()
            if self._heard and not self._opened:
                # Frames ran on while the policy made its first command, and it may be answering one of those.
                self._hold(interrupted)
            elif self.clock.step % self._every == 0:
                self._await_answers(interrupted)
        self._opened = self._opened or (self._heard and not self.clock.lockstep)
        with self._changed:
            # Only where the loss will grow: a trial costs a policy on the wall clock some time too.
            early = self.clock.lockstep or self.pace.is_slow
            needs_trial = self._audit.needs_trial(time.monotonic(), early, self._allows_draining())
        if needs_trial:
            flush()
            if self._hold(interrupted):
                with self._changed:
                    self._audit.acquit(time.monotonic())

    def _await_answers(self, interrupted: Callable[[], bool]) -> None:
        began_s, step = time.monotonic(), self.clock.step
        if self._wait(lambda now_s: began_s + self._answers.patience_s(step) - now_s, interrupted):
            with self._changed:
                self._answers.give_up(step)

    def _hold(self, interrupted: Callable[[], bool]) -> bool:
        """Whether the policy falls silent when no frame comes."""
        audit, self._opened = self._audit, True
        with self._changed:
            hold_s = audit.hold_s

        def goes_on(now_s: float) -> bool:
            return audit.is_streaming(now_s) and not self._allows_draining()

        silent = self._wait(lambda now_s: 0 if goes_on(now_s) else hold_s - audit.silence_s(now_s), interrupted)
        return silent and not goes_on(time.monotonic())

    def _allows_draining(self) -> bool:
        """So long a hold spoils the episode of a policy on the wall clock, but on a slow world that is lost anyway."""
        return self.pace.is_slow and self._audit.may_be_draining

    def _wait(self, left_s: Callable[[float], float], interrupted: Callable[[], bool]) -> bool:
        while not interrupted():
            with self._changed:
                if (wait_s := left_s(time.monotonic())) <= 0:
                    return True
                self._changed.wait(min(wait_s, POLL_S))
        return False
