"""The servo's lag and delay, from what was commanded and what was reached."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import product
from typing import Annotated, TypeAlias

import numpy as np
from jaxtyping import Float
from pydantic import BaseModel, ConfigDict, Field
from scipy.optimize import minimize

from physeval_model.robot.robot import Robot
from physeval_model.robot.servo import servo_path, with_servo

Run: TypeAlias = tuple[Float[np.ndarray, "step joint"], Float[np.ndarray, "moment joint"]]
"""An episode's commands, and the joints that were reached."""
Seconds = Annotated[float, Field(ge=0, le=1)]

MOST_RUNS, MOST_STEPS = 48, 600
LEAST_TRAVEL = 0.02
"""In radians or metres. A joint that moves less in an episode shows only its noise."""
FIRST_LAGS_S, FIRST_DELAYS_S = (0.02, 0.06, 0.15, 0.4), (0.0, 0.05, 0.12, 0.3)

_with_servo = lru_cache(16)(with_servo)


class ServoFit(BaseModel):
    model_config = ConfigDict(frozen=True)
    lag_s: Seconds
    delay_s: Seconds
    error: float
    """The mean distance from the moving joints to the servo's path, in radians or metres."""
    command_error: float
    """The same, to the commands themselves."""
    robot: str
    joint_names: tuple[str, ...]
    replaces: tuple[float, float]
    """The profile's lag and delay. A user who sets others since means those."""

    def applies_to(self, robot: Robot) -> bool:
        return (self.robot, self.joint_names, self.replaces) == (robot.name, robot.joint_names, _servo_of(robot))

    def __str__(self) -> str:
        return (
            f"servo_lag_s {self.lag_s:g} and servo_delay_s {self.delay_s:g} predict the moving joints to "
            f"{self.error:.2g} rad; the commands alone, to {self.command_error:.2g}"
        )


def fitted(robot: Robot, fits: Iterable[ServoFit]) -> Robot:
    """The robot with the first of these servos that was fitted to it, or as it is."""
    return next((_with_servo(robot, fit.lag_s, fit.delay_s) for fit in fits if fit.applies_to(robot)), robot)


def fit_servo(robot: Robot, runs: Sequence[Run]) -> ServoFit | None:
    """None if no arm moves. Grippers are left out, since every grasp stalls them."""
    runs = [run for run in runs[:: -(-len(runs) // MOST_RUNS) or 1] if len(run[0])]
    if not runs:
        return None
    commands, joints, used = _stacked(robot, runs)
    if not used.any():
        return None

    def errors(servo: Sequence[float]) -> np.ndarray:
        return servo_path(with_servo(robot, *servo), joints[:, 0], commands)[:, 1:] - joints[:, 1:]

    def cost(servo: Sequence[float]) -> float:
        """Absolute errors, so that a collision counts for little, and less each joint's sag."""
        own = errors(servo)
        sag = np.sum(own * used, axis=1, keepdims=True) / np.maximum(used.sum(axis=1, keepdims=True), 1)
        return float(np.abs(own - sag)[used].mean())

    first = np.array(min(product(FIRST_LAGS_S, FIRST_DELAYS_S), key=cost))
    options = {"initial_simplex": first + 0.03 * np.eye(3, 2), "xatol": 3e-4, "fatol": np.inf, "maxfev": 150}
    # Mirrored at 0 rather than bounded, where a simplex would go flat.
    found = minimize(lambda x: cost(np.minimum(np.abs(x), 1)), first, method="Nelder-Mead", options=options).x
    lag_s, delay_s = np.minimum(np.abs(found), 1).round(3).tolist()
    return ServoFit(
        lag_s=lag_s,
        delay_s=delay_s,
        error=np.abs(errors((lag_s, delay_s)))[used].mean(),
        command_error=np.abs(commands - joints[:, 1:])[used].mean(),
        robot=robot.name,
        joint_names=robot.joint_names,
        replaces=_servo_of(robot),
    )


def _servo_of(robot: Robot) -> tuple[float, float]:
    return robot.profile.servo_lag_s, robot.profile.servo_delay_s


def _stacked(robot: Robot, runs: Sequence[Run]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Commands and joints, padded to one length, and which of the steps and joints count."""
    steps = min(MOST_STEPS, max(len(commands) for commands, _ in runs))
    commands, joints = (
        np.zeros((len(runs), steps, len(robot.lower))),
        np.zeros((len(runs), steps + 1, len(robot.lower))),
    )
    used = np.zeros(commands.shape, bool)
    arm = ~np.isin(robot.joint_names, list(robot.profile.grippers))
    for row, (sent, reached) in enumerate(runs):
        # A long recording may begin with minutes of waiting.
        stirred = (np.abs(reached - reached[0])[:, arm] > LEAST_TRAVEL).any(axis=1)
        first = max(0, int(stirred.argmax()) - round(1 / robot.period_s))
        sent, reached = sent[first : first + steps], reached[first : first + steps + 1]
        commands[row, : len(sent)], joints[row, : len(reached)] = sent, reached
        used[row, : len(sent)] = arm & (np.ptp(reached, axis=0) > LEAST_TRAVEL)
    return commands, joints, used
