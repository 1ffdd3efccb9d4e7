"""Where an episode's training video comes from: its footage, or else its start and its tracks."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TypeAlias

import numpy as np
from jaxtyping import Float, Int

from physeval_model.codecs.video.pictures import Rig, Video, picture_of
from physeval_model.digests import digest, folder_digest
from physeval_model.errors import InputError
from physeval_model.recordings.episode import Episode
from physeval_model.recordings.footage import filmed_cameras, read_frames
from physeval_model.scene.painter import Painter
from physeval_model.whole_files import whole_file
from physeval_model.world import View

Source: TypeAlias = Callable[[Int[np.ndarray, " frame"]], Video]
"""The pictures at some moments."""

CACHE_FORMAT = 1


def redrawn(
    rig: Rig, episode: Episode, painter: Painter, Ts_world_part: Float[np.ndarray, "moment part 4 4"]
) -> Source:
    """The twin's episodes store no video: a collection's would take gigabytes."""

    def video(moments: np.ndarray) -> Video:
        poses = list(zip(rig.robot.link_poses(episode.joints[moments]), Ts_world_part[moments], strict=True))
        return [
            np.array([picture_of(painter.view(name, drawn, *Ts), rig.cameras[name].size) for Ts in poses])
            for name, drawn in rig.drawn_cameras.items()
        ]

    return video


def recorded(rig: Rig, episode: Episode, footage: Path, cache: Path | None) -> Source:
    """Each moment has the frame that is nearest in time. With a cache, footage is decoded once."""
    if missing := [name for name in rig.cameras if name not in filmed_cameras(footage)]:
        raise InputError(
            f"{footage} has no video of camera '{missing[0]}'. A video model needs all of the profile's cameras: "
            "take that one out of the profile, or this episode out of the folder."
        )
    reels = [_reel(rig, footage, name, cache, episode.stamps_s[-1]) for name in rig.cameras]
    places = [np.interp(episode.stamps_s, reel["stamp_s"], np.arange(len(reel))).round().astype(int) for reel in reels]
    return lambda moments: [
        np.array(reel["picture"][frames[moments]], np.float32) for reel, frames in zip(reels, places, strict=True)
    ]


def _reel(rig: Rig, footage: Path, name: str, cache: Path | None, until_s: float) -> np.ndarray:
    mount, size = rig.robot.cameras[name], rig.cameras[name].size
    record = np.dtype([("stamp_s", "<f8"), ("picture", "<f2", (*size[::-1], 4))])

    def records() -> Iterator[bytes]:
        for stamp_s, rgb, depth_m in read_frames(footage, name):
            view = View(rgb, np.zeros(rgb.shape[:2], np.float32) if depth_m is None else depth_m)
            yield np.array((stamp_s, picture_of(mount.rectified(view), size)), record).tobytes()
            # With no cache the pictures stay in memory, so none is decoded that no moment shows.
            if cache is None and stamp_s >= until_s:
                return

    if cache is None:
        return np.frombuffer(b"".join(records()), record)
    path = cache / "pictures" / digest(CACHE_FORMAT, folder_digest(footage), name, size, mount.lens)[:24]
    if not path.exists():
        with whole_file(path, shared=True) as partial, partial.open("wb") as file:
            file.writelines(records())
    return np.memmap(path, record, "r")
