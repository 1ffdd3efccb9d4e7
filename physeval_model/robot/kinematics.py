"""Forward kinematics and Jacobians over the joints that are commanded."""

from collections.abc import Mapping

import numpy as np
import pytorch_kinematics as pk
import torch
import urchin
from jaxtyping import Bool, Float

from physeval_model.errors import InputError
from physeval_model.robot.profile import GripperProfile
from physeval_model.robot.urdf import skeleton


class Kinematics:
    """A commanded joint is a URDF joint, or a gripper's opening. Finger and mimic joints follow them."""

    def __init__(self, urdf: urchin.URDF, grippers: Mapping[str, GripperProfile]) -> None:
        for joint in urdf.joints:
            if joint.joint_type in ("floating", "planar"):
                raise InputError(f"Joint '{joint.name}' is {joint.joint_type}; the robot must have a fixed base.")
        if all(joint.joint_type == "fixed" for joint in urdf.joints):
            raise InputError(f"Robot '{urdf.name}' has no movable joint.")
        self._chain = pk.build_chain_from_urdf(skeleton(urdf)).to(dtype=torch.float64)
        self.link_names: tuple[str, ...] = tuple(self._chain.idx_to_frame[i] for i in range(len(urdf.links)))
        self.urdf_joints: tuple[urchin.Joint, ...] = tuple(
            urdf.joint_map[name] for name in self._chain.get_joint_parameter_names()
        )
        """The URDF's movable joints, parents before children."""
        leaders = {joint.name: leader(joint, urdf, grippers) for joint in self.urdf_joints}
        self.joint_names = tuple(dict.fromkeys(leaders[j.name][0] for j in urdf.joints if j.name in leaders))
        self.coupling = np.zeros((len(self.urdf_joints), len(self.joint_names)))
        """URDF joints = coupling × commanded joints + offsets."""
        self.offsets = np.array([offset for _, _, offset in leaders.values()])
        for row, (name, factor, _) in enumerate(leaders.values()):
            self.coupling[row, self.joint_names.index(name)] = factor

        parents = {joint.child: joint.parent for joint in urdf.joints}
        self._children = [self.link_names.index(joint.child) for joint in self.urdf_joints]
        self.moves = np.zeros((len(self.urdf_joints), len(self.link_names)), bool)
        """Whether each URDF joint moves each link."""
        for index, link in enumerate(self.link_names):
            if link in parents:
                self.moves[:, index] = self.moves[:, self.link_names.index(parents[link])]
                self.moves[:, index] |= np.equal(self._children, index)
        self._axes = np.array([joint.axis for joint in self.urdf_joints])
        self._slides = np.array([[joint.joint_type == "prismatic"] for joint in self.urdf_joints])

    def urdf_positions(self, joints: Float[np.ndarray, "*n joint"]) -> Float[np.ndarray, "*n urdf_joint"]:
        return joints @ self.coupling.T + self.offsets

    def link_poses(self, joints: Float[np.ndarray, "*n joint"]) -> Float[np.ndarray, "*n link 4 4"]:
        """`Ts_world_link`, where the world is the URDF's root."""
        positions = torch.from_numpy(self.urdf_positions(joints).reshape(-1, len(self.urdf_joints)))
        with torch.inference_mode():
            Ts = self._chain.forward_kinematics_tensor(positions).numpy()
        return np.ascontiguousarray(Ts.swapaxes(0, 1)).reshape(*joints.shape[:-1], -1, 4, 4)

    def jacobian(
        self, Ts_world_link: Float[np.ndarray, "*n link 4 4"], link: int, point_world: Float[np.ndarray, "*n 3"]
    ) -> Float[np.ndarray, "*n 6 joint"]:
        """Velocity of a point on a link, then the link's angular velocity, per unit of each commanded joint."""
        Ts = Ts_world_link[..., self._children, :, :]
        axes = (Ts[..., :3, :3] @ self._axes[..., None])[..., 0] * self.moves[:, link, None]
        linear = np.where(self._slides, axes, np.cross(axes, point_world[..., None, :] - Ts[..., :3, 3]))
        return np.concatenate([linear, axes * ~self._slides], axis=-1).swapaxes(-1, -2) @ self.coupling

    def arm_joints(self, links: list[int]) -> Bool[np.ndarray, "link joint"]:
        """The commanded joints that move each of these links."""
        return self.moves[:, links].T @ (self.coupling != 0)

    def limits(self) -> Float[np.ndarray, "3 joint"]:
        """Lowest position, highest position and top speed of each commanded joint."""
        limits = np.repeat([[-np.inf], [np.inf], [np.inf]], len(self.joint_names), axis=1)
        for joint, factors, offset in zip(self.urdf_joints, self.coupling, self.offsets, strict=True):
            index = np.abs(factors).argmax()
            if joint.limit is None or factors[index] == 0 or joint.mimic is not None:
                continue
            if joint.joint_type != "continuous":
                ends = (np.array([joint.limit.lower or 0.0, joint.limit.upper or 0.0]) - offset) / factors[index]
                limits[:2, index] = max(limits[0, index], ends.min()), min(limits[1, index], ends.max())
            if joint.limit.velocity > 0:  # exporters write 0 for "not known"
                limits[2, index] = min(limits[2, index], joint.limit.velocity / abs(factors[index]))
        return limits


def leader(joint: urchin.Joint, urdf: urchin.URDF, grippers: Mapping[str, GripperProfile]) -> tuple[str, float, float]:
    """The commanded joint that a URDF joint follows, with factor and offset."""
    factor, offset = 1.0, 0.0
    for _ in urdf.joints:
        for name, gripper in grippers.items():
            if joint.name in gripper.joints:
                return name, factor * gripper.joints[joint.name], offset + factor * gripper.closed.get(joint.name, 0)
        if joint.mimic is None:
            return joint.name, factor, offset
        factor, offset = factor * joint.mimic.multiplier, offset + factor * joint.mimic.offset
        joint = urdf.joint_map[joint.mimic.joint]
    raise InputError(f"Joint '{joint.name}' mimics itself, through other joints.")
