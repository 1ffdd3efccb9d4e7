"""Where a camera that sees too little of the robot is, from the scene that it shares with cameras already found."""

import warnings
from collections.abc import Sequence
from functools import lru_cache

import cv2
import numpy as np
from jaxtyping import Float
from scipy.spatial.transform import Rotation

from physeval_model.calibration.alignment import alike
from physeval_model.calibration.rig import Rig, camera_link
from physeval_model.calibration.shots import Shot
from physeval_model.geometry.poses import invert, pose, transform

MOST_MOMENTS = 4
LEAST_LANDMARKS = 6
TOLERANCE_M = 0.01
TRIES = 300


def by_landmarks(rig: Rig, own: Sequence[Shot], shots: Sequence[Shot]) -> Float[np.ndarray, "4 4"] | None:
    """`T_link_optical`. Each moment gives one, and the one that most landmarks support is taken."""
    if not (others := [shot for shot in shots if shot.name in rig.Ts_link_optical]):
        return None
    Ts, counts = [], []
    for shot in own[:MOST_MOMENTS]:
        points, looks = _landmarks(shot.resized(320))
        T_world_link = rig.link_poses(shot.joints)[camera_link(rig.robot, shot.name)]
        for other in (other for other in others if other.moment == shot.moment):
            other_points, other_looks = _landmarks(other)
            if min(len(points), len(other_points)) < LEAST_LANDMARKS:
                continue
            nearest = cv2.BFMatcher().knnMatch(looks, other_looks, k=2)
            pairs = np.array([(a.queryIdx, a.trainIdx) for a, b in nearest if a.distance < 0.85 * b.distance])
            if len(pairs) >= LEAST_LANDMARKS:
                T_link_other = invert(T_world_link) @ rig.camera_pose(other.name, rig.link_poses(other.joints))
                T, count = _consensus(points[pairs[:, 0]], transform(T_link_other, other_points[pairs[:, 1]]))
                if count >= LEAST_LANDMARKS:
                    Ts.append(T)
                    counts.append(count)
    if not Ts:
        return None
    return Ts[np.argmax(alike(np.array(Ts), np.zeros(3), 0.05, np.radians(8)) @ counts + np.array(counts) / 2)]


@lru_cache(4 * MOST_MOMENTS)
def _landmarks(shot: Shot) -> tuple[Float[np.ndarray, "landmark 3"], Float[np.ndarray, "landmark 128"]]:
    sift = cv2.SIFT.create(3000, contrastThreshold=0.015)
    spots, looks = sift.detectAndCompute(shot.view.rgb, shot.near.view(np.uint8))
    pixels = np.round([spot.pt for spot in spots]).astype(int).reshape(-1, 2)
    return shot.points[pixels[:, 1], pixels[:, 0]].astype(float), looks


def _consensus(sources: np.ndarray, targets: np.ndarray) -> tuple[Float[np.ndarray, "4 4"], int]:
    """The rigid motion that most pairs follow, by RANSAC, and how many different places support it."""
    rng, best = np.random.default_rng(0), np.zeros(len(sources), bool)
    lengths_m = [np.linalg.norm(points[:, None] - points, axis=-1) for points in (sources, targets)]
    rigid = (abs(lengths_m[0] - lengths_m[1]) < TOLERANCE_M) & (lengths_m[0] > 2 * TOLERANCE_M)
    for a, b in rng.permutation(np.argwhere(rigid))[:TRIES]:
        if len(thirds := np.flatnonzero(rigid[a] & rigid[b])):
            three = [a, b, rng.choice(thirds)]
            gaps_m = np.linalg.norm(transform(_motion(sources[three], targets[three]), sources) - targets, axis=1)
            best = max(best, gaps_m < TOLERANCE_M, key=np.sum)
    if best.sum() < 3:
        return np.eye(4), 0
    return _motion(sources[best], targets[best]), len(np.unique(np.round(sources[best] / TOLERANCE_M), axis=0))


def _motion(sources: np.ndarray, targets: np.ndarray) -> Float[np.ndarray, "4 4"]:
    source, target = sources.mean(axis=0), targets.mean(axis=0)
    with warnings.catch_warnings():
        # Landmarks in a line leave the turn open. Few others will then follow it.
        warnings.simplefilter("ignore", UserWarning)
        rotation = Rotation.align_vectors(targets - target, sources - source)[0].as_matrix()
    return pose(rotation, target - rotation @ source)
