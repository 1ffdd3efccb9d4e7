"""Single frames of footage, found by seeking."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from physeval_model.recordings.footage import Frame, read_frames

SEEK_S = 0.5
"""A frame that is nearer than this is reached by decoding on."""
LAGS_S = 0.1, 0.5
"""How long before a stamp its frame is sought: first where most cameras have one."""


def frames_near(folder: Path, camera: str, stamps_s: Sequence[float], depth: bool = True) -> Iterator[Frame | None]:
    """The nearest frame to each of these rising stamps, or None where the camera has none within half a second."""
    frames: Iterator[Frame] = iter(())
    before = after = None
    for stamp_s in stamps_s:
        if after is None or stamp_s > after.stamp_s + SEEK_S:
            for lag_s in LAGS_S:
                frames = read_frames(folder, camera, depth, from_s=stamp_s - lag_s)
                if before := (after := next(frames, None)):
                    break
        while after and after.stamp_s < stamp_s and (following := next(frames, None)):
            before, after = after, following
        near = [frame for frame in (before, after) if frame and abs(frame.stamp_s - stamp_s) <= LAGS_S[-1]]
        yield min(near, key=lambda frame: abs(frame.stamp_s - stamp_s), default=None)
