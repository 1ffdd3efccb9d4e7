"""The ways in which a policy's targets differ from a script's smooth ones."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy.ndimage import gaussian_filter1d

from physeval_model.robot.gripper import Gripper
from physeval_model.robot.robot import Robot
from physeval_model.twin.workspace import arm_joints
from physeval_model.world import Chunk


class Habits(NamedTuple):
    hold_steps: int
    """Each set-point is held this long, and the next is jumped to."""
    pause_every_steps: int
    """It stops to think after so many steps; 0 for never."""
    jitter_rad: float
    fidget_rad: float
    """How far the other arms stray from home."""

    @staticmethod
    def random(rng: Generator) -> "Habits":
        return Habits(
            hold_steps=int(rng.integers(2, 13)) if rng.random() < 0.3 else 1,
            pause_every_steps=int(rng.integers(8, 40)) if rng.random() < 0.25 else 0,
            jitter_rad=rng.uniform(0.002, 0.012) * (rng.random() < 0.35),
            fidget_rad=rng.uniform(0.05, 0.25) * (rng.random() < 0.4),
        )

    def applied(self, robot: Robot, gripper: Gripper, targets: Chunk, rng: Generator) -> Chunk:
        steps = np.arange(len(targets))
        rows = np.minimum((steps // self.hold_steps + 1) * self.hold_steps, len(targets)) - 1
        if self.pause_every_steps:
            pauses = rng.integers(2, 10, len(rows)) * ((steps + 1) % self.pause_every_steps == 0)
            rows = np.repeat(rows, 1 + pauses)
        # An opening's range is far less than an angle's, and so is its noise.
        scale = np.minimum(robot.upper - robot.lower, 1.0)
        own = arm_joints(robot, gripper)
        noise = gaussian_filter1d(rng.standard_normal(targets.shape), rng.uniform(0.3, 2), axis=0)
        targets = (targets + self.jitter_rad * scale * own * noise)[rows]
        if self.fidget_rad:
            stray = robot.home + self.fidget_rad * rng.uniform(-1, 1, len(own)) * np.minimum(4 * scale, 1)
            share = np.minimum(np.linspace(0, rng.uniform(1, 3), len(targets)), 1)[:, None]
            targets = np.where(own, targets, targets + share * (stray - targets))
        return np.clip(targets, robot.lower, robot.upper)
