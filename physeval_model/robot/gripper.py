"""A gripper's links and tool frame, found from the URDF's geometry."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from jaxtyping import Float

from physeval_model.errors import InputError
from physeval_model.geometry.mesh import Mesh
from physeval_model.geometry.poses import invert, pose, transform
from physeval_model.robot.kinematics import Kinematics

TIP_LENGTH_M = 0.005


@dataclass(frozen=True, eq=False)
class Gripper:
    name: str
    joint: int
    """The index of its opening among the commanded joints."""
    palm: int
    """The link that carries the fingers."""
    palm_links: tuple[int, ...]
    """That link and all that is fixed to it."""
    fingers: tuple[tuple[int, ...], ...]
    """The links of each finger, from the tool's −y side to its +y side."""
    T_palm_tool: Float[np.ndarray, "4 4"]
    """The origin is between the fingertips, z points out of the hand, and the fingers close along y."""


def find_gripper(name: str, kinematics: Kinematics, meshes: Sequence[Sequence[Mesh]], max_opening_m: float) -> Gripper:
    joint = kinematics.joint_names.index(name)
    driven = np.flatnonzero(kinematics.coupling[:, joint])
    palm = kinematics.link_names.index(kinematics.urdf_joints[driven[0]].parent)
    # A finger is all that hangs below a driven joint with no other driven joint above it.
    finger_of = kinematics.moves[driven].argmax(axis=0)
    drawn = kinematics.moves[driven].any(axis=0) & np.array([len(m) > 0 for m in meshes])
    fingers = [tuple(np.flatnonzero(drawn & (finger_of == f)).tolist()) for f in np.unique(finger_of[drawn])]
    if not fingers:
        raise InputError(f"Gripper '{name}' has no finger to draw: no link below its joints has a visual.")

    joints = np.zeros((2, len(kinematics.joint_names)))
    # Only a little open: a hinged finger sets out along y, and then curves away.
    joints[1, joint] = max_opening_m / 8
    Ts_world_link = kinematics.link_poses(joints)
    shut, wide = (
        [
            np.concatenate([transform(Ts[link], m.vertices) for link in finger for m in meshes[link]])
            for finger in fingers
        ]
        for Ts in invert(Ts_world_link[:, palm, None]) @ Ts_world_link
    )
    travels = [w.mean(axis=0) - s.mean(axis=0) for s, w in zip(shut, wide, strict=True)]
    y = nearest_axis(
        max((b - a for a, b in combinations(travels, 2)), key=lambda apart: apart @ apart, default=travels[0])
    )
    y *= np.sign(y[np.abs(y).argmax()])
    points = np.concatenate(shut)
    middle = (points.min(axis=0) + points.max(axis=0)) / 2
    z = nearest_axis(middle - y * (middle @ y))
    z = (z - y * (z @ y)) / np.linalg.norm(np.cross(z, y))
    rotation = np.column_stack([np.cross(y, z), y, z])
    local = points @ rotation
    tip = local[local[:, 2] > local[:, 2].max() - TIP_LENGTH_M]
    origin = np.append((tip.min(axis=0) + tip.max(axis=0))[:2] / 2, tip[:, 2].max())

    rigid = (kinematics.moves == kinematics.moves[:, [palm]]).all(axis=0)
    # A linkage hangs each finger on two hinges. All that goes one way is one finger.
    along = np.array(travels) @ y
    sides = along < (along.min() + along.max()) / 2, along >= (along.min() + along.max()) / 2
    joined = tuple(tuple(link for i in np.flatnonzero(side) for link in fingers[i]) for side in sides if side.any())
    return Gripper(name, joint, palm, tuple(np.flatnonzero(rigid).tolist()), joined, pose(rotation, rotation @ origin))


def nearest_axis(direction: np.ndarray) -> np.ndarray:
    """The unit vector, moved onto an axis of the link when within 20°: meshes are rarely quite symmetric."""
    unit = direction.astype(float) / (np.linalg.norm(direction) + 1e-12)
    return np.round(unit) if np.abs(unit).max() > np.cos(np.radians(20)) else unit
