"""How the parts of a scene moved in a recording, from its RGB-D footage and its joints."""

from physeval_model.tracking.tracks import Tracks, track

__all__ = ["Tracks", "track"]
