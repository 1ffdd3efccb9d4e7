"""Choosing the episodes that are kept from training."""

import hashlib
from collections.abc import Sequence

from physeval_model.importing.report import Entry


def hold_out(old: Sequence[Entry], new: Sequence[Entry], share: float, seed: int) -> None:
    """Sets `held_out` of the new ones, so that each outcome has its share and lies on both sides if it can.

    The old ones stay where they are: a model may have been trained on them.
    """
    for outcome in {entry.success for entry in new}:
        fresh, settled = ([entry for entry in entries if entry.success == outcome] for entries in (new, old))
        total = len(fresh) + len(settled)
        wanted = round(share * total)
        if 0 < share < 1:
            wanted = min(max(wanted, 1), total - 1)
        wanted -= sum(entry.held_out for entry in settled)
        lots = {entry.name: hashlib.sha256(f"{seed} {entry.name}".encode()).digest() for entry in fresh}
        places: dict[str, tuple[float, bytes]] = {}
        for task in {entry.task for entry in fresh}:
            names = sorted((entry.name for entry in fresh if entry.task == task), key=lots.__getitem__)
            # Each task is spread evenly along the queue, and so has its share too.
            places |= {name: ((rank + 0.5) / len(names), lots[name]) for rank, name in enumerate(names)}
        for rank, entry in enumerate(sorted(fresh, key=lambda entry: places[entry.name])):
            entry.held_out = rank < wanted
