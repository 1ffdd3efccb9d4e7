"""Which corrections to the robot the data has shown. The others stay 0."""

import numpy as np
from jaxtyping import Bool, Float
from scipy.special import stdtrit

from physeval_model.calibration.rig import Rig, find_arms

OFFSET_RAD, OFFSET_M = np.radians(1.5), 0.005
ARM_SIGMAS = 0.03, 0.03, 0.01, np.radians(0.5), np.radians(0.5), np.radians(1.5)
"""Arms are bolted to one table, so they are more often beside their place than above it or tilted."""
CAMERA_SIGMA = 0.3
"""Of one step, in metres and radians. It only keeps a camera that sees nothing from flying off."""
CONFIDENCE = 0.995


def prior_sigmas(rig: Rig) -> Float[np.ndarray, " parameter"]:
    """0 for what is never changed: grippers' openings, and the first arm's place."""
    robot, sigmas = rig.robot, np.full(rig.size, CAMERA_SIGMA)
    sigmas[: len(rig.offsets)] = np.where(sliding_joints(rig), OFFSET_M, OFFSET_RAD)
    sigmas[[gripper.joint for gripper in robot.grippers]] = 0
    for arm in range(len(find_arms(robot))):
        sigmas[rig.arm_columns(arm)] = ARM_SIGMAS if arm else 0
    return sigmas


def sliding_joints(rig: Rig) -> Bool[np.ndarray, " joint"]:
    joints = rig.robot.urdf.joint_map
    return np.array([name not in joints or joints[name].joint_type == "prismatic" for name in rig.robot.joint_names])


def solve(
    rig: Rig, H: np.ndarray, b: np.ndarray, free: Bool[np.ndarray, " parameter"]
) -> tuple[Float[np.ndarray, " parameter"], Float[np.ndarray, "parameter parameter"]]:
    """The step for the data's normal equations and the priors, and its covariance. What is not free goes to 0."""
    values, precisions = np.pad(rig.corrections, (0, rig.size - len(rig.corrections))), prior_sigmas(rig)[free] ** -2
    step, covariance, block = np.where(free, 0, -values), np.zeros_like(H), np.ix_(free, free)
    covariance[block] = np.linalg.inv(H[block] + np.diag(precisions))
    step[free] = covariance[block] @ ((b - H @ step)[free] - precisions * values[free])
    return step, covariance


def shown_by_data(rig: Rig, H: np.ndarray, b: np.ndarray, moments: int) -> Bool[np.ndarray, " parameter"]:
    """Corrections are dropped one at a time, the least certain first, since two may stand in for each other."""
    free, count = prior_sigmas(rig) > 0, len(rig.corrections)
    # Student's t: a few moments say little of how wrong depth can be.
    least_sigmas = stdtrit(max(moments - 1, 2), CONFIDENCE)
    while len(kept := np.flatnonzero(free[:count])):
        step, covariance = solve(rig, H, b, free)
        sigmas = np.abs(rig.corrections + step[:count])[kept] / np.sqrt(np.diag(covariance)[kept])
        if sigmas.min() > least_sigmas:
            break
        free[kept[sigmas.argmin()]] = False
    return free
