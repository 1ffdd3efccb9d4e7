"""Where the arms stand, roughly, when the URDF's spacing is too wrong for the refinement to mend."""

from collections.abc import Sequence

import numpy as np

from physeval_model.calibration.alignment import Alignment
from physeval_model.calibration.fit import measure_fit
from physeval_model.calibration.rig import Rig, camera_link, find_arms
from physeval_model.calibration.search import FINE_GATES, ROUGH_GATES, SCORED_SHOTS, VOTING_SHOTS
from physeval_model.calibration.shots import Shot
from physeval_model.geometry.poses import difference, invert

SHIFTS_M = 0.08 * np.vstack([np.zeros(3), np.eye(3), -np.eye(3)])
MOST_ABSENT = 0.15
"""The share of an arm that may hang in the air before it is sought elsewhere."""


def place_arms(rig: Rig, shots: Sequence[Shot]) -> Rig:
    """Each arm gives the fixed camera of these shots a pose of its own, and their differences give the spacing."""
    arms, name, shots = find_arms(rig.robot), shots[0].name, shots[:SCORED_SHOTS]
    if len(arms) < 2:
        return rig
    Ts_world_link, link = rig.link_poses(np.array([shot.joints for shot in shots])), camera_link(rig.robot, name)
    fit, Ts = measure_fit(rig, shots, Ts_world_link), [rig.Ts_link_optical[name]] * len(arms)
    for index, arm in enumerate(arms):
        if fit.absent[arm.links].sum() <= MOST_ABSENT * fit.drawn[arm.links].sum():
            continue
        tried = np.tile(Ts[index], (len(SHIFTS_M), 1, 1))
        tried[:, :3, 3] += SHIFTS_M
        tried = Alignment(rig, shots[:VOTING_SHOTS], None, arm.links).aligned(tried, ROUGH_GATES + FINE_GATES, True)
        scores = [measure_fit(rig.with_camera(name, T), shots, Ts_world_link).score(arm.links) for T in tried]
        if max(scores) > max(1.3 * fit.score(arm.links), 0.2 * fit.drawn[arm.links].sum()):
            Ts[index] = tried[np.argmax(scores)]
    Ts_world_camera, step = Ts_world_link[0, link] @ np.array(Ts), np.zeros(rig.size)
    for index, T_world_base in list(enumerate(rig.Ts_world_base))[1:]:
        T_world_moved = Ts_world_camera[0] @ invert(Ts_world_camera[index]) @ T_world_base
        step[rig.arm_columns(index)] = difference(T_world_moved, T_world_base)
    # The camera may be fixed to a base that has now moved.
    rig = rig.moved(step)
    return rig.with_camera(name, invert(rig.link_poses(shots[0].joints)[link]) @ Ts_world_camera[0])
