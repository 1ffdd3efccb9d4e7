"""Writing a video, frame by frame."""

from fractions import Fraction
from pathlib import Path

import av
import numpy as np
from jaxtyping import UInt8

CAREFUL = {"preset": "veryfast", "crf": "21"}
# One thread, since such videos are written by a worker on each core.
QUICK = {"preset": "superfast", "crf": "25", "threads": "1", "bf": "0"}
BT_601 = {"colorspace": "smpte170m", "color_range": "tv"}
"""What the conversion from RGB uses. Players that are not told guess from the size."""


class Video:
    """H.264 in MP4, which browsers play. The first frame sets the size."""

    def __init__(self, path: Path, rate_hz: float, quick: bool = False) -> None:
        # Absolute, or FFmpeg takes what is before a colon for a protocol. With its index at the front, a video plays
        # before it has all been read.
        self._container = av.open(str(path.absolute()), "w", "mp4", container_options={"movflags": "+faststart"})
        rate = Fraction(rate_hz).limit_denominator(1001)
        self._stream = self._container.add_stream("libx264", rate, (QUICK if quick else CAREFUL) | BT_601)
        self._codec = self._stream.codec_context
        self._codec.pix_fmt = "yuv420p"

    def add(self, rgb: UInt8[np.ndarray, "height width 3"]) -> None:
        if not self._codec.is_open:
            # The format halves the colour's resolution, so it needs even sides.
            self._codec.height, self._codec.width = (side + side % 2 for side in rgb.shape[:2])
        self._container.mux(self._stream.encode(av.VideoFrame.from_ndarray(rgb, format="rgb24")))

    def __enter__(self) -> "Video":
        return self

    def __exit__(self, *_: object) -> None:
        with self._container:
            if self._codec.is_open:
                self._container.mux(self._stream.encode())
