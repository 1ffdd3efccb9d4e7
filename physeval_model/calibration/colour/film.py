"""All that is kept of one camera's videos: the trails of corners, a few stills, and the joints."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from jaxtyping import Float, Int, UInt8

from physeval_model.calibration.colour.clips import Clip, evenly
from physeval_model.calibration.colour.corners import Trail, follow_corners
from physeval_model.errors import InputError
from physeval_model.geometry.lens import Lens
from physeval_model.recordings.footage import read_frames
from physeval_model.world import Size

LONGER_SIDE = 640
"""Every video is brought to this size, for which the distances in pixels are meant."""
MIN_PERIOD_S = 0.06
STILLS_PER_CLIP = 4
CLIP_PITCH_S = 100.0
"""The clips lie this far apart on one clock."""


@dataclass(frozen=True, eq=False)
class Film:
    link: int
    fixed: bool
    video_size: Size
    stamps_s: Float[np.ndarray, " frame"]
    trails: list[Trail]
    stills: dict[int, UInt8[np.ndarray, "height width 3"]]
    moments_s: Float[np.ndarray, " moment"]
    joints: Float[np.ndarray, "moment joint"]

    @property
    def size(self) -> Size:
        return working_size(self.video_size)

    @property
    def clips(self) -> Int[np.ndarray, " frame"]:
        return np.round(self.stamps_s / CLIP_PITCH_S).astype(int)

    def joints_at(
        self, frames: Int[np.ndarray, "*n"], delay_s: float | np.ndarray = 0
    ) -> Float[np.ndarray, "*n joint"]:
        return np.stack([np.interp(self.stamps_s[frames] - delay_s, self.moments_s, q) for q in self.joints.T], axis=-1)

    def hops(self, count: int, longest: int) -> tuple[Int[np.ndarray, "hop 2"], Float[np.ndarray, "hop 2 2"]]:
        """The frames and pixels at both ends of stretches of trail, at most `longest` sightings apart."""
        rng, frames, pixels = np.random.default_rng(0), [], []
        for trail in evenly(self.trails, count):
            span = min(longest, len(trail.frames) - 1)
            ends = rng.integers(len(trail.frames) - span) + np.array([0, span])
            frames.append(trail.frames[ends])
            pixels.append(trail.pixels[ends])
        return np.array(frames), np.array(pixels)


def working_size(size: Size) -> Size:
    return round(size[0] * LONGER_SIDE / max(size)), round(size[1] * LONGER_SIDE / max(size))


def read_film(clips: Sequence[Clip], camera: str, link: int, fixed: bool, lens: Lens | None) -> Film:
    stamps_s, trails, stills, moments_s, joints = list[float](), list[Trail](), dict[int, np.ndarray](), [], []
    if (first := next(read_frames(clips[0].footage, camera, depth=False), None)) is None:
        raise InputError(f"The video of camera '{camera}' in {clips[0].footage} has no frames.")
    size = first.rgb.shape[1], first.rgb.shape[0]
    for index, clip in enumerate(clips):
        frames, shift_s = list(_frames(clip, camera, size, lens)), index * CLIP_PITCH_S - clip.start_s
        if frames:
            trails += follow_corners([cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY) for _, rgb in frames], len(stamps_s), fixed)
        stills |= {len(stamps_s) + n: frames[n][1] for n in evenly(range(len(frames)), 2 * STILLS_PER_CLIP + 1)[1::2]}
        stamps_s += [stamp_s + shift_s for stamp_s, _ in frames]
        near = np.abs(clip.episode.stamps_s - clip.start_s) < CLIP_PITCH_S / 4
        moments_s.append(clip.episode.stamps_s[near] + shift_s)
        joints.append(clip.episode.joints[near])
    return Film(
        link, fixed, size, np.array(stamps_s), trails, stills, np.concatenate(moments_s), np.concatenate(joints)
    )


def _frames(clip: Clip, camera: str, size: Size, lens: Lens | None) -> Iterator[tuple[float, np.ndarray]]:
    due_s = clip.start_s
    for stamp_s, rgb, _ in read_frames(clip.footage, camera, depth=False, from_s=clip.start_s):
        if stamp_s > clip.end_s:
            return
        if rgb.shape[1::-1] != size:
            raise InputError(
                f"Camera '{camera}' is {rgb.shape[1]}×{rgb.shape[0]} in {clip.footage}, and {size[0]}×{size[1]} in "
                "other episodes. Calibrate from recordings of one size."
            )
        if stamp_s >= due_s:
            due_s, method = stamp_s + MIN_PERIOD_S, cv2.INTER_AREA if max(size) > LONGER_SIDE else cv2.INTER_CUBIC
            rgb = cv2.resize(rgb, working_size(size), interpolation=method)
            warp = lens.to_pinhole(working_size(size)) if lens and lens.distorts else None
            yield stamp_s, warp.sample(rgb, cv2.INTER_LINEAR) if warp else rgb
