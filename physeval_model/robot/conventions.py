"""Joints as the wire has them: under other names, in another order, and in the drivers' units."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from jaxtyping import Float, Int

from physeval_model.errors import InputError
from physeval_model.robot.robot import Robot

ANGLES, LENGTHS = {"rad": 1.0, "deg": 180 / np.pi}, {"m": 1.0, "mm": 1000.0}
FAR = 1e30
"""Beyond any limit, and small enough that no change of units makes it infinite."""


@dataclass(frozen=True, eq=False)
class JointMap:
    """Each name's value on the wire is scale × one of the robot's joints + offset."""

    names: tuple[str, ...]
    joints: Int[np.ndarray, " name"]
    scale: Float[np.ndarray, " name"]
    offset: Float[np.ndarray, " name"]

    def positions(self, joints: Float[np.ndarray, " joint"]) -> Float[np.ndarray, " name"]:
        return self.scale * joints[self.joints] + self.offset

    def velocities(self, velocities: Float[np.ndarray, " joint"]) -> Float[np.ndarray, " name"]:
        return self.scale * velocities[self.joints]

    def select(self, names: Sequence[str]) -> "JointMap":
        """The part that a command names, in its order."""
        for index, name in enumerate(names):
            if name not in self.names:
                raise InputError(f"It names joint '{name}', which is not one of {', '.join(self.names)}.")
            if name in names[:index]:
                raise InputError(f"It names joint '{name}' twice.")
        rows = [self.names.index(name) for name in names]
        return JointMap(tuple(names), self.joints[rows], self.scale[rows], self.offset[rows])

    def to_robot(self, positions: Float[np.ndarray, "point name"]) -> tuple[list[int], Float[np.ndarray, "point used"]]:
        """The joints that these names move, and their positions. Two fingers give the mean of their openings."""
        used = list(dict.fromkeys(self.joints.tolist()))
        shares = np.equal.outer(self.joints, used)
        return used, (np.clip(positions, -FAR, FAR) - self.offset) / self.scale @ (shares / shares.sum(axis=0))


def conventions(robot: Robot) -> tuple[Float[np.ndarray, " joint"], Float[np.ndarray, " joint"]]:
    """The scale and the offset of each commanded joint."""
    whole = joint_map(robot)
    return whole.scale, whole.offset


def joint_map(robot: Robot, names: Mapping[str, str] | None = None, key: str = "wire") -> JointMap:
    """From wire names to commanded, finger or mimic joints. By default, the commanded joints under their own names."""
    known = _known_joints(robot)
    names = names or {name: name for name in robot.joint_names}
    for where, given in (("wire.conventions", robot.profile.wire.conventions), (key, names.values())):
        if unknown := [joint for joint in given if joint not in known]:
            raise InputError(
                f"{robot.profile_path}: {where} names joint '{unknown[0]}', which robot '{robot.name}' does not have. "
                f"Its joints: {', '.join(known)}."
            )
    targets = list(names.values())
    if twice := [joint for joint in targets if targets.count(joint) > 1]:
        raise InputError(f"{robot.profile_path}: {key} gives joint '{twice[0]}' two names.")
    joints, scale, offset = zip(*(_converted(robot, joint, *known[joint]) for joint in targets), strict=True)
    return JointMap(tuple(names), np.array(joints), np.array(scale), np.array(offset))


def _known_joints(robot: Robot) -> dict[str, tuple[int, float, float]]:
    """Each with the commanded joint that it follows, its factor and its offset."""
    known, kinematics = {name: (index, 1.0, 0.0) for index, name in enumerate(robot.joint_names)}, robot.kinematics
    for joint, factors, offset in zip(kinematics.urdf_joints, kinematics.coupling, kinematics.offsets, strict=True):
        if factors.any():
            leader = int(np.abs(factors).argmax())
            known.setdefault(joint.name, (leader, factors[leader], offset))
    return known


def _converted(robot: Robot, name: str, leader: int, factor: float, offset: float) -> tuple[int, float, float]:
    if (convention := robot.profile.wire.conventions.get(name)) is None:
        return leader, factor, offset
    slides = name in robot.profile.grippers or robot.urdf.joint_map[name].joint_type == "prismatic"
    units = {unit: (size, 0.0) for unit, size in (LENGTHS if slides else ANGLES).items()}
    low, high = np.sort(factor * np.array([robot.lower[leader], robot.upper[leader]]) + offset)
    if 0 < high - low < np.inf:
        units["fraction"] = 1 / (high - low), low
    if convention.unit and convention.unit not in units:
        raise InputError(
            f"{robot.profile_path}: wire.conventions.{name}.unit is '{convention.unit}'. "
            f"That joint's units: {', '.join(units)}."
        )
    size, zero = units[convention.unit] if convention.unit else (1.0, 0.0)
    scale = convention.sign * convention.scale * size
    return leader, scale * factor, scale * (offset - zero) + convention.offset
