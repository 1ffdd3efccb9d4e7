"""Taking an episode's frames out of a video, with no new encoding where its packets can stand alone."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import av

from physeval_model.errors import InputError
from physeval_model.importing.filming import Filming
from physeval_model.recordings.footage import FootageWriter
from physeval_model.recordings.pictures import check_size

COPIED = ("h264", "hevc", "av1", "vp9")


class Cut(NamedTuple):
    path: Path
    from_s: float
    to_s: float
    frames: int
    zero_s: float
    """The video's time at the episode's beginning."""
    stretch: float
    delay_s: float

    def stamp_s(self, video_s: float) -> float:
        return (video_s - self.zero_s) * self.stretch - self.delay_s

    def holds(self, packet: av.Packet) -> bool:
        return self.from_s <= _seconds(packet, packet.pts) < self.to_s


def copy_cut(cut: Cut, camera: str, writer: FootageWriter, film: Filming) -> None:
    try:
        with av.open(str(cut.path), format="matroska" if cut.path.suffix in (".mkv", ".webm") else "mp4") as container:
            stream = container.streams.video[0]
            if stream.codec_context is None:
                raise InputError(f"{cut.path} is damaged, or has a codec that cannot be decoded.")
            check_size((stream.codec_context.width, stream.codec_context.height), cut.path)
            if _stands_alone(cut, stream) and stream.codec_context.codec.canonical_name in COPIED and not cut.delay_s:
                timed = (
                    (p, max(cut.stamp_s(_seconds(p, p.pts)), 0), cut.stamp_s(_seconds(p, p.dts)))
                    for p in _packets(cut, stream)
                    if cut.holds(p)
                )
                writer.add_packets(camera, stream, timed)
                return
            _seek(cut, stream)
            for picture in container.decode(stream):
                if (video_s := picture.time or 0.0) >= cut.to_s:
                    break
                if video_s >= cut.from_s:
                    film.add(camera, cut.stamp_s(video_s), picture.to_ndarray(format="rgb24"))
    except (av.FFmpegError, IndexError) as error:
        raise InputError(f"{cut.path} is cut short, or is no video: {getattr(error, 'strerror', error)}.") from error


def _stands_alone(cut: Cut, stream: Any) -> bool:
    """Whether the cut's packets follow one another from a key frame. Refuses a video that lacks some."""
    count, alone, follows = 0, True, False
    for packet in _packets(cut, stream):
        if held := cut.holds(packet) and not packet.is_corrupt:
            alone &= (follows if count else packet.is_keyframe) and packet.dts is not None
            count += 1
        follows = held
    if count < cut.frames:
        raise InputError(f"{cut.path} is cut short: it has {count} of the episode's {cut.frames} frames.")
    return alone


def _packets(cut: Cut, stream: Any) -> Iterator[av.Packet]:
    _seek(cut, stream)
    for packet in stream.container.demux(stream):
        # No frame is shown before it is decoded.
        if not packet.size or _seconds(packet, packet.dts) >= cut.to_s:
            return
        yield packet


def _seek(cut: Cut, stream: Any) -> None:
    stream.container.seek(max(int(cut.from_s * av.time_base), 0))


def _seconds(packet: av.Packet, ticks: int | None) -> float:
    return float((ticks or 0) * (packet.time_base or 0))
