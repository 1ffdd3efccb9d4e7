"""What the node takes from the wire. The limits of one command and of the queue stand with the scheduler."""

import math

from physeval_model.errors import InputError

MAX_CHUNK_BYTES = 16_000_000
"""Room for the longest chunk of a robot with 19 joints."""
MAX_MESSAGE_BYTES = 4_000_000
"""Of the other kinds. Each point of a trajectory becomes Python objects, so they cost far more to decode."""
MAX_COMMAND_RATE_HZ = 2000
"""On each topic or action: twice the fastest that controllers take."""
MAX_OPEN_REQUESTS = 100
"""Of each service."""
MAX_REASON_CHARS = 2000


def check_size(data: bytes, kind: str) -> None:
    if len(data) > (most := MAX_CHUNK_BYTES if kind == "ActionChunk" else MAX_MESSAGE_BYTES):
        raise InputError(f"It has {len(data):,} bytes; the limit is {most:,}. Send it in pieces.")


def brief(reason: str) -> str:
    """A reason quotes the sender's text, which may be of any length. Its end, with the choices, is kept."""
    half = MAX_REASON_CHARS // 2
    return reason if len(reason) <= MAX_REASON_CHARS else f"{reason[: half - 1]}…{reason[-half:]}"


class RateLimit:
    """A second's worth of commands may come at once, as they do after a stall."""

    def __init__(self) -> None:
        self._allowed, self._at_s = 0.0, -math.inf

    def admit(self, now_s: float) -> None:
        self._allowed = min(self._allowed + (now_s - self._at_s) * MAX_COMMAND_RATE_HZ, MAX_COMMAND_RATE_HZ)
        self._at_s = now_s
        if self._allowed < 1:
            raise InputError(f"Commands come faster than the limit, {MAX_COMMAND_RATE_HZ:,} a second.")
        self._allowed -= 1
