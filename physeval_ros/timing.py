"""Whether the world has kept up with a policy that does not wait for it.

Time that the world loses harms only such a policy, and from its messages alone it looks like any other. So once the
loss would matter, the node holds its frames back. A policy that goes on commanding is on the wall clock. One that
falls silent, and goes on when the frames do, follows them or `/clock`, and has lost nothing. It may first answer
the old frames in its queue.
"""

from collections import deque
from collections.abc import Hashable
from dataclasses import dataclass

from physeval_model.robot.scheduler import MAX_PAUSE_S

LEAST_TOLERANCE_S, TOLERANCE = 0.5, 0.1
"""An episode may lose this long, or this share of the time since its first command."""
STALE_IMAGES = 4
"""A frame is stale once a camera would have sent this many more."""
MAX_FRAME_AGE_S = 1.0
UNPROMPTED = 3
"""One command answers a frame, and a second may answer the frame before."""
BACKLOG = 10
"""The most frames that a policy may have left to answer: a subscription's usual depth."""
LEAST_HOLD_S, MAX_HOLD_S = 0.25, 30.0
EARLY = 0.5
"""The share of the tolerance at which an early trial is held."""
TRUST = 10
"""A policy that fell silent is tried again when the world has lost this many times what the trial took."""


@dataclass(frozen=True)
class Timing:
    compressed_s: float = 0.0
    """Seconds of the policy's commands for which the world had no time."""
    stale_share: float = 0.0
    frame_age_s: float = 0.0
    """The oldest that the newest frame was when a command came."""
    reason: str = ""

    @property
    def valid(self) -> bool:
        return not self.reason


@dataclass
class _Loss:
    """Since the policy was last seen to wait."""

    behind_s: float = 0.0
    stale: int = 0
    frame_age_s: float = 0.0


class Audit:
    """One episode's. It is not thread-safe, and `now_s` is the wall clock."""

    def __init__(self, period_s: float, image_period_s: float, can_hold: bool, now_s: float, step: int = 0) -> None:
        self._period_s, self._image_period_s, self._can_hold = period_s, image_period_s, can_hold
        self.on_wall_clock = False
        """Seen to command with no prompt, and not seen to wait since."""
        self._streaming_until_s = self._trusted_s = 0.0
        self._waits, self._doubt_s = False, 0.0
        """Silence is also what a policy gives that has finished, so the loss stays in doubt until its next command."""
        self._senders: set[Hashable] = set()
        self._tried: set[Hashable] = set()
        self._step, self._frame_s = step, now_s
        self._commands, self._first_s, self._heard_s, self._heard_step, self._length = 0, now_s, now_s, step, 0.0
        self._gaps_s: deque[float] = deque([0.0], maxlen=8)
        self._unprompted: dict[Hashable, tuple[float, int]] = {}
        self._backlogs: dict[Hashable, tuple[int, int]] = {}
        """The step of each sender's last command, and the most frames that it can then have left unanswered."""
        self._outran = False
        """Seen to command with no prompt, and with no frame left to answer either."""
        self._loss, self._charged = _Loss(), _Loss()

    def prompt(self, now_s: float, step: int | None = None) -> None:
        """A frame goes out, or with no `step` a tick of `/clock`."""
        self._unprompted.clear()
        if step is not None:
            self._step, self._frame_s = step, now_s

    def command(self, now_s: float, sender: Hashable, length: float, lag_s: float) -> None:
        """It lasts `length` steps, and waits `lag_s` for its turn."""
        if self._commands:
            self._loss.behind_s = self._behind_s(now_s)
            self._gaps_s.append(now_s - self._heard_s if self._is_busy() else 0.0)
        else:
            self._first_s = now_s
        self._commands += 1
        self._waits |= sender in self._tried and self._is_busy()
        self._senders.add(sender)
        self._heard_s, self._heard_step, self._length = now_s, self._step, length
        age_s = now_s - self._frame_s + lag_s
        self._loss.stale += age_s > STALE_IMAGES * self._image_period_s
        self._loss.frame_age_s = max(self._loss.frame_age_s, age_s)

        backlog = self._answer_a_frame(sender)
        since_s, count = self._unprompted.get(sender, (now_s, 0))
        self._unprompted[sender] = since_s, count + 1
        if count + 1 >= UNPROMPTED and now_s - since_s > 2 * self._period_s:
            self.on_wall_clock = True
            self._outran |= backlog < 0
        elif now_s > self._streaming_until_s and self._can_hold:
            return
        self._streaming_until_s = now_s + self.hold_s
        self._charged = _Loss(*map(max, vars(self._charged).values(), vars(self._loss).values()))

    def rest(self, now_s: float) -> None:
        """The world is paused, which costs a silent policy nothing."""
        if now_s > self._streaming_until_s:
            self._heard_s = self._frame_s = now_s

    @property
    def hold_s(self) -> float:
        """A silence this long is not the policy's usual pause between commands."""
        return min(1.5 * max(self._gaps_s) + LEAST_HOLD_S, MAX_HOLD_S)

    def silence_s(self, now_s: float) -> float:
        return now_s - max(self._heard_s, self._frame_s)

    def is_streaming(self, now_s: float) -> bool:
        return self.on_wall_clock and now_s <= self._streaming_until_s

    @property
    def may_be_draining(self) -> bool:
        """Whether a queue of old frames would explain all that it has sent with no prompt."""
        return self._can_hold and self.on_wall_clock and not self._outran

    def needs_trial(self, now_s: float, early: bool = False, allow_draining: bool = False) -> bool:
        """`early` tries a policy before its loss matters, for a trial after its last command would prove nothing."""
        if not self._can_hold or not self._is_busy():
            return False
        matters = self._loss.behind_s > max(self._tolerance_s() * (EARLY if early else 1), self._trusted_s)
        if allow_draining:
            return matters or not self.timing().valid
        return matters and not self.is_streaming(now_s) and self.timing().valid

    def acquit(self, now_s: float) -> None:
        """The frames were held back for `hold_s`, and the policy was silent."""
        self._trusted_s, self._doubt_s = TRUST * self.hold_s, max(self._doubt_s, self._loss.behind_s)
        if self.may_be_draining:
            self._charged, self._streaming_until_s = _Loss(), 0.0
        self._tried, self._senders = self._senders, set()
        self._loss, self.on_wall_clock = _Loss(), False
        self._heard_s = self._frame_s = now_s

    def timing(self, final: bool = False, reset_s: float | None = None) -> Timing:
        """At the end, a loss that is still in doubt counts.

        `reset_s` is when a client ended the episode. If that cut a command short, it may not have waited either.
        """
        loss = self._charged
        compressed_s, stale_share = loss.behind_s, loss.stale / max(self._commands, 1)
        if final and not self._waits:
            compressed_s = max(compressed_s, self._doubt_s, self._loss.behind_s)
            if reset_s is not None and self._step - self._heard_step < self._length:
                compressed_s = max(compressed_s, self._behind_s(reset_s))
        faults = []
        if compressed_s > self._tolerance_s():
            faults.append(f"{compressed_s:.1f} s of its commands were compressed or late")
        too_many = stale_share > TOLERANCE and loss.behind_s > LEAST_TOLERANCE_S
        if too_many or loss.frame_age_s > MAX_FRAME_AGE_S + self._image_period_s:
            faults.append(f"{stale_share:.0%} of its commands went by stale frames, up to {loss.frame_age_s:.1f} s old")
        policy = "runs on the wall clock" if self.on_wall_clock else "was not seen to wait for frames"
        reason = f"The policy {policy}, and the world did not keep up: {', and '.join(faults)}." if faults else ""
        return Timing(compressed_s, stale_share, loss.frame_age_s, reason)

    def _answer_a_frame(self, sender: Hashable) -> int:
        """How many the sender then has left at most; -1 if it had none."""
        step, left = self._backlogs.get(sender, (self._step, BACKLOG + 1))
        left = min(max(left, 0) + self._step - step, BACKLOG + 1) - 1
        self._backlogs[sender] = self._step, left
        return left

    def _is_busy(self) -> bool:
        """A robot that has long been still loses nothing by a shorter wait."""
        return (self._step - self._heard_step - self._length) * self._period_s < MAX_PAUSE_S

    def _behind_s(self, now_s: float) -> float:
        if not self._is_busy():
            return self._loss.behind_s
        return max(self._loss.behind_s + now_s - self._heard_s - (self._step - self._heard_step) * self._period_s, 0)

    def _tolerance_s(self) -> float:
        return max(LEAST_TOLERANCE_S, TOLERANCE * (self._heard_s - self._first_s))
