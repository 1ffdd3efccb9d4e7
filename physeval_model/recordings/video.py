"""Writing a video, frame by frame."""

from fractions import Fraction
from pathlib import Path

import av
import numpy as np
from jaxtyping import UInt8


class Video:
    """H.264 in MP4, which browsers play. The first frame sets the size."""

    def __init__(self, path: Path, rate_hz: float) -> None:
        self._container = av.open(str(path), "w")
        rate = Fraction(rate_hz).limit_denominator(1001)
        self._stream = self._container.add_stream("libx264", rate, {"preset": "veryfast", "crf": "21"})
        self._stream.pix_fmt = "yuv420p"

    def add(self, rgb: UInt8[np.ndarray, "height width 3"]) -> None:
        if not self._stream.codec_context.is_open:
            # The format halves the colour's resolution, so it needs even sides.
            self._stream.height, self._stream.width = (side + side % 2 for side in rgb.shape[:2])
        self._container.mux(self._stream.encode(av.VideoFrame.from_ndarray(rgb, format="rgb24")))

    def __enter__(self) -> "Video":
        return self

    def __exit__(self, *_: object) -> None:
        with self._container:
            if self._stream.codec_context.is_open:
                self._container.mux(self._stream.encode())
