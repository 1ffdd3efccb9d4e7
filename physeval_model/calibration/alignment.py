"""Many poses of one camera at once, each laid onto the robot in several shots by nearest points."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Float
from scipy.spatial import KDTree

from physeval_model.calibration.rig import Rig, camera_link, is_fixed
from physeval_model.calibration.shots import Shot
from physeval_model.calibration.surface import Surface, outer_surface
from physeval_model.calibration.voting import vote
from physeval_model.geometry.poses import displace, invert
from physeval_model.geometry.threads import in_parallel
from physeval_model.robot.gripper import Gripper

MODEL_POINTS = 1500
ANCHORS, POINTS = 400, 500
"""In all shots together."""
LEAST_POINTS = 12
FINGERS_WITHIN_M = 0.35
WIDTH = 320


class _Pairing(NamedTuple):
    """A shot's points in its camera, and the robot's in the camera's link."""

    model: Surface
    fine_model: Surface
    tree: KDTree
    scene: Surface
    """Those most likely to be the robot come first."""


class Alignment:
    def __init__(self, rig: Rig, shots: Sequence[Shot], hand: Gripper | None, links: np.ndarray | None = None) -> None:
        """With a `hand`, only its fingers are sought, and close to the camera. `links` is all that may be matched."""
        robot, name, shots = rig.robot, shots[0].name, [shot.resized(WIDTH) for shot in shots]
        surface = outer_surface(robot)
        surface = surface if links is None else surface.only(links[surface.links])
        sought = surface if hand is None else surface.only(np.isin(surface.links, sum(hand.fingers, ())))
        self.step_m = 0.003
        while (count := len(sought.representatives(self.step_m))) > MODEL_POINTS:
            self.step_m *= max(1.1, (count / MODEL_POINTS) ** 0.5)
        sought = sought.thinned(self.step_m)
        self._reach_m, fine = max(12 * self.step_m, 0.12), surface.thinned(self.step_m / 2)
        furthest_m = np.max([shot.view.depth_m for shot in shots], axis=0) if is_fixed(robot, name) else 0
        self._pairings, rng = list[_Pairing](), np.random.default_rng(0)
        for shot, Ts_world_link in zip(shots, rig.link_poses(np.array([shot.joints for shot in shots])), strict=True):
            depth_m = shot.view.depth_m
            usable = shot.standing & shot.normals.any(axis=-1) & (hand is None or depth_m < FINGERS_WITHIN_M)
            if usable.sum() < LEAST_POINTS:
                continue
            # What has moved is most likely the robot, and so is what is near.
            odds = np.where(depth_m < 0.95 * furthest_m, 10, 1) / (depth_m + 0.01) ** (2 if hand is None else 6)
            scene = Surface(shot.points[usable], shot.normals[usable], np.zeros(usable.sum(), int))
            scene, odds = scene.only(order := rng.permutation(usable.sum())), odds[usable][order]
            kept = scene.representatives(0.7 * self.step_m)
            scene = scene.only(kept[np.argsort(rng.exponential(size=len(kept)) / odds[kept])])
            Ts = invert(Ts_world_link[camera_link(robot, name)]) @ Ts_world_link
            fine_model = fine.posed(Ts)
            tree = KDTree(fine_model.points, balanced_tree=False)
            self._pairings.append(_Pairing(sought.posed(Ts), fine_model, tree, scene))
        self.usable = bool(self._pairings)
        likely = [pairing.scene.points[:50] for pairing in self._pairings]
        self.middle = np.median(np.concatenate(likely), axis=0) if likely else np.zeros(3)
        """Of the robot, in the optical frame."""

    def voted(self) -> tuple[Float[np.ndarray, "pose 4 4"], Float[np.ndarray, " pose"]]:
        """`Ts_link_optical`, one for each anchor, and their votes."""

        def of_shot(pairing: _Pairing) -> tuple[np.ndarray, np.ndarray]:
            anchors = np.arange(min(ANCHORS // len(self._pairings), len(pairing.scene.points)))
            return vote(pairing.model, pairing.scene, anchors, self.step_m, self._reach_m)

        Ts, votes = zip(*in_parallel(of_shot, self._pairings), strict=True)
        return np.concatenate(Ts), np.concatenate(votes)

    def aligned(self, Ts: np.ndarray, gates: Sequence[float], finely: bool = False) -> Float[np.ndarray, "pose 4 4"]:
        """A step for each gate: the distance, in `step_m`, within which points are paired."""
        count = POINTS * (3 if finely else 1) // len(self._pairings)
        for gate_m in self.step_m * np.array(gates):
            H, b = np.zeros((len(Ts), 6, 6)), np.zeros((len(Ts), 6, 1))
            for _, model, tree, scene in self._pairings:
                arms, normals = (array[:count] @ Ts[:, :3, :3].swapaxes(1, 2) for array in scene[:2])
                points = arms + Ts[:, None, :3, 3]
                gaps_m, nearest = tree.query(points, eps=0.3, distance_upper_bound=gate_m + self.step_m / 2)
                nearest = np.minimum(nearest, len(model.points) - 1)
                own_normals, lines = model.normals[nearest], model.points[nearest] - points
                errors_m = (own_normals * lines).sum(axis=-1)
                weights = np.isfinite(gaps_m) * np.clip((normals * own_normals).sum(axis=-1), 0, 1) ** 2
                weights /= 1 + (2 * errors_m / gate_m) ** 2
                # A little of the whole distance keeps flat faces from sliding off their edges.
                for directions, errors, share in (
                    (own_normals, errors_m, 1),
                    *((np.broadcast_to(axis, arms.shape), lines @ axis, 0.03) for axis in np.eye(3)),
                ):
                    J = np.concatenate([directions, np.cross(arms, directions)], axis=-1)
                    weighted = (J * (share * weights)[..., None]).swapaxes(1, 2)
                    H, b = H + weighted @ J, b + weighted @ errors[..., None]
            Ts = displace(Ts, np.linalg.solve(H + 1e-6 * np.eye(6), b)[..., 0])
        return Ts


def distinct(Ts: Float[np.ndarray, "pose 4 4"], point: np.ndarray, apart_m: float, apart_rad: float) -> list[int]:
    """The poses that turn otherwise, or put the point elsewhere, than all that were kept before them."""
    same, kept = alike(Ts, point, apart_m, apart_rad), list[int]()
    for index in range(len(Ts)):
        if not same[index, kept].any():
            kept.append(index)
    return kept


def alike(Ts: np.ndarray, point: np.ndarray, apart_m: float, apart_rad: float) -> np.ndarray:
    places, rotations = Ts[:, :3] @ np.append(point, 1), Ts[:, :3, :3].reshape(-1, 9)
    near = np.linalg.norm(places[:, None] - places, axis=-1) < apart_m
    return near & (rotations @ rotations.T > 1 + 2 * np.cos(apart_rad))
