"""One stride of the `pixels` codec: its tokens, its true latent, and the frames that a latent stands for.

A patch's latent is how it differs from the reference, so that zeros repeat the reference. A gripper's latent is how
far its opening stays from the servo's. The arm itself is taken to follow its servo.
"""

from collections.abc import Sequence

import numpy as np
import torch
from jaxtyping import Float

from physeval_model.codecs.injection import ROUTES
from physeval_model.codecs.pixels.frame import Frame, Reference
from physeval_model.codecs.pixels.grid import Grid
from physeval_model.controls.colours import closeness
from physeval_model.robot.servo import follow
from physeval_model.tokens import Channels, Tokens
from physeval_model.world import Chunk

CHANGE_UNIT = 0.125
OPENING_UNIT_M = 0.02
KINDS = 3
"""A token is of a fixed camera, of a moving camera or of a gripper. The rotary embedding cannot tell them apart."""


def channels(grid: Grid, stride: int) -> Channels:
    pixels = grid.patch**2
    return Channels(4 * stride * pixels, 4 * pixels + KINDS, 4 * stride * pixels, 2 * stride * pixels)


class Stride:
    def __init__(self, reference: Reference, targets: Chunk) -> None:
        self.reference, self.servo = reference, follow(reference.robot, reference.servo, targets)
        self._openings = [gripper.joint for gripper in reference.robot.grippers]

    def conditions(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Reference, motion and contact, by token."""
        reference, robot, grid = self.reference, self.reference.robot, self.reference.grid
        cameras, motion, contact = robot.select_cameras(None, grid.drawn_size), [], []
        for Ts_world_link in robot.link_poses(self.servo):
            drawn = [reference.controls(name, camera, Ts_world_link) for name, camera in cameras.items()]
            motion.append([grid.shrunk(controls.motion) / 255 for controls in drawn])
            contact.append([grid.shrunk(closeness(np.dstack(controls[1:]))) for controls in drawn])
        now = self._tokens(2 * reference.pictures[None] - 1, reference.joints[None])
        per_camera = (len(now) - len(self._openings)) // len(cameras)
        kinds = np.repeat([int(not mount.fixed) for mount in robot.cameras.values()], per_camera)
        kinds = np.append(kinds, np.full(len(self._openings), KINDS - 1))
        return (
            np.hstack([now, np.eye(KINDS, dtype=np.float32)[kinds]]),
            self._tokens(2 * np.array(motion), self.servo),
            self._tokens(2 * np.array(contact), np.zeros_like(self.servo)),
        )

    def true_latent(
        self, video: Float[np.ndarray, "step camera height width 4"], joints: Float[np.ndarray, "step joint"]
    ) -> Float[np.ndarray, "token latent"]:
        return self._tokens((video - self.reference.pictures) / CHANGE_UNIT, joints - self.servo)

    def decode(self, latent: Float[np.ndarray, "token latent"]) -> tuple[list[Frame], Reference]:
        """The stride's frames, and the next reference."""
        before, robot, steps = self.reference, self.reference.robot, len(self.servo)
        patches, grippers = np.split(latent, [len(latent) - len(self._openings)])
        video = np.clip(before.pictures + CHANGE_UNIT * before.grid.video(patches, steps), 0, 1)
        joints = self.servo.copy()
        joints[:, self._openings] += OPENING_UNIT_M * grippers.reshape(-1, steps, latent.shape[1] // steps).mean(2).T
        joints = np.clip(joints, robot.lower, robot.upper)
        frames = [Frame(*moment, before) for moment in zip(video, joints, self.servo, strict=True)]
        return frames, Reference(robot, before.grid, video[-1], joints[-1], self.servo[-1])

    def _tokens(self, video: np.ndarray, joints: Float[np.ndarray, "step joint"]) -> Float[np.ndarray, "token n"]:
        """A gripper's token is like a patch whose every number, in each frame, is the opening."""
        patches = self.reference.grid.patches(video)
        openings = np.repeat(joints[:, self._openings].T / OPENING_UNIT_M, patches.shape[1] // len(joints), axis=1)
        return np.concatenate([patches, openings], dtype=np.float32)


def encode(strides: Sequence[Stride]) -> Tokens:
    robot, grid = strides[0].reference.robot, strides[0].reference.grid
    reference, motion, contact = map(np.stack, zip(*(stride.conditions() for stride in strides), strict=True))
    controls = {"motion": torch.from_numpy(motion), "contact": torch.from_numpy(contact)}
    positions = torch.from_numpy(grid.positions(len(robot.cameras), len(robot.grippers)))
    return ROUTES["hybrid"].tokens(torch.from_numpy(reference), controls, controls["motion"][:, :0], positions)
