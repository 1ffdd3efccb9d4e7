"""Knowing a recording again, under any name and after another import."""

import hashlib

import numpy as np

from physeval_model.recordings.episode import Episode


def fingerprint(episode: Episode) -> str:
    """Of how its joints moved, in the precision of its file."""
    return hashlib.sha256(np.ascontiguousarray(episode.joints, np.float32).tobytes()).hexdigest()[:16]
