"""One stride of predicted video: its controls, and its frames. The arm is taken to follow its servo."""

import copy
from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np
from jaxtyping import Float

from physeval_model.codecs.video.frame import Frame, Reference
from physeval_model.codecs.video.pictures import Video, shrunk
from physeval_model.controls.action_maps import action_map
from physeval_model.controls.colours import heatmap
from physeval_model.controls.images import draw_robot
from physeval_model.controls.pose_keys import pose_keys
from physeval_model.robot.servo import follow
from physeval_model.world import Chunk, Controls

Hindrance = Float[np.ndarray, "frame gripper"]
"""Metres by which each opening is wider than its servo's."""


class Stride:
    def __init__(self, reference: Reference, targets: Chunk, frames: int) -> None:
        """`frames` of the steps are predicted, evenly spaced up to the last. Each control is drawn when asked for."""
        self.reference, self.rig, self.robot = reference, reference.rig, reference.rig.robot
        self.servo = follow(self.robot, reference.servo, targets)
        self.predicted = slice(len(targets) // frames - 1, None, len(targets) // frames)
        self.attempted = self.servo[self.predicted]
        self.further_m = 0.0
        """Added to every distance in the contact images, to see what they do."""

    @cached_property
    def controls(self) -> list[list[Controls]]:
        """By camera and frame."""
        cameras, poses = self.rig.drawn_cameras.items(), self._Ts_world_link
        return [[self.reference.controls(name, c, Ts) for Ts in poses] for name, c in cameras]

    def with_contact_further(self, by_m: float) -> "Stride":
        other = copy.copy(self)
        other.further_m = by_m
        return other

    def from_reference(self) -> "Stride":
        """For controls that have a frame more, the reference's."""
        other = copy.copy(self)
        vars(other).pop("controls", None)
        other.attempted = np.vstack([self.reference.servo, self.attempted])
        return other

    def motion(self) -> Video:
        """RGBA."""
        if "controls" in vars(self):
            return self._video([[controls.motion for controls in frames] for frames in self.controls], 255)
        cameras, poses = self.rig.drawn_cameras.items(), self._Ts_world_link
        return self._video([[draw_robot(self.robot, *c, Ts).rgba for Ts in poses] for c in cameras], 255)

    def contact(self, code: Callable[[np.ndarray], np.ndarray] = heatmap, full: float = 255) -> Video:
        """Robot-to-scene's channels, then scene-to-gripper's. `code` turns metres into numbers up to `full`."""
        images = [[np.dstack([code(m + self.further_m) for m in c[1:]]) for c in frames] for frames in self.controls]
        return self._video(images, full)

    def action_maps(self) -> Video:
        """Seen from where each camera is at the reference: a wrist's future camera would never see its hand move."""
        robot, openings = self.robot, self.rig.openings
        now, openness = robot.link_poses(self.reference.joints), self.attempted[:, openings] / robot.upper[openings]
        actions = list(zip(robot.tool_poses(self._Ts_world_link), openness, strict=True))
        cameras = [(camera, robot.cameras[name].pose(now)) for name, camera in self.rig.drawn_cameras.items()]
        return self._video([[action_map(*camera, *action) for action in actions] for camera in cameras], 255)

    def poses(self) -> Float[np.ndarray, "frame gripper channel"]:
        return pose_keys(self.robot, self.reference.servo, self.attempted)

    def hindrance(self, reached: Float[np.ndarray, "step joint"]) -> Hindrance:
        return (reached - self.servo)[self.predicted][:, self.rig.openings]

    def conclude(self, video: Video, hindrance: Hindrance) -> tuple[list[Frame], Reference]:
        """A frame for each step, and the next reference. The steps between predicted frames are cross-faded."""
        before, openings, joints = self.reference, self.rig.openings, self.servo.copy()
        joints[:, openings] += self._at_every_step([before.hindrance, *hindrance])
        joints = np.clip(joints, self.robot.lower, self.robot.upper)
        clips = [self._at_every_step([first, *clip]) for first, clip in zip(before.pictures, video, strict=True)]
        frames = [Frame([clip[i] for clip in clips], joints[i], self.servo[i], before) for i in range(len(joints))]
        return frames, Reference(self.rig, before.origin, frames[-1].pictures, joints[-1], self.servo[-1])

    @property
    def _Ts_world_link(self) -> Float[np.ndarray, "frame link 4 4"]:
        return self.robot.link_poses(self.attempted)

    def _at_every_step(self, values: Sequence[np.ndarray]) -> list[np.ndarray]:
        """From the reference's value and each predicted frame's."""
        places = [divmod(step + 1, self.predicted.step) for step in range(len(self.servo))]
        return [
            values[i] + (values[i + 1] - values[i]) * (past / self.predicted.step) if past else values[i]
            for i, past in places
        ]

    def _video(self, images: list[list[np.ndarray]], full: float) -> Video:
        pairs = zip(images, self.rig.cameras.values(), strict=True)
        return [np.array([shrunk(image, camera.size) for image in frames]) / full for frames, camera in pairs]
