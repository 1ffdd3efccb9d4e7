"""Which commands lockstep waits for after a frame, and for how long."""

from collections.abc import Hashable
from dataclasses import dataclass

from physeval_model.robot.scheduler import MAX_PAUSE_S


@dataclass
class _Sender:
    step: int
    """The newest frame when its last command came."""
    length: float
    patience_s: float
    expected: bool = False


class Answers:
    """A sender that has followed one command with another is expected to do so again when the last has run out.

    One that then keeps quiet, because it wants more frames first, gets half the time at its next turn.
    """

    def __init__(self, period_s: float, patience_s: float) -> None:
        self._pause_steps, self._patience_s = MAX_PAUSE_S / period_s, patience_s
        self._senders: dict[Hashable, _Sender] = {}

    def heard(self, key: Hashable, step: int, length: float) -> None:
        if (last := self._senders.get(key)) is None or step - last.step > last.length + self._pause_steps:
            self._senders[key] = _Sender(step, length, last.patience_s if last else self._patience_s)
        else:
            patience_s = min(2 * last.patience_s, self._patience_s) if self._is_due(last, step) else last.patience_s
            self._senders[key] = _Sender(step, length, patience_s, expected=True)

    def patience_s(self, step: int) -> float:
        """How long after this frame to wait, from what has been heard so far. 0 once all have answered."""
        return max((sender.patience_s for sender in self._senders.values() if self._is_due(sender, step)), default=0.0)

    def give_up(self, step: int) -> None:
        for sender in self._senders.values():
            if self._is_due(sender, step):
                sender.expected, sender.patience_s = False, sender.patience_s / 2

    @staticmethod
    def _is_due(sender: _Sender, step: int) -> bool:
        return sender.expected and step - sender.step >= max(round(sender.length), 1)
