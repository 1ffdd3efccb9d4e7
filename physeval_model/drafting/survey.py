"""A short listen to topics, in a bag or live."""

from dataclasses import dataclass, field
from itertools import islice
from typing import Any

import numpy as np

from physeval_model.recordings.bags import IMAGE_TYPES, JOINT_TYPES, BagReader
from physeval_model.robot.wire_topics import nanoseconds

MOST_MESSAGES = {
    **dict.fromkeys(JOINT_TYPES, 2000),
    **dict.fromkeys(IMAGE_TYPES, 16),
    "TFMessage": 300,
    "CameraInfo": 1,
}


@dataclass
class Heard:
    type: str
    """Without its package."""
    messages: list[Any] = field(default_factory=list)
    """Of images, only the first."""
    stamps_s: list[float] = field(default_factory=list)
    """Those of the headers, if there are any."""
    received_s: list[float] = field(default_factory=list)
    publishers: list[str] = field(default_factory=list)
    """This and what follows are known only of live topics."""
    subscribers: int = 0
    reliable: bool = True

    def add(self, message: Any, received_s: float) -> None:
        if not self.messages or (self.type not in IMAGE_TYPES and len(self.messages) < MOST_MESSAGES[self.type]):
            self.messages.append(message)
        if hasattr(message, "header"):
            self.stamps_s.append(nanoseconds(message.header.stamp) / 1e9)
        self.received_s.append(received_s)

    @property
    def rate_hz(self) -> float | None:
        """By the stamps where they advance: a simulator's clock need not keep to the wall's."""
        for times_s in (self.stamps_s, self.received_s):
            if len(times_s) > 2 and (period_s := np.median(np.diff(times_s))) > 0:
                return float(1 / period_s)
        return None


def survey(bag: BagReader) -> dict[str, Heard]:
    """The first messages of each topic that a robot's drivers may publish. Names have no leading slash."""
    heard = {}
    for name, topic in sorted(bag.topics.items()):
        if (kind := topic.type.rpartition("/")[2]) in MOST_MESSAGES:
            one = Heard(kind)
            for _, received_ns, message in islice(bag.messages([name]), MOST_MESSAGES[kind]):
                one.add(message, received_ns / 1e9)
            if one.messages:
                heard[name.lstrip("/")] = one
    return heard
