"""The demo's video: the recorded views, over control images that are drawn afterwards so as not to slow the robot."""

from collections.abc import Iterator

import numpy as np
from jaxtyping import UInt8

from physeval_model.controls.sheet import sheet
from physeval_model.recordings.image_messages import read_rgb
from physeval_model.robot.robot import Robot
from physeval_model.world import Observation, Start, View, World
from physeval_ros.demo_bag import Recording

TILE_WIDTH = 480
FRAMES_PER_PICTURE = 2
MARGIN_FRAMES = 14
"""Shown before the first chunk and after the last."""
VERDICT_S = 1.5


class Film:
    def __init__(self, robot: Robot, recording: Recording, start: Start, world: World | None) -> None:
        """`world` replays the episode for its controls. It is None for a world that has none."""
        self._robot, self._recording = robot, recording
        self._moments: list[Observation] = []
        if world:
            replay = world.reset([start], [0]) + world.step([world.filled(recording.targets)])[0]
            self._moments = replay[: len(recording.joints)]

    @property
    def replay_error(self) -> float:
        """The greatest difference between a recorded joint and the replay's."""
        pairs = zip(self._moments, self._recording.joints, strict=False)
        return max((float(np.abs(moment.joints - joints).max()) for moment, joints in pairs), default=0.0)

    def pictures(self, caption: str, verdict: str) -> Iterator[UInt8[np.ndarray, "height width 3"]]:
        """The waits for the policy to load and to exit are left out."""
        commanded, count = self._recording.commanded, len(self._recording.joints)
        first, end = max(commanded.start - MARGIN_FRAMES, 0), min(commanded.stop + MARGIN_FRAMES, count)
        for frame in range(first, end, FRAMES_PER_PICTURE):
            yield self.picture(frame, caption)
        yield from [self.picture(count - 1, verdict)] * round(VERDICT_S / self._robot.period_s / FRAMES_PER_PICTURE)

    def picture(self, frame: int, caption: str) -> UInt8[np.ndarray, "height width 3"]:
        views = {name: View(read_rgb(jpegs[frame]), np.empty((0, 0))) for name, jpegs in self._recording.jpegs.items()}
        height, width = next(iter(views.values())).rgb.shape[:2]
        size = TILE_WIDTH // 3, TILE_WIDTH * height // width // 3
        return sheet(views, self._moments[frame].controls(size=size) if self._moments else {}, TILE_WIDTH, caption)

    def after_grasp(self) -> int | None:
        """The frame at which the move after the first closing of the fingers has ended, whether they hold or not."""
        fingers, chunks = [gripper.joint for gripper in self._robot.grippers], self._recording.chunks
        pairs = zip(chunks, chunks[2:], strict=False)
        return next((arrival for (_, chunk), (arrival, _) in pairs if 0 in chunk[-1, fingers]), None)
