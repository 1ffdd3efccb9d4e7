"""How joints follow their targets when nothing is in the way."""

import copy

import numpy as np
from jaxtyping import Float

from physeval_model.robot.robot import Robot


def follow(
    robot: Robot, joints: Float[np.ndarray, "*n joint"], targets: Float[np.ndarray, "*n step joint"]
) -> Float[np.ndarray, "*n step joint"]:
    """The positions after each step: a first-order lag towards the clamped target, no faster than each joint can go.

    The targets are those that have come through the `Delay`.
    """
    gain, furthest = step_gain(robot), robot.max_speed * robot.period_s
    path = np.clip(targets, robot.lower, robot.upper)
    for step in range(path.shape[-2]):
        joints = joints + np.clip(gain * (path[..., step, :] - joints), -furthest, furthest)
        path[..., step, :] = joints
    return path


def step_gain(robot: Robot) -> float:
    """The share of the way to its target that a joint goes in one step."""
    lag_s = robot.profile.servo_lag_s
    return 1 - np.exp(-robot.period_s / lag_s) if lag_s else 1.0


class Delay:
    """The targets of one episode that are on their way to the servo. It begins with the joints held where they are."""

    def __init__(self, robot: Robot, joints: Float[np.ndarray, "*n joint"]) -> None:
        whole, self._share = divmod(robot.profile.servo_delay_s / robot.period_s, 1)
        self._sent = np.repeat(joints[..., None, :], int(whole) + 1, axis=-2)

    def __call__(self, targets: Float[np.ndarray, "*n step joint"]) -> Float[np.ndarray, "*n step joint"]:
        """Those that arrive while these are sent. One that arrives within a step shares it with the one before."""
        count, sent = targets.shape[-2], np.concatenate([self._sent, targets], axis=-2)
        earlier, later, self._sent = sent[..., :count, :], sent[..., 1 : count + 1, :], sent[..., count:, :]
        return later + self._share * (earlier - later)


def servo_path(
    robot: Robot, joints: Float[np.ndarray, "*n joint"], commands: Float[np.ndarray, "*n step joint"]
) -> Float[np.ndarray, "*n moment joint"]:
    """A whole episode, from its first moment on."""
    return np.concatenate([joints[..., None, :], follow(robot, joints, Delay(robot, joints)(commands))], axis=-2)


def with_servo(robot: Robot, lag_s: float, delay_s: float) -> Robot:
    """A copy that shares all else."""
    other = copy.copy(robot)
    other.profile = robot.profile.model_copy(update={"servo_lag_s": lag_s, "servo_delay_s": delay_s})
    return other
