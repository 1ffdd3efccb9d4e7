"""All that calibration may change: where the cameras are, the joints' zeros, and where further arms stand."""

from dataclasses import dataclass, replace
from functools import cache
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float

from physeval_model.geometry.poses import displace, invert
from physeval_model.robot.gripper import Gripper
from physeval_model.robot.robot import Robot

LEAST_ARM_JOINTS = 3


class Arm(NamedTuple):
    mount: str
    """The highest URDF joint that carries it and no other arm."""
    links: Bool[np.ndarray, " link"]
    T_world_parent: Float[np.ndarray, "4 4"]
    T_world_base: Float[np.ndarray, "4 4"]
    """The mount's origin."""


@cache
def find_arms(robot: Robot) -> list[Arm]:
    """The chains that stand on the fixed part of the robot. The first stays where the URDF has it."""
    moves, names = robot.kinematics.moves, robot.link_names
    above = {joint.child: joint for joint in robot.urdf.joints}

    def chain(link: str) -> list[str]:
        return [link, *chain(above[link].parent)] if link in above else []

    roots = [
        joint.child
        for joint, moved in zip(robot.kinematics.urdf_joints, moves, strict=True)
        if not moves[:, names.index(joint.parent)].any() and moves[:, moved].any(axis=1).sum() >= LEAST_ARM_JOINTS
    ]
    # The profile's offsets are folded into the URDF, and are no part of an origin.
    Ts = robot.link_poses(-np.array([robot.profile.joint_offsets.get(name, 0.0) for name in robot.joint_names]))
    arms = []
    for root in roots:
        base = [link for link in chain(root) if not any(link in chain(other) for other in roots if other != root)][-1]
        links = np.array([base in chain(link) for link in names])
        arms.append(Arm(above[base].name, links, Ts[names.index(above[base].parent)], Ts[names.index(base)]))
    return arms


def camera_link(robot: Robot, name: str) -> int:
    link = robot.profile.cameras[name].link
    return robot.link_names.index(link) if link else 0


def is_fixed(robot: Robot, name: str) -> bool:
    return not robot.kinematics.moves[:, camera_link(robot, name)].any()


def carrying_hand(robot: Robot, name: str) -> Gripper | None:
    """The gripper at whose wrist this camera is, if any."""
    moves = robot.kinematics.moves
    carriers = moves[:, camera_link(robot, name)]
    hands = [gripper for gripper in robot.grippers if moves[carriers, gripper.palm].all()]
    return hands[0] if len(hands) == 1 and carriers.sum() >= max(moves[:, hands[0].palm].sum() - 2, 1) else None


@dataclass(frozen=True, eq=False)
class Rig:
    """Its parameters are the offsets, then six for each arm, then six for each camera: a shift, then a turn."""

    robot: Robot
    Ts_link_optical: dict[str, Float[np.ndarray, "4 4"]]
    corrections: Float[np.ndarray, " correction"]
    """The parameters that are not the cameras', as changes to the profile."""

    @staticmethod
    def of(robot: Robot) -> "Rig":
        return Rig(robot, {}, np.zeros(len(robot.joint_names) + 6 * len(find_arms(robot))))

    @property
    def size(self) -> int:
        return len(self.corrections) + 6 * len(self.Ts_link_optical)

    @property
    def offsets(self) -> Float[np.ndarray, " joint"]:
        return self.corrections[: len(self.robot.joint_names)]

    @property
    def Ts_world_base(self) -> list[Float[np.ndarray, "4 4"]]:
        arms = find_arms(self.robot)
        return [displace(arm.T_world_base, self.corrections[self.arm_columns(i)]) for i, arm in enumerate(arms)]

    def arm_columns(self, arm: int) -> slice:
        return slice(len(self.offsets) + 6 * arm, len(self.offsets) + 6 * arm + 6)

    def camera_columns(self, name: str) -> slice:
        first = len(self.corrections) + 6 * list(self.Ts_link_optical).index(name)
        return slice(first, first + 6)

    def with_camera(self, name: str, T_link_optical: np.ndarray) -> "Rig":
        return replace(self, Ts_link_optical=self.Ts_link_optical | {name: T_link_optical})

    def moved(self, step: Float[np.ndarray, " parameter"]) -> "Rig":
        Ts = {name: displace(T, step[self.camera_columns(name)]) for name, T in self.Ts_link_optical.items()}
        return Rig(self.robot, Ts, self.corrections + step[: len(self.corrections)])

    def profile_values(self) -> tuple[dict[str, float], dict[str, np.ndarray]]:
        """The profile's `joint_offsets` and `joint_origins`, with the corrections added."""
        offsets = dict(self.robot.profile.joint_offsets)
        origins = {name: np.array(rows) for name, rows in self.robot.profile.joint_origins.items()}
        for name, offset in zip(self.robot.joint_names, self.offsets.tolist(), strict=True):
            if offset:
                offsets[name] = offsets.get(name, 0.0) + offset
        for index, (arm, T_world_base) in enumerate(zip(find_arms(self.robot), self.Ts_world_base, strict=True)):
            if self.corrections[self.arm_columns(index)].any():
                origins[arm.mount] = invert(arm.T_world_parent) @ T_world_base
        return offsets, origins

    def link_poses(self, joints: Float[np.ndarray, "*n joint"]) -> Float[np.ndarray, "*n link 4 4"]:
        Ts = self.robot.link_poses(joints + self.offsets)
        for arm, T_world_base in zip(find_arms(self.robot), self.Ts_world_base, strict=True):
            Ts[..., arm.links, :, :] = T_world_base @ invert(arm.T_world_base) @ Ts[..., arm.links, :, :]
        return Ts

    def camera_pose(self, name: str, Ts_world_link: Float[np.ndarray, "link 4 4"]) -> Float[np.ndarray, "4 4"]:
        return Ts_world_link[camera_link(self.robot, name)] @ self.Ts_link_optical[name]

    def link_twists(self, Ts_world_link: Float[np.ndarray, "n link 4 4"]) -> Float[np.ndarray, "n link 6 parameter"]:
        """How each parameter moves each link: the velocity at the world's origin, then the angular velocity."""
        twists = np.zeros((*Ts_world_link.shape[:2], 6, self.size))
        for link in range(twists.shape[1]):
            jacobian = self.robot.kinematics.jacobian(Ts_world_link, link, np.zeros((len(twists), 3)))
            twists[:, link, :, : len(self.offsets)] = jacobian
        for index, (arm, T) in enumerate(zip(find_arms(self.robot), self.Ts_world_base, strict=True)):
            twists[:, arm.links, :, self.arm_columns(index)] = from_point(T[:3, 3])
        return twists

    def camera_twists(
        self, name: str, Ts_world_link: Float[np.ndarray, "link 4 4"], link_twists: np.ndarray
    ) -> Float[np.ndarray, "6 parameter"]:
        link = camera_link(self.robot, name)
        twists, axes = link_twists[link].copy(), np.kron(np.eye(2), Ts_world_link[link, :3, :3])
        twists[:, self.camera_columns(name)] = from_point(self.camera_pose(name, Ts_world_link)[:3, 3]) @ axes
        return twists


def from_point(point: Float[np.ndarray, " 3"]) -> Float[np.ndarray, "6 6"]:
    """Takes a twist at this point to the same twist at the origin. `from_point(-point)` goes the other way."""
    (x, y, z), matrix = point, np.eye(6)
    matrix[:3, 3:] = (0, -z, y), (z, 0, -x), (-y, x, 0)
    return matrix
