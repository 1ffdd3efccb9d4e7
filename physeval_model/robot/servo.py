"""How joints follow their targets when nothing is in the way."""

import numpy as np
from jaxtyping import Float

from physeval_model.robot.robot import Robot


def follow(
    robot: Robot, joints: Float[np.ndarray, "*n joint"], targets: Float[np.ndarray, "*n step joint"]
) -> Float[np.ndarray, "*n step joint"]:
    """The positions after each step: a first-order lag towards the clamped target, no faster than each joint can go."""
    lag_s = robot.profile.servo_lag_s
    gain = 1 - np.exp(-robot.period_s / lag_s) if lag_s else 1.0
    furthest = robot.max_speed * robot.period_s
    path = np.clip(targets, robot.lower, robot.upper)
    for step in range(path.shape[-2]):
        joints = joints + np.clip(gain * (path[..., step, :] - joints), -furthest, furthest)
        path[..., step, :] = joints
    return path
