"""Putting all of a bag's messages on one clock: that of the joint states' headers."""

from itertools import islice
from statistics import median_low
from typing import Any

from physeval_model.importing.reading import Ledger
from physeval_model.recordings.bags import BagReader
from physeval_model.robot.wire_topics import nanoseconds

FOREIGN_NS = 10 * 10**9
"""A stamp that is further than this from where its arrival puts it is on some other clock."""


class BagClock:
    def __init__(self, bag: BagReader, state_topic: str, ledger: Ledger) -> None:
        self._reference, self._ledger = state_topic, ledger
        firsts = [(_header_ns(message), at_ns) for _, at_ns, message in islice(bag.messages([state_topic]), 9)]
        self._lead_ns = median_low([stamp_ns - at_ns for stamp_ns, at_ns in firsts if stamp_ns] or [0])
        self.zero_ns = 0
        """The episode's beginning."""

    def stamp_ns(self, topic: str, received_ns: int, message: Any) -> int:
        stamp_ns, arrival_ns = _header_ns(message), self.arrival_ns(received_ns)
        if not stamp_ns or abs(stamp_ns - arrival_ns) > FOREIGN_NS:
            fault = "stamps on another clock than the joint states'" if stamp_ns else "no stamps"
            self._ledger.note(f"{topic} has {fault}, so the times at which it was received are used.")
            return arrival_ns
        if topic == self._reference:
            # Followed, since a simulator's clock runs at its own pace.
            self._lead_ns = stamp_ns - received_ns
        return stamp_ns

    def arrival_ns(self, received_ns: int) -> int:
        return received_ns + self._lead_ns

    def seconds(self, time_ns: int) -> float:
        return (time_ns - self.zero_ns) / 1e9


def _header_ns(message: Any) -> int:
    return nanoseconds(message.header.stamp) if hasattr(message, "header") else 0
