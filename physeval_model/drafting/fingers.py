"""Finding the grippers of a URDF: the last joints of each arm, which way they close, and how wide they open."""

from collections import defaultdict
from itertools import combinations, takewhile

import numpy as np
import urchin
from scipy.spatial import KDTree

from physeval_model.drafting.names import names_a_gripper
from physeval_model.geometry.mesh import surface_points
from physeval_model.geometry.poses import invert, transform
from physeval_model.robot.gripper import TIP_LENGTH_M, nearest_axis
from physeval_model.robot.kinematics import Kinematics
from physeval_model.robot.profile import GripperProfile
from physeval_model.robot.urdf import link_meshes

OPENINGS_M = 0.005, 0.3
"""What opens by less or more is no gripper."""
SHORTER_M = 0.015
"""What ends this far behind the fingertips is part of a linkage."""


def find_grippers(urdf: urchin.URDF) -> dict[str, GripperProfile]:
    kinematics = Kinematics(urdf, {})
    lower, upper, _ = kinematics.limits()
    moved = kinematics.arm_joints(list(range(len(kinematics.link_names))))
    by_arm = defaultdict(list)
    for joint in np.flatnonzero(np.isfinite(upper - lower) & (upper > lower)):
        above = moved[moved[:, joint]]
        if (above == above[0]).all():  # no other joint comes after it
            by_arm[tuple(index for index in np.flatnonzero(above[0]) if index != joint)].append(int(joint))
    found = {arm: gripper for arm, joints in by_arm.items() if (gripper := _Hand(urdf, kinematics, joints).gripper())}
    taken, grippers = {joint.name for joint in kinematics.urdf_joints}, {}
    for number, (arm, gripper) in enumerate(found.items(), 1):
        parts = zip(*(kinematics.joint_names[joint].split("_")[:-1] for joint in arm), strict=False)
        prefix = "".join(f"{same[0]}_" for same in takewhile(lambda part: len(set(part)) == 1, parts))
        name = "gripper" if len(found) == 1 else f"{prefix}gripper"
        name = next(n for n in (name, f"{name}_opening", f"{name}_{number}") if n not in taken and n not in grippers)
        grippers[name] = gripper
    return grippers


class _Hand:
    """Joints that end the same arm."""

    def __init__(self, urdf: urchin.URDF, kinematics: Kinematics, joints: list[int]) -> None:
        self._urdf, self._kinematics, self._joints = urdf, kinematics, joints
        driven = np.flatnonzero(kinematics.coupling[:, joints].any(axis=1))
        self._first = kinematics.urdf_joints[driven[0]]
        self._palm = kinematics.link_names.index(self._first.parent)
        moves, drawn = kinematics.moves, np.array([bool(urdf.link_map[n].visuals) for n in kinematics.link_names])
        below, finger_of = moves[driven].any(axis=0) & drawn, moves[driven].argmax(axis=0)
        self._fingers = [np.flatnonzero(below & (finger_of == f)) for f in np.unique(finger_of[below])]
        self._palm_links = np.flatnonzero((moves == moves[:, [self._palm]]).all(axis=0) & drawn)
        self._surfaces: dict[int, np.ndarray] = {}

    def gripper(self) -> GripperProfile | None:
        # An arm with no gripper ends in one joint too.
        if not self._fingers or (len(self._fingers) == 1 and not names_a_gripper(self._first.name)):
            return None
        ends = self._kinematics.limits()[:2, self._joints]
        middle, each = ends.mean(axis=0), np.eye(len(self._joints), dtype=bool)
        tips = self._tips(middle)
        closing = np.argmin([[self._gap_m(tips, np.where(one, end, middle)) for one in each] for end in ends], axis=0)
        shut, wide = np.choose(closing, ends), np.choose(1 - closing, ends)
        if self._first.joint_type == "prismatic" or len(tips) == 1:
            # Along a lone jaw's arc, so that the opening is right where it grasps, and not where it has swung aside.
            ajar = self._placed(tips, shut + (wide - shut) / 100) - self._placed(tips, shut)
            opening_m = 100 * np.sort(np.linalg.norm(ajar, axis=1))[-2:].sum()
        else:
            opening_m = self._gap_m(tips, wide) - self._gap_m(tips, shut)
        if not OPENINGS_M[0] < opening_m < OPENINGS_M[1]:
            return None
        names = [self._kinematics.joint_names[joint] for joint in self._joints]
        factors = {n: float(f"{travel / opening_m:.4g}") for n, travel in zip(names, wide - shut, strict=True)}
        return GripperProfile(joints=factors, closed={n: float(q) for n, q in zip(names, shut, strict=True) if q})

    def _tips(self, positions: np.ndarray) -> list[tuple[int, np.ndarray]]:
        """Of each finger, a link and the middle of its tip in that link."""
        Ts = self._poses(positions)
        clouds = {link: transform(Ts[link], self._surface(link)) for finger in self._fingers for link in finger}
        root = self._palm_points(Ts).mean(axis=0)
        if len(self._fingers) == 1 and self._first.joint_type != "prismatic":
            root = self._first.origin[:3, 3]
        points = np.concatenate(list(clouds.values()))
        out = (points.min(axis=0) + points.max(axis=0)) / 2 - root
        out = nearest_axis(out) if len(self._fingers) > 1 else out / np.linalg.norm(out)
        reach_m = {link: (cloud @ out).max() for link, cloud in clouds.items()}
        return [
            (link, self._surface(link)[clouds[link] @ out > reach_m[link] - TIP_LENGTH_M].mean(axis=0))
            for link in (max(finger, key=reach_m.__getitem__) for finger in self._fingers)
            if reach_m[link] > max(reach_m.values()) - SHORTER_M
        ]

    def _gap_m(self, tips: list[tuple[int, np.ndarray]], positions: np.ndarray) -> float:
        placed = self._placed(tips, positions)
        if len(placed) == 1:
            return float(KDTree(self._palm_points(self._poses(positions))).query(placed[0])[0])
        return max(float(np.linalg.norm(a - b)) for a, b in combinations(placed, 2))

    def _placed(self, tips: list[tuple[int, np.ndarray]], positions: np.ndarray) -> np.ndarray:
        Ts = self._poses(positions)
        return np.array([transform(Ts[link], tip) for link, tip in tips])

    def _palm_points(self, Ts: np.ndarray) -> np.ndarray:
        return np.concatenate([transform(Ts[n], self._surface(n)) for n in self._palm_links] or [np.zeros((1, 3))])

    def _poses(self, positions: np.ndarray) -> np.ndarray:
        """`Ts_palm_link`."""
        joints = np.zeros(len(self._kinematics.joint_names))
        joints[self._joints] = positions
        Ts_world_link = self._kinematics.link_poses(joints)
        return invert(Ts_world_link[self._palm]) @ Ts_world_link

    def _surface(self, link: int) -> np.ndarray:
        if link not in self._surfaces:
            meshes = link_meshes(self._urdf.link_map[self._kinematics.link_names[link]])
            self._surfaces[link] = surface_points(meshes, 2000).astype(float)
        return self._surfaces[link]
