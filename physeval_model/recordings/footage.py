"""What an episode's cameras recorded: a folder with `NAME.mkv` and, for a depth camera, `NAME.depth.nut`."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from fractions import Fraction
from itertools import zip_longest
from pathlib import Path
from typing import Any, NamedTuple

import av
import cv2
import numpy as np
from jaxtyping import Float, UInt8, UInt16

from physeval_model.errors import InputError
from physeval_model.recordings.pictures import check_size, decode_picture
from physeval_model.recordings.start import millimetres
from physeval_model.recordings.whole_videos import check_whole
from physeval_model.world import Size

COLOUR, DEPTH = ".mkv", ".depth.nut"
TICK_S = Fraction(1, 1000)
LOSSLESS = {
    COLOUR: ("libx264rgb", "rgb24", {"qp": "0", "preset": "ultrafast", "g": "30"}),
    # Four times as quick as FFV1, at twice the size. Matroska has no name for it.
    DEPTH: ("ffvhuff", "gray16le", {}),
}
BGR_TAG = "RED_AND_BLUE_SWAPPED"
"""On a video whose packets were copied from a recorder that swapped them."""
JPEG_FLAGS = {"rgb24": cv2.IMREAD_COLOR_RGB, "gray": cv2.IMREAD_REDUCED_GRAYSCALE_4}


class Frame(NamedTuple):
    """As the camera gave it, with its lens's distortion."""

    stamp_s: float
    """On the clock of the episode's `stamps_s`. It need not be one of them."""
    rgb: UInt8[np.ndarray, "height width 3"]
    depth_m: Float[np.ndarray, "height width"] | None


class FootageWriter(ExitStack):
    """A camera's frames come in order and in one form, and either all or none have depth."""

    def __init__(self, folder: Path, bgr: bool = False) -> None:
        super().__init__()
        folder.mkdir(parents=True, exist_ok=True)
        self._folder, self._bgr, self._streams = folder, bgr, dict[str, Any]()

    def add(self, camera: str, frame: Frame) -> None:
        self._encode(camera, COLOUR, frame.stamp_s, frame.rgb)
        if frame.depth_m is not None:
            self.add_depth(camera, frame.stamp_s, millimetres(frame.depth_m))

    def add_depth(self, camera: str, stamp_s: float, depth_mm: UInt16[np.ndarray, "height width"]) -> None:
        self._encode(camera, DEPTH, stamp_s, depth_mm)

    def add_jpeg(self, camera: str, stamp_s: float, jpeg: bytes, size: Size) -> None:
        packet = av.Packet(jpeg)
        packet.is_keyframe = True
        _mux(self._stream(camera + COLOUR, size, "mjpeg", "yuvj420p", {}), packet, stamp_s, stamp_s)

    def add_packets(self, camera: str, source: Any, packets: Iterable[tuple[av.Packet, float, float]]) -> None:
        """All of a camera's video, copied from another. Each packet comes with when it is shown and decoded."""
        stream = self._open(camera + COLOUR).add_stream_from_template(source, opaque=True)
        for timed in packets:
            _mux(stream, *timed)

    def _encode(self, camera: str, suffix: str, stamp_s: float, image: np.ndarray) -> None:
        stream = self._stream(camera + suffix, (image.shape[1], image.shape[0]), *LOSSLESS[suffix])
        picture = av.VideoFrame.from_ndarray(image, format=LOSSLESS[suffix][1])
        picture.pts, picture.time_base = round(stamp_s / TICK_S), TICK_S
        stream.container.mux(stream.encode(picture))

    def _stream(self, name: str, size: Size, codec: str, pixels: str, options: dict[str, str]) -> Any:
        if name not in self._streams:
            container = self._open(name)
            stream = self._streams[name] = container.add_stream(codec, options=options)
            context = stream.codec_context
            context.pix_fmt, (context.width, context.height), context.thread_count = pixels, size, 1
            stream.time_base = context.time_base = TICK_S
            self.callback(lambda: container.mux(stream.encode()))
        return self._streams[name]

    def _open(self, name: str) -> Any:
        container = self.enter_context(av.open(str((self._folder / name).absolute()), "w"))
        if self._bgr and name.endswith(COLOUR):
            container.metadata[BGR_TAG] = "1"
        return container


def _mux(stream: Any, packet: av.Packet, shown_s: float, decoded_s: float) -> None:
    packet.stream, packet.time_base, packet.duration = stream, TICK_S, 0
    packet.pts, packet.dts = round(shown_s / TICK_S), round(decoded_s / TICK_S)
    stream.container.mux(packet)


def filmed_cameras(folder: Path) -> dict[str, bool]:
    """Each camera, with whether it has depth. Refuses footage that is cut short, before any work is spent on it."""
    names = sorted(path.stem for path in folder.glob(f"*{COLOUR}") if "." not in path.stem)
    for path in (folder / (name + suffix) for name in names for suffix in (COLOUR, DEPTH)):
        if path.exists():
            check_whole(path)
    return {name: (folder / (name + DEPTH)).exists() for name in names}


def read_frames(folder: Path, camera: str, depth: bool = True, from_s: float = 0) -> Iterator[Frame]:
    """In order, one at a time."""
    colour_path, depth_path = folder / (camera + COLOUR), folder / (camera + DEPTH)
    colours = _decoded(colour_path, "rgb24", from_s)
    if not (depth and depth_path.exists()):
        yield from (Frame(stamp_s, rgb, None) for stamp_s, rgb in colours)
        return
    for seen, ranged in zip_longest(colours, _decoded(depth_path, "gray16le", from_s)):
        # FFmpeg passes over a damaged stretch, after which each picture would get another's depth.
        if not (seen and ranged and abs(seen[0] - ranged[0]) <= 2 * TICK_S and seen[1].shape[:2] == ranged[1].shape):
            raise InputError(f"{colour_path} or {depth_path} is damaged: they differ at {(seen or ranged)[0]:g} s.")
        yield Frame(seen[0], seen[1], ranged[1] / np.float32(1000))


def read_greys(
    folder: Path, camera: str, from_s: float, apart_s: float
) -> Iterator[tuple[float, UInt8[np.ndarray, "h w"]]]:
    """Stamps with grey pictures, at least so far apart, at whatever size is quickest: a quarter, for a JPEG."""
    return _decoded(folder / (camera + COLOUR), "gray", from_s, apart_s)


def _decoded(path: Path, pixels: str, from_s: float, apart_s: float = 0) -> Iterator[tuple[float, np.ndarray]]:
    due_s = from_s - 1e-6

    def is_due(stamp_s: float) -> bool:
        return stamp_s >= due_s

    check_whole(path)
    try:
        form = "nut" if path.name.endswith(DEPTH) else "matroska"
        with av.open(str(path.absolute()), format=form) as container:
            stream = next(iter(container.streams.video), None)
            if stream is None or stream.codec_context is None:
                raise InputError(f"{path} is not a whole video: it has no pictures that can be decoded.")
            check_size((stream.codec_context.width, stream.codec_context.height), path)
            if from_s > 1e-6:
                container.seek(int((from_s - 1e-6) * av.time_base))
            bgr = BGR_TAG in container.metadata and pixels == "rgb24"
            read = _jpegs if stream.codec_context.name == "mjpeg" else _frames
            for stamp_s, image in read(stream, pixels, is_due):
                due_s = stamp_s + apart_s if apart_s else due_s
                yield stamp_s, cv2.cvtColor(image, cv2.COLOR_BGR2RGB) if bgr else image
    except av.FFmpegError as error:
        raise InputError(f"{path} is not a whole video: {error}") from error


def _frames(stream: Any, pixels: str, is_due: Callable[[float], bool]) -> Iterator[tuple[float, np.ndarray]]:
    pictures = (picture for picture in stream.container.decode(stream) if picture.time is not None)
    return ((picture.time, picture.to_ndarray(format=pixels)) for picture in pictures if is_due(picture.time))


def _jpegs(stream: Any, pixels: str, is_due: Callable[[float], bool]) -> Iterator[tuple[float, np.ndarray]]:
    """By OpenCV, as they would be read live. FFmpeg's decoder rounds differently."""
    flags = JPEG_FLAGS[pixels] | cv2.IMREAD_IGNORE_ORIENTATION
    for packet in stream.container.demux(stream):
        if packet.size and packet.pts is not None and is_due(stamp_s := float(packet.pts * packet.time_base)):
            source = f"The frame at {stamp_s:g} s of {stream.container.name}"
            yield stamp_s, decode_picture(bytes(packet), flags, source)
