"""Correcting the parsed URDF for all that reads it: by a profile's origins and offsets, and where fingers cross."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import urchin
from scipy.spatial.transform import Rotation

from physeval_model.errors import InputError
from physeval_model.geometry.mesh import Mesh
from physeval_model.geometry.poses import invert, pose, transform
from physeval_model.robot.gripper import Gripper
from physeval_model.robot.kinematics import Kinematics, leader
from physeval_model.robot.profile import DEFAULT_PROFILE, Profile

TOUCHING_M = 0.003
VARIANT = f"{DEFAULT_PROFILE}_variant_"
"""What the names of the twin's training robots begin with. Some cross their fingers on purpose, for a sloping grip."""


def rigid(rows: object) -> np.ndarray:
    """The nearest rigid pose to one that was typed with few digits."""
    T = np.array(rows, float)
    return pose(Rotation.from_matrix(T[:3, :3]).as_matrix(), T[:3, 3])


def correct(urdf: urchin.URDF, profile: Profile, source: Path) -> None:
    """Limits stay as they are: a driver holds the reported positions to them."""
    leaders = {j.name: leader(j, urdf, profile.grippers) for j in urdf.joints if j.joint_type != "fixed"}
    commanded = dict.fromkeys(name for name, _, _ in leaders.values())
    for key, known in (("joint_origins", urdf.joint_map), ("joint_offsets", commanded)):
        if unknown := [name for name in getattr(profile, key) if name not in known]:
            raise InputError(f"{source}: {key} names joint '{unknown[0]}', which is not one of {', '.join(known)}.")
    for name, rows in profile.joint_origins.items():
        urdf.joint_map[name].origin = rigid(rows)
    for name, (commander, factor, _) in leaders.items():
        if offset := factor * profile.joint_offsets.get(commander, 0.0):
            joint = urdf.joint_map[name]
            turn, shift = joint.axis * offset, np.zeros(3)
            if joint.joint_type == "prismatic":
                turn, shift = shift, turn
            joint.origin = joint.origin @ pose(Rotation.from_rotvec(turn).as_matrix(), shift)


def uncross(urdf: urchin.URDF, kinematics: Kinematics, meshes: Sequence[Sequence[Mesh]], gripper: Gripper) -> bool:
    """Reverse two sliding fingers that touch when shut and would open through each other. Returns whether it did."""
    rows = np.flatnonzero(kinematics.coupling[:, gripper.joint])
    slide = all(kinematics.urdf_joints[row].joint_type == "prismatic" for row in rows)
    if not slide or len(gripper.fingers) != 2 or urdf.name.startswith(VARIANT):
        return False
    Ts_world_link = kinematics.link_poses(np.zeros(len(kinematics.joint_names)))
    Ts_tool_link = invert(Ts_world_link[gripper.palm] @ gripper.T_palm_tool) @ Ts_world_link
    # Opening takes the first towards −y, and the second towards +y.
    first, second = (
        np.concatenate([transform(Ts_tool_link[link], mesh.vertices)[:, 1] for link in finger for mesh in meshes[link]])
        for finger in gripper.fingers
    )
    if abs(first.min() - second.max()) > TOUCHING_M or first.max() < second.max():
        return False
    for row in rows:
        joint = kinematics.urdf_joints[row]
        joint.origin = joint.origin @ pose(np.eye(3), 2 * kinematics.offsets[row] * joint.axis)
        joint.axis = -joint.axis
    return True
