"""Knowing a recording again, under any name and after another import."""

import hashlib

import numpy as np

from physeval_model.recordings.episode import Episode


def fingerprints(episode: Episode) -> set[str]:
    """Its joints are the same under another name, and its source is the same under another mapping of the joints."""
    joints = hashlib.sha256(np.ascontiguousarray(episode.joints, np.float32).tobytes()).hexdigest()[:16]
    return {joints, episode.info.source or joints}
