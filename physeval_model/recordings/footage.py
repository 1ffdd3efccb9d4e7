"""What an episode's cameras recorded: a folder with `NAME.mkv` and, for a depth camera, `NAME.depth.mkv`."""

from collections.abc import Iterator
from contextlib import ExitStack
from fractions import Fraction
from itertools import repeat
from pathlib import Path
from typing import Any, NamedTuple

import av
import numpy as np
from jaxtyping import Float, UInt8

from physeval_model.errors import InputError
from physeval_model.recordings.start import millimetres

COLOUR, DEPTH = ".mkv", ".depth.mkv"
TICK_S = Fraction(1, 1000)
LOSSLESS = {
    COLOUR: ("libx264rgb", "rgb24", {"qp": "0", "preset": "ultrafast", "g": "30"}),
    DEPTH: ("ffv1", "gray16le", {}),
}


class Frame(NamedTuple):
    """As the camera gave it, with its lens's distortion."""

    stamp_s: float
    """On the clock of the episode's `stamps_s`. It need not be one of them."""
    rgb: UInt8[np.ndarray, "height width 3"]
    depth_m: Float[np.ndarray, "height width"] | None


class FootageWriter(ExitStack):
    def __init__(self, folder: Path) -> None:
        super().__init__()
        folder.mkdir(parents=True, exist_ok=True)
        self._folder, self._streams = folder, dict[str, Any]()

    def add(self, camera: str, frame: Frame) -> None:
        """A camera's frames come in order, and either all or none have depth."""
        self._add(camera, COLOUR, frame.stamp_s, frame.rgb)
        if frame.depth_m is not None:
            self._add(camera, DEPTH, frame.stamp_s, millimetres(frame.depth_m))

    def _add(self, camera: str, suffix: str, stamp_s: float, image: np.ndarray) -> None:
        codec, pixels, options = LOSSLESS[suffix]
        if (stream := self._streams.get(camera + suffix)) is None:
            container = self.enter_context(av.open(str(self._folder / (camera + suffix)), "w"))
            stream = self._streams[camera + suffix] = container.add_stream(codec, options=options)
            stream.pix_fmt, (stream.height, stream.width) = pixels, image.shape[:2]
            stream.time_base = stream.codec_context.time_base = TICK_S
            self.callback(lambda: container.mux(stream.encode()))
        picture = av.VideoFrame.from_ndarray(image, format=pixels)
        picture.pts, picture.time_base = round(stamp_s / TICK_S), TICK_S
        stream.container.mux(stream.encode(picture))


def filmed_cameras(folder: Path) -> dict[str, bool]:
    """Each camera, with whether it has depth."""
    names = sorted(path.stem for path in folder.glob(f"*{COLOUR}") if not path.name.endswith(DEPTH))
    return {name: (folder / (name + DEPTH)).exists() for name in names}


def read_frames(folder: Path, camera: str, depth: bool = True) -> Iterator[Frame]:
    """In order, one at a time."""
    depth_path = folder / (camera + DEPTH)
    depths = _decoded(depth_path, "gray16le") if depth and depth_path.exists() else repeat((0.0, None))
    for (stamp_s, rgb), (_, depth_mm) in zip(_decoded(folder / (camera + COLOUR), "rgb24"), depths, strict=False):
        yield Frame(stamp_s, rgb, None if depth_mm is None else depth_mm / np.float32(1000))


def _decoded(path: Path, pixels: str) -> Iterator[tuple[float, np.ndarray]]:
    try:
        with av.open(str(path)) as container:
            for picture in container.decode(video=0):
                yield picture.time, picture.to_ndarray(format=pixels)
    except av.FFmpegError as error:
        raise InputError(f"{path} is not a whole video: {error}") from error
