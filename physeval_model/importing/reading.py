"""What the readers of all formats give back, and the account that they keep."""

import re
from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

MOST_SECONDS = 2 * 3600
MOST_REASONS = 30


class Labels(NamedTuple):
    task: str | None = None
    success: bool | None = None
    instruction: str = ""


@dataclass(frozen=True, eq=False)
class Reading:
    """At the profile's rate, in the robot's order and units. The frames have gone into the footage."""

    joints: Float[np.ndarray, "moment joint"]
    commands: Float[np.ndarray, "step joint"]
    """NaN for a joint that has none."""
    order: tuple[str, ...]
    """The value of `--joints` that would change nothing."""
    cameras: dict[str, str]
    """Each camera's name in the recording."""
    labels: Labels = field(default_factory=Labels)


class Ledger:
    def __init__(self) -> None:
        self.dropped: Counter[str] = Counter()
        self.notes: list[str] = []
        self._examples: dict[str, str] = {}

    def drop(self, what: str, why: str, count: int = 1) -> None:
        """Reasons that differ only in their numbers are counted under the first."""
        if count:
            cause = what + re.sub(r"\d+", "", why)
            if cause not in self._examples and len(self._examples) < MOST_REASONS:
                self._examples[cause] = f"{what}: {why}"
            self.dropped[self._examples.get(cause, f"{what}: other reasons")] += count

    def note(self, sentence: str) -> None:
        if sentence not in self.notes:
            self.notes.append(sentence)
