"""Where a camera is, roughly, from the shape of the robot in its depth."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from physeval_model.calibration.alignment import Alignment, alike, distinct
from physeval_model.calibration.fit import measure_fit
from physeval_model.calibration.rig import Rig, camera_link, carrying_hand, find_arms, is_fixed
from physeval_model.calibration.shots import Shot
from physeval_model.geometry.poses import invert

VOTING_SHOTS, SCORED_SHOTS = 4, 6
TRIED, FINALISTS = 32, 6
ROUGH_GATES, FINE_GATES = (3, 2, 2, 1, 1), (2, 1.5, 1, 1, 0.7, 0.5, 0.5, 0.5)
RIVAL_SHARE = 0.85
"""Another pose that scores this much of the best leaves the matter open."""
LEVEL_RAD = np.radians(20)
HALF_TURN = np.diag([-1.0, -1, 1, 1])


class Found(NamedTuple):
    T_link_optical: Float[np.ndarray, "4 4"]
    score: float
    ambiguous: bool


def search(rig: Rig, shots: Sequence[Shot], hints: Sequence[np.ndarray]) -> Found | None:
    """`shots` are one camera's, the most varied first. None if nothing in them stands clear of tables and walls.

    `hints` are further poses to try. One that is about as good as the best settles a tie.
    """
    name, all_shots = shots[0].name, shots
    if hand := carrying_hand(rig.robot, name):
        # A hand that is wide open and far from the table has least between its fingers.
        shots = sorted(shots, key=lambda shot: -(shot.joints[hand.joint] + 0.01) * min(shot.distance_m, 0.3))
    shots = shots[:SCORED_SHOTS]
    Ts_world_link = rig.link_poses(np.array([shot.joints for shot in shots]))
    if not (alignment := Alignment(rig, shots[:VOTING_SHOTS], hand)).usable:
        return None
    Ts, votes = alignment.voted()
    if hand:
        # Most hands look the same from both sides.
        T_link_tool = invert(Ts_world_link[0, camera_link(rig.robot, name)]) @ Ts_world_link[0, hand.palm]
        T_link_tool = T_link_tool @ hand.T_palm_tool
        Ts, votes = np.concatenate([Ts, T_link_tool @ HALF_TURN @ invert(T_link_tool) @ Ts]), np.tile(votes, 2)
    cluster = alignment.middle, 3 * alignment.step_m, np.radians(20)
    Ts = Ts[np.argsort(-votes * (alike(Ts, *cluster) @ votes) * _levelness(rig, all_shots, Ts) ** 2)]
    Ts = alignment.aligned(np.array([*hints, *Ts[distinct(Ts, *cluster)[:TRIED]]]), ROUGH_GATES)

    def ranked(Ts: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
        Ts = Ts[distinct(Ts, alignment.middle, alignment.step_m, np.radians(4))]
        scores = [_score(rig.with_camera(name, T), shots[:count], Ts_world_link[:count]) for T in Ts]
        order = np.argsort(-(weighted := np.array(scores) * _levelness(rig, all_shots, Ts)))
        return Ts[order], weighted[order]

    Ts, scores = ranked(alignment.aligned(ranked(Ts, 2)[0][:FINALISTS], FINE_GATES, finely=True), SCORED_SHOTS)
    count = np.count_nonzero(scores >= RIVAL_SHARE * scores[0])
    same = alike(np.array([*Ts[:count], *hints]), alignment.middle, max(4 * alignment.step_m, 0.04), np.radians(15))
    hinted = same[:count, count:].any(axis=1)
    return Found(Ts[hinted.argmax()], scores[hinted.argmax()], not (hinted.any() or same[0, :count].all()))


def _score(rig: Rig, shots: Sequence[Shot], Ts_world_link: np.ndarray) -> float:
    """An arm that does not stand where the URDF has it takes nothing from the others."""
    fit, arms = measure_fit(rig, shots, Ts_world_link), find_arms(rig.robot)
    return sum(fit.score(arm.links) for arm in arms) if arms else fit.score(fit.drawn > 0)


def _levelness(rig: Rig, shots: Sequence[Shot], Ts: Float[np.ndarray, "pose 4 4"]) -> Float[np.ndarray, " pose"]:
    """A moving camera mostly sees the table, which tilts at a wrong pose. From 0.2, if it always does, to 1."""
    if is_fixed(rig.robot, shots[0].name):
        return np.ones(len(Ts))
    ups = rig.link_poses(np.array([shot.joints for shot in shots]))[:, camera_link(rig.robot, shots[0].name), 2, :3]
    cosines = [
        (up @ Ts[:, :3, :3] @ s.planes[:, :3].T).max(axis=1, initial=0) for up, s in zip(ups, shots, strict=True)
    ]
    return 0.2 + 0.8 * np.exp((np.array(cosines) - 1) / (1 - np.cos(LEVEL_RAD))).mean(axis=0)
