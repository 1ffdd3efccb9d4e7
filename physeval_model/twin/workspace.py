"""The part of the table that an arm reaches and the fixed cameras see."""

import numpy as np
from jaxtyping import Bool, Float

from physeval_model.geometry.poses import invert, transform
from physeval_model.robot.gripper import Gripper
from physeval_model.robot.robot import Robot

REACH_M = 0.24, 0.42
SPREAD_RAD = np.radians(38)
CLEARANCE_M = 0.015


def arm_joints(robot: Robot, gripper: Gripper) -> Bool[np.ndarray, " joint"]:
    """Whether each commanded joint moves this gripper's palm or fingers."""
    (moves,) = robot.kinematics.arm_joints([gripper.palm])
    moves[gripper.joint] = True
    return moves


def arm_base(robot: Robot, gripper: Gripper | None) -> tuple[Float[np.ndarray, " 2"], float]:
    """Where the arm stands on the table, and the direction in which it points at home."""
    links = np.flatnonzero(robot.kinematics.moves[robot.kinematics.moves[:, gripper.palm]][0]) if gripper else [0, -1]
    Ts_world_link = robot.link_poses(robot.home)
    base = Ts_world_link[links[0], :2, 3]
    hand = Ts_world_link[gripper.palm] @ gripper.T_palm_tool if gripper else Ts_world_link[-1]
    outwards = hand[:2, 3] - base
    return base, float(np.arctan2(outwards[1], outwards[0])) if np.linalg.norm(outwards) > 0.02 else 0.0


class Workspace:
    def __init__(self, robot: Robot, gripper: Gripper | None, joints: Float[np.ndarray, " joint"]) -> None:
        self.base, self.heading_rad = arm_base(robot, gripper)
        Ts_world_link = robot.link_poses(joints)
        self._cameras = [(m.camera, m.pose(Ts_world_link)) for m in robot.cameras.values() if m.fixed][:1]
        self._robot_points = np.concatenate(
            [
                np.empty((0, 3)),
                *(
                    transform(T, mesh.vertices[:: 1 + len(mesh.vertices) // 24])
                    for T, meshes in zip(Ts_world_link, robot.meshes, strict=True)
                    for mesh in meshes
                ),
            ]
        )

    def sample(self, rng: np.random.Generator, reach_m: tuple[float, float] = REACH_M) -> Float[np.ndarray, " 2"]:
        angle = self.heading_rad + rng.uniform(-SPREAD_RAD, SPREAD_RAD)
        return self.base + rng.uniform(*reach_m) * np.array([np.cos(angle), np.sin(angle)])

    def sight_rad(self, spot: Float[np.ndarray, " 2"]) -> float:
        """The direction on the table in which the first fixed camera looks at a spot."""
        x, y = spot - (self._cameras[0][1][:2, 3] if self._cameras else self.base)
        return float(np.arctan2(y, x))

    def shows(self, spot: Float[np.ndarray, " 2"], radius_m: float) -> bool:
        """Whether a thing there is clear of the robot, and wholly in view of the first fixed camera."""
        point = np.array([*spot, 0.02])
        offsets = self._robot_points - point
        if (np.linalg.norm(offsets, axis=1) < radius_m + 2 * CLEARANCE_M).any():
            return False
        for camera, T_world_optical in self._cameras:
            around = point + (radius_m + CLEARANCE_M) * np.array([[1, 0, 0], [-1, 0, 0], [0, 1, 0], [0, -1, 0]])
            pixels = camera.project(transform(invert(T_world_optical), around))
            if (pixels < 0).any() or (pixels >= camera.size).any():
                return False
            ray = T_world_optical[:3, 3] - point
            along = offsets @ ray / (ray @ ray)
            aside_m = np.linalg.norm(offsets - along[:, None] * ray, axis=1)
            if ((along > 0) & (aside_m < (1 - along) * (radius_m + CLEARANCE_M))).any():
                return False
        return True
