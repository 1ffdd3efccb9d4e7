"""Where a camera is, roughly, from the shape of the robot in its depth."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float

from physeval_model.calibration.alignment import Alignment, distinct
from physeval_model.calibration.fit import measure_fit
from physeval_model.calibration.rig import Rig, camera_link, find_arms, is_fixed
from physeval_model.calibration.shots import Shot
from physeval_model.geometry.poses import difference, invert
from physeval_model.robot.robot import Robot

VOTING_SHOTS, SCORED_SHOTS = 4, 6
TRIED, FINALISTS = 32, 6
RIVAL_SHARE = 0.85
"""Another pose that scores this much of the best leaves the matter open."""
LEVEL_COSINE = np.cos(np.radians(12))


class Found(NamedTuple):
    T_link_optical: Float[np.ndarray, "4 4"]
    score: float
    ambiguous: bool


def own_fingers(robot: Robot, name: str) -> Bool[np.ndarray, " link"]:
    """Of the hand that carries this camera, if one does."""
    fingers = np.zeros(len(robot.link_names), bool)
    for gripper in robot.grippers:
        carrier = robot.kinematics.moves[:, camera_link(robot, name)]
        if carrier.any() and not (carrier & ~robot.kinematics.moves[:, gripper.palm]).any():
            fingers[[link for finger in gripper.fingers for link in finger]] = True
    return fingers


def search(rig: Rig, shots: Sequence[Shot], by_fingers: bool, guess: np.ndarray | None) -> Found | None:
    """`shots` are one camera's, the most varied first. None if nothing in them stands clear of tables and walls."""
    robot, name = rig.robot, shots[0].name
    shots = _clearest(robot, shots) if by_fingers else shots[:SCORED_SHOTS]
    Ts_world_link = rig.link_poses(np.array([shot.joints for shot in shots]))
    alignment = Alignment(rig, shots[:VOTING_SHOTS], own_fingers(robot, name) if by_fingers else None)
    if not alignment.usable:
        return None
    Ts = alignment.aligned(
        np.array([*([] if guess is None else [guess]), *alignment.candidates(TRIED)]), (3, 2, 2, 1, 1)
    )
    guessed = None if guess is None else Ts[0]

    def ranked(Ts: np.ndarray, count: int) -> list[tuple[float, np.ndarray]]:
        Ts = Ts[distinct(Ts, alignment.middle, alignment.step_m, np.radians(4))]
        scores = [_score(rig.with_camera(name, T), shots[:count], Ts_world_link[:count]) for T in Ts]
        return sorted(zip(scores, Ts, strict=True), key=lambda pair: -pair[0])

    finalists = np.array([T for _, T in ranked(Ts, 2)[:FINALISTS]])
    scored = ranked(alignment.aligned(finalists, (2, 1.5, 1, 1, 0.7, 0.5, 0.5, 0.5), finely=True), SCORED_SHOTS)
    best = [(score, T) for score, T in scored if score >= RIVAL_SHARE * scored[0][0]]

    def same(a: np.ndarray, b: np.ndarray) -> bool:
        return len(distinct(np.array([a, b]), alignment.middle, 4 * alignment.step_m, np.radians(15))) == 1

    # A hand looks the same from both sides, and then the profile's pose may decide.
    for score, T in best:
        if guessed is not None and same(T, guessed):
            return Found(T, score, False)
    return Found(best[0][1], best[0][0], not all(same(T, best[0][1]) for _, T in best))


def _clearest(robot: Robot, shots: Sequence[Shot]) -> list[Shot]:
    """Those in which the hand is widest open and furthest from the table, and so has least between its fingers."""
    fingers = own_fingers(robot, shots[0].name)
    joint = next(gripper.joint for gripper in robot.grippers if fingers[gripper.fingers[0][0]])
    return sorted(shots, key=lambda shot: -(shot.joints[joint] + 0.01) * min(shot.distance_m, 0.3))[:SCORED_SHOTS]


def _score(rig: Rig, shots: Sequence[Shot], Ts_world_link: np.ndarray) -> float:
    """An arm that does not stand where the URDF has it takes nothing from the others."""
    fit, arms, name = measure_fit(rig, shots, Ts_world_link), find_arms(rig.robot), shots[0].name
    score = sum(fit.score(arm.links) for arm in arms) if arms else fit.score(fit.drawn > 0)
    if is_fixed(rig.robot, name):
        return score
    # From the wrong side of a hand, the table tilts.
    level = [
        (shot.planes[:, :3] @ rig.camera_pose(name, Ts)[2, :3] > LEVEL_COSINE).any()
        for shot, Ts in zip(shots, Ts_world_link, strict=True)
    ]
    return score * float(0.4 + 0.6 * np.mean(level))


def place_arms(rig: Rig, shots: Sequence[Shot]) -> Rig:
    """Fit the arms one by one in a fixed camera, for a URDF whose spacing is too wrong for the refinement."""
    arms, name, shots = find_arms(rig.robot), shots[0].name, shots[:SCORED_SHOTS]
    if len(arms) < 2 or any(arm.links[camera_link(rig.robot, name)] for arm in arms):
        return rig
    Ts_world_link = rig.link_poses(np.array([shot.joints for shot in shots]))
    fit, T_found = measure_fit(rig, shots, Ts_world_link), rig.Ts_link_optical[name]
    Ts = [T_found] * len(arms)
    for index, arm in enumerate(arms):
        if fit.absent[arm.links].sum() < 0.15 * fit.drawn[arm.links].sum():
            continue
        alignment, shifted = Alignment(rig, shots[:VOTING_SHOTS], None, arm.links), np.tile(T_found, (7, 1, 1))
        shifted[1:, :3, 3] += 0.08 * np.vstack([np.eye(3), -np.eye(3)])
        tried = alignment.aligned(shifted, (4, 3, 3, 2, 2, 1, 1, 0.5, 0.5), finely=True)
        scores = [measure_fit(rig.with_camera(name, T), shots, Ts_world_link).score(arm.links) for T in tried]
        if max(scores) > max(1.3 * fit.score(arm.links), 0.2 * fit.drawn[arm.links].sum()):
            Ts[index] = tried[np.argmax(scores)]
    T_world_link, step = Ts_world_link[0, camera_link(rig.robot, name)], np.zeros(rig.size)
    for index, (T, T_world_base) in enumerate(zip(Ts, rig.Ts_world_base, strict=True)):
        T_world_moved = T_world_link @ Ts[0] @ invert(T_world_link @ T) @ T_world_base
        step[rig.arm_columns(index)] = difference(T_world_moved, T_world_base) * (index > 0)
    return rig.moved(step).with_camera(name, Ts[0])
