"""What a judge says of an episode."""

from dataclasses import dataclass

import numpy as np

BEST_FAILURE = 80
SCORE_RANGE_M = 0.15
"""A thing this far outside the goal has made no progress."""


@dataclass(frozen=True)
class Verdict:
    success: bool
    score: float
    """From 0 to 100."""
    reason: str


def success(reason: str) -> Verdict:
    return Verdict(True, 100.0, reason)


def failure(progress: float, reason: str) -> Verdict:
    """`progress` runs from 0 to 1, at the very edge of the goal."""
    return Verdict(False, round(BEST_FAILURE * float(np.clip(progress, 0, 1)), 1), reason)


def nearness(miss_m: float) -> float:
    """The progress of a thing that is this far outside its goal."""
    return float(np.clip(1 - miss_m / SCORE_RANGE_M, 0, 1))


def cm(length_m: float) -> str:
    return f"{100 * length_m:.1f} cm"
