"""What a judge says of an episode."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Verdict:
    success: bool
    score: float
    """From 0 to 100."""
    reason: str
