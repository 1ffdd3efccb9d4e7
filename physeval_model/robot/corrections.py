"""Folding a profile's joint origins and offsets into the parsed URDF, so that all that reads it follows them."""

from pathlib import Path

import numpy as np
import urchin
from scipy.spatial.transform import Rotation

from physeval_model.errors import InputError
from physeval_model.geometry.poses import pose
from physeval_model.robot.kinematics import leader
from physeval_model.robot.profile import Profile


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
