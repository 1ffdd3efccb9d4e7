"""Counting reasons that differ only in their numbers as one."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

NUMBER = re.compile(r"(?<![\w.])(\d+(?:\.\d+)?)(?!\w|\.\d)")


class Reason(NamedTuple):
    words: str
    """A number that varies is given as its range."""
    episodes: int


def commonest(reasons: Iterable[str]) -> list[Reason]:
    groups = defaultdict(list)
    for reason in reasons:
        pieces = NUMBER.split(reason or "No reason was given.")
        groups[tuple(pieces[::2])].append(pieces)
    merged = [Reason("".join(map(_range, zip(*group, strict=True))), len(group)) for group in groups.values()]
    return sorted(merged, key=lambda reason: (-reason.episodes, reason.words))


def _range(pieces: Sequence[str]) -> str:
    return pieces[0] if len(set(pieces)) == 1 else f"{min(pieces, key=float)}–{max(pieces, key=float)}"
