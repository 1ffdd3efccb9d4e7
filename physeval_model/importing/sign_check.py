"""With a calibrated camera: whether the pictures move as the joints say, or as they would with one reversed."""

from collections.abc import Mapping
from itertools import combinations

import numpy as np
from jaxtyping import Float

from physeval_model.importing.limit_check import FAR_RAD, Contradiction
from physeval_model.importing.overrides import hinged
from physeval_model.importing.picture_misfits import Misfit, from_outside, from_the_wrist
from physeval_model.importing.reading import Reading
from physeval_model.importing.watching import Pair
from physeval_model.robot.robot import Robot

LEAST_PAIRS = 5
BAD, GOOD, GAIN = 0.3, 0.2, 3
"""Misfits run from 0 to 1. Joints are refused if theirs is bad, and others give a good one that many times smaller."""
MOST_MISTAKES = 3
"""For a wrist camera. A fixed one tells so little that several changes could be made to fit anything."""


def check_signs(robot: Robot, reading: Reading, pairs: Mapping[str, list[Pair]]) -> None:
    moments_s = robot.period_s * np.arange(len(reading.joints))
    for camera, seen in pairs.items():
        mounted = robot.cameras[camera]
        measure = from_outside if mounted.fixed else from_the_wrist
        usable = [(pair.stamps_s, misfit) for pair in seen if (misfit := measure(robot, mounted, pair))]
        if len(usable) >= LEAST_PAIRS:
            stamps_s, misfits = zip(*usable, strict=True)
            joints = np.stack([np.interp(stamps_s, moments_s, column) for column in reading.joints.T], axis=-1)
            if mistake := _search(robot, joints, list(misfits), 1 if mounted.fixed else MOST_MISTAKES):
                raise Contradiction(_remedy(robot, reading, camera, *mistake))


def swapped_arms(robot: Robot) -> dict[str, str]:
    """Each joint's counterpart, if the robot has two arms alike."""
    if len(robot.grippers) != 2:
        return {}
    moving = robot.kinematics.arm_joints([gripper.palm for gripper in robot.grippers])
    names, own = np.array(robot.joint_names), moving & ~moving.all(axis=0)
    one, other = ([*names[joints], gripper.name] for joints, gripper in zip(own, robot.grippers, strict=True))
    return dict(zip([*one, *other], [*other, *one], strict=True)) if len(one) == len(other) else {}


def _search(
    robot: Robot, joints: Float[np.ndarray, "pair 2 joint"], misfits: list[Misfit], mistakes: int
) -> tuple[np.ndarray, np.ndarray] | None:
    """The column that each joint really has, and its sign."""

    def scores(guesses: list[tuple[np.ndarray, np.ndarray]]) -> np.ndarray:
        Ts = robot.link_poses(np.stack([joints[..., columns] * signs for columns, signs in guesses], axis=1))
        return np.mean([np.minimum(misfit(poses), 1) for misfit, poses in zip(misfits, Ts, strict=True)], axis=0)

    def is_possible(columns: np.ndarray, signs: np.ndarray) -> bool:
        guess = joints[..., columns] * signs
        return bool(((guess > robot.lower - FAR_RAD) & (guess < robot.upper + FAR_RAD)).all())

    each, turning = np.arange(joints.shape[-1]), np.flatnonzero(hinged(robot))
    best = each, np.ones(len(each))
    if (given := scores([best])[0]) < BAD:
        return None
    arms = swapped_arms(robot)
    swaps = [np.array([robot.joint_names.index(arms.get(name, name)) for name in robot.joint_names])]
    swaps += [np.where(each == a, b, np.where(each == b, a, each)) for a, b in combinations(turning, 2)]
    for _ in range(mistakes):
        columns, signs = best
        guesses = [(columns, np.where(each == joint, -signs, signs)) for joint in turning]
        guesses = [best, *(g for g in guesses + [(columns[swap], signs[swap]) for swap in swaps] if is_possible(*g))]
        found = scores(guesses)
        if found.min() <= min(GOOD, given / GAIN):
            # Of those that fit about as well, the first: a sign is the likelier mistake.
            return guesses[int(np.argmax(found <= found.min() + 0.01))]
        if found.min() > 0.8 * found[0]:
            break
        best = guesses[int(found.argmin())]
    return None


def _remedy(robot: Robot, reading: Reading, camera: str, columns: np.ndarray, signs: np.ndarray) -> str:
    names, options = robot.joint_names, []
    if really := {names[column]: names[joint] for joint, column in enumerate(columns) if column != joint}:
        options.append(f"--joints {','.join(really.get(name, name) for name in reading.order)}")
    if (signs < 0).any():
        given = robot.profile.wire.conventions
        units = (f"{n}=-{getattr(given.get(n), 'unit', None) or 'rad'}" for n in np.array(names)[signs < 0])
        options.append(f"--units {','.join(units)}")
    return (
        f"The picture of {camera} does not move as the joints and its calibration say, and would with "
        f"{' '.join(options)}. Try that; or if the calibration is only a guess, take its T_link_optical out."
    )
