"""The `pixels` codec's tokens.

A patch's latent is how it differs from the reference, so that zeros repeat the reference. A gripper's latent is how
far its opening stays from the servo's.
"""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from jaxtyping import Float

from physeval_model.codecs.codec import Course, Latent
from physeval_model.codecs.injection import Control, Route
from physeval_model.codecs.pixels.grid import Grid
from physeval_model.codecs.video.codec import Clip, VideoCodec
from physeval_model.codecs.video.course import VideoCourse
from physeval_model.codecs.video.pictures import Rig, alike
from physeval_model.codecs.video.stride import Stride
from physeval_model.controls.colours import closeness
from physeval_model.controls.pose_keys import POSE_CHANNELS
from physeval_model.robot.robot import Robot
from physeval_model.robot.servo_fit import ServoFit
from physeval_model.tokens import Tokens

SUPERSAMPLING = 2
CHANGE_UNIT = 0.125
OPENING_UNIT_M = 0.02
KINDS = 3
"""A token is of a fixed camera, of a moving camera or of a gripper. The rotary embedding cannot tell them apart."""


class PixelsCodec(VideoCodec):
    def __init__(self, stride: int, grid: Grid, route: Route) -> None:
        self.stride, self.grid, self.route, self.frames = stride, grid, route, grid.frames or stride
        pixels = self.frames * grid.patch**2
        widths: dict[Control, int] = {
            "motion": 4 * pixels,
            "contact": (6 if grid.heatmaps else 2) * pixels,
            "action_maps": 3 * pixels,
            "poses": POSE_CHANNELS,
        }
        self.channels = route.channels(4 * pixels, 4 * grid.patch**2 + KINDS + 4 * grid.waves, widths)

    def rig(self, robot: Robot) -> Rig:
        return Rig(robot, robot.select_cameras(None, self.grid.size), SUPERSAMPLING, self.grid.settles)

    def study(self, episodes: Sequence[Path], cache: Path, servos: Sequence[ServoFit] = ()) -> Course:
        return VideoCourse(self, episodes, cache, servos)

    def encode(self, strides: Sequence[Stride]) -> Tokens:
        robot = strides[0].robot
        positions = self.grid.positions(len(robot.cameras), len(robot.grippers))
        # Contact comes first, since drawing it draws the motion images too.
        names = sorted(self.route.controls)
        controls = {name: _batch([self._control(name, stride) for stride in strides]) for name in names}
        reference = _batch([self._reference(stride, positions) for stride in strides])
        known = reference.new_empty(len(strides), 0, self.channels.latent)
        return self.route.tokens(reference, controls, known, torch.from_numpy(positions))

    def latent(self, strides: Sequence[Stride], clips: Sequence[Clip]) -> Latent:
        pairs = zip(strides, clips, strict=True)
        return _batch([self._tokens((video - _present(s)) / CHANGE_UNIT, held) for s, (video, held) in pairs])

    def decode(self, strides: Sequence[Stride], tokens: Tokens, latent: Latent) -> list[Clip]:
        return [self._clip(*pair) for pair in zip(strides, latent.float().cpu().numpy(), strict=True)]

    def _clip(self, stride: Stride, latent: Float[np.ndarray, "token latent"]) -> Clip:
        patches, grippers = np.split(latent, [len(latent) - len(stride.rig.openings)])
        video = np.clip(_present(stride) + CHANGE_UNIT * self.grid.video(patches, self.frames), 0, 1)
        for mount, clip, first in zip(
            stride.robot.cameras.values(), video, stride.reference.origin.pictures, strict=True
        ):
            if self.grid.settles and mount.fixed:
                np.copyto(clip, first, where=alike(clip, first)[..., None])
        by_frame = grippers.reshape(-1, self.frames, latent.shape[1] // self.frames)
        return list(video), OPENING_UNIT_M * by_frame.mean(axis=2).T

    def _reference(self, stride: Stride, positions: np.ndarray) -> Float[np.ndarray, "token reference"]:
        openings = stride.rig.openings
        now = self._tokens(2 * _present(stride) - 1, stride.reference.joints[None, openings])
        moving = [int(not mount.fixed) for mount in stride.robot.cameras.values()]
        kinds = np.append(np.repeat(moving, (len(now) - len(openings)) // len(moving)), [KINDS - 1] * len(openings))
        turns = np.kron(positions[:, 1:] / (positions[:, 1:].max(axis=0) + 1), np.pi * 2 ** np.arange(self.grid.waves))
        return np.hstack([now, np.eye(KINDS)[kinds.astype(int)], np.sin(turns), np.cos(turns)], dtype=np.float32)

    def _control(self, name: Control, stride: Stride) -> np.ndarray:
        openings = stride.attempted[:, stride.rig.openings]
        match name:
            case "motion":
                return self._tokens(2 * np.array(stride.motion()), openings)
            case "contact":
                video = stride.contact() if self.grid.heatmaps else stride.contact(closeness, 1)
                return self._tokens(2 * np.array(video), 0 * openings)
            case "action_maps":
                return self._tokens(4 * np.array(stride.action_maps()) - 2, openings)
            case "poses":
                return stride.poses().reshape(1, -1, POSE_CHANNELS)

    def _tokens(self, video: np.ndarray, openings_m: Float[np.ndarray, "frame gripper"]) -> np.ndarray:
        """A gripper's token is like a patch whose every number, in each frame, is the opening."""
        patches = self.grid.patches(video)
        openings = np.repeat(openings_m.T / OPENING_UNIT_M, patches.shape[1] // len(openings_m), axis=1)
        return np.concatenate([patches, openings], dtype=np.float32)


def _present(stride: Stride) -> Float[np.ndarray, "camera 1 height width 4"]:
    return np.array(stride.reference.pictures)[:, None]


def _batch(arrays: list[np.ndarray]) -> torch.Tensor:
    return torch.from_numpy(np.stack(arrays))
