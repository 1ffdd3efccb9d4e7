"""A robot: its URDF and its profile, joined."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from jaxtyping import Float

from physeval_model.errors import InputError
from physeval_model.geometry.camera import Camera
from physeval_model.geometry.lens import Lens
from physeval_model.geometry.poses import difference
from physeval_model.robot.camera_info import read_lens
from physeval_model.robot.corrections import correct, rigid, uncross
from physeval_model.robot.description import profile_description
from physeval_model.robot.gripper import Gripper, find_gripper
from physeval_model.robot.kinematics import Kinematics
from physeval_model.robot.profile import DEFAULT_PROFILE, profile_path, read_profile
from physeval_model.robot.urdf import meshes_by_link
from physeval_model.world import MAX_IMAGE_SIDE, Controls, Size, View


@dataclass(frozen=True, eq=False)
class MountedCamera:
    camera: Camera
    """The pinhole in which the scene is rebuilt and drawn. It has the real camera's size."""
    link: int
    T_link_optical: Float[np.ndarray, "4 4"]
    fixed: bool
    """Whether no joint moves it."""
    lens: Lens | None = None
    """None if the real camera is that pinhole."""

    def rectified(self, view: View) -> View:
        """A view of the real camera, at any size, as the pinhole sees it."""
        return self.lens.rectified(view) if self.lens else view

    def distorted(self, view: View) -> View:
        """A view that was drawn in the pinhole, at any size, as the real camera gives it."""
        return self.lens.distorted(view) if self.lens else view

    def distorted_controls(self, controls: Controls) -> Controls:
        """So that they lie on the distorted view."""
        if self.lens is None:
            return controls
        height, width = controls.motion.shape[:2]
        return Controls(*map(self.lens.to_raw((width, height)).sample, controls))

    def pose(self, Ts_world_link: Float[np.ndarray, "*n link 4 4"]) -> Float[np.ndarray, "*n 4 4"]:
        """`T_world_optical`."""
        return Ts_world_link[..., self.link, :, :] @ self.T_link_optical


class Robot:
    """Joint arrays follow `joint_names`. The world frame is the URDF's root, with z up."""

    def __init__(
        self, profile: str | Path = DEFAULT_PROFILE, description: str | None = None, draft: bool = False
    ) -> None:
        """Load a bundled profile or a profile file. `description`, URDF or xacro, replaces the profile's.

        With `draft`, cameras that are not calibrated yet are left out of `cameras`.
        """
        self.profile_path = profile_path(profile)
        self.profile = read_profile(self.profile_path)
        self.period_s = 1 / self.profile.rate_hz
        folder = self.profile_path.parent
        described = profile_description(self.profile, self.profile_path, description)
        self.description, self.urdf = described.text, described.parse()
        """The text is plain URDF. Only the parsed one has the profile's joint origins and offsets."""
        self.name: str = self.urdf.name
        self._check_grippers()
        correct(self.urdf, self.profile, self.profile_path)
        self.kinematics = Kinematics(self.urdf, self.profile.grippers)
        self.joint_names, self.link_names = self.kinematics.joint_names, self.kinematics.link_names
        self.lower, self.upper, self.max_speed = self.kinematics.limits()
        self._override_limits()
        self.meshes = meshes_by_link([self.urdf.link_map[name] for name in self.link_names])
        """Each link's visuals, in its own frame."""
        self.lenses = {n: read_lens(folder / c.camera_info) for n, c in self.profile.cameras.items() if c.camera_info}
        """Of each camera that has a camera info, with or without a pose."""
        self.cameras = {name: mount for name in self.profile.cameras if (mount := self._mount(name, draft))}
        self.grippers = tuple(self._gripper(name) for name in self.profile.grippers)
        self.uncrossed = [g.name for g in self.grippers if uncross(self.urdf, self.kinematics, self.meshes, g)]
        """The grippers whose fingers move the other way than the URDF says."""
        if self.uncrossed:
            self.kinematics = Kinematics(self.urdf, self.profile.grippers)
            self.grippers = tuple(self._gripper(name) for name in self.profile.grippers)
        self.link_poses = self.kinematics.link_poses
        rest = np.clip(0.0, self.lower, self.upper)
        rest[self.joint_indices(list(self.profile.home), "The profile's home")] = list(self.profile.home.values())
        self.home = np.clip(rest, self.lower, self.upper)

    def joint_indices(self, names: Sequence[str], source: str) -> list[int]:
        """Where these joints are in a joint array. `source` begins the error for an unknown or repeated name."""
        for index, name in enumerate(names):
            if name not in self.joint_names:
                raise InputError(
                    f"{source} names joint '{name}', which robot '{self.name}' does not have. "
                    f"Its joints: {', '.join(self.joint_names)}."
                )
            if name in names[:index]:
                raise InputError(f"{source} names joint '{name}' twice.")
        return [self.joint_names.index(name) for name in names]

    def joint_array(self, positions: Mapping[str, float], source: str) -> Float[np.ndarray, " joint"]:
        """All joints by name, in order. Finger and mimic joints may be listed too, as drivers list them."""
        followers = {joint.name for joint in self.kinematics.urdf_joints}.difference(self.joint_names)
        self.joint_indices([name for name in positions if name not in followers], source)
        if missing := [name for name in self.joint_names if name not in positions]:
            raise InputError(f"{source} gives no position for {', '.join(missing)}.")
        return np.array([positions[name] for name in self.joint_names], float)

    def select_cameras(self, names: Sequence[str] | None, size: Size | None) -> dict[str, Camera]:
        """The cameras that an observation was asked to draw."""
        if unknown := [name for name in names or () if name not in self.cameras]:
            raise InputError(
                f"Robot '{self.name}' has no camera '{unknown[0]}'. Its cameras: {', '.join(self.cameras)}."
            )
        if size is not None and not 0 < min(size) <= max(size) <= MAX_IMAGE_SIDE:
            raise InputError(f"Cannot draw {size[0]}×{size[1]} pixels: the limits are 1 and {MAX_IMAGE_SIDE} a side.")
        return {name: self.cameras[name].camera.resized(size) for name in (self.cameras if names is None else names)}

    def tool_poses(self, Ts_world_link: Float[np.ndarray, "*n link 4 4"]) -> Float[np.ndarray, "*n gripper 4 4"]:
        Ts_palm_tool = np.reshape([gripper.T_palm_tool for gripper in self.grippers], (-1, 4, 4))
        return Ts_world_link[..., [gripper.palm for gripper in self.grippers], :, :] @ Ts_palm_tool

    def reach(
        self,
        gripper: Gripper,
        T_world_tool: Float[np.ndarray, "*n 4 4"],
        guess: Float[np.ndarray, "*n joint"],
        iterations: int = 20,
    ) -> Float[np.ndarray, "*n joint"]:
        """Inverse kinematics by damped least squares. Out of reach, position comes before orientation."""
        joints = np.array(np.broadcast_to(guess, (*T_world_tool.shape[:-2], len(self.joint_names))))
        weights = np.array([1, 1, 1, 0.15, 0.15, 0.15])
        for _ in range(iterations):
            Ts_world_link = self.link_poses(joints)
            T_now = Ts_world_link[..., gripper.palm, :, :] @ gripper.T_palm_tool
            error = (difference(T_world_tool, T_now) * weights)[..., None]
            J = self.kinematics.jacobian(Ts_world_link, gripper.palm, T_now[..., :3, 3]) * weights[:, None]
            downhill = (J.swapaxes(-1, -2) @ error)[..., 0]
            J = J * ~((joints <= self.lower) & (downhill < 0) | (joints >= self.upper) & (downhill > 0))[..., None, :]
            step = (J.swapaxes(-1, -2) @ np.linalg.solve(J @ J.swapaxes(-1, -2) + 1e-4 * np.eye(6), error))[..., 0]
            longest = np.abs(step).max(axis=-1, keepdims=True)
            # A pose that has arrived stays put, so that no answer depends on the rest of the batch.
            joints = np.clip(joints + step * (longest > 1e-5) / np.maximum(1, longest / 0.5), self.lower, self.upper)
            if longest.max(initial=0) <= 1e-5:
                break
        return joints

    def _check_grippers(self) -> None:
        movable = [joint.name for joint in self.urdf.joints if joint.joint_type != "fixed"]
        for name, gripper in self.profile.grippers.items():
            if name in movable and name not in gripper.joints:
                raise InputError(f"{self.profile_path}: gripper '{name}' has the name of another joint.")
            if stray := [joint for joint in gripper.closed if joint not in gripper.joints]:
                raise InputError(
                    f"{self.profile_path}: grippers.{name}.closed names '{stray[0]}', which is not one of its joints: "
                    f"{', '.join(gripper.joints)}."
                )
            for joint, factor in gripper.joints.items():
                if joint not in movable or factor == 0:
                    raise InputError(
                        f"{self.profile_path}: grippers.{name}.joints gives '{joint}: {factor}', but needs a factor "
                        f"other than 0 for a movable joint of robot '{self.name}': {', '.join(movable)}."
                    )

    def _override_limits(self) -> None:
        limits = self.profile.limits
        for joint, name in zip(self.joint_indices(list(limits), f"{self.profile_path}: limits"), limits, strict=True):
            for key, value in limits[name].model_dump(exclude_none=True).items():
                getattr(self, key)[joint] = value
            if self.lower[joint] >= self.upper[joint]:
                raise InputError(
                    f"{self.profile_path}: limits.{name} leaves lower at {self.lower[joint]:g}, "
                    f"which is not below upper, {self.upper[joint]:g}."
                )

    def _gripper(self, name: str) -> Gripper:
        joint = self.joint_names.index(name)
        if not 0 < self.upper[joint] < np.inf:
            raise InputError(
                f"{self.profile_path}: the limits of its finger joints do not let gripper '{name}' open to a finite "
                "width. Check the signs of its factors, and `closed`."
            )
        self.max_speed[joint] = min(self.max_speed[joint], self.profile.grippers[name].max_speed_m_s)
        return find_gripper(name, self.kinematics, self.meshes, self.upper[joint])

    def _mount(self, name: str, draft: bool) -> MountedCamera | None:
        entry = self.profile.cameras[name]
        if entry.link is not None and entry.link not in self.link_names:
            raise InputError(
                f"{self.profile_path}: cameras.{name}.link is '{entry.link}', which robot '{self.name}' does not have. "
                f"Its links: {', '.join(self.link_names)}."
            )
        if entry.missing:
            if draft:
                return None
            raise InputError(
                f"{self.profile_path}: cameras.{name} has no {' and no '.join(entry.missing)}. Fill that in, or run "
                f"`physeval calibrate --profile {self.profile_path.name} --out NEW.yaml START…` and use that one."
            )
        link, lens = self.link_names.index(entry.link) if entry.link else 0, self.lenses[name]
        fixed = not self.kinematics.moves[:, link].any()
        return MountedCamera(lens.pinhole, link, rigid(entry.T_link_optical), fixed, lens if lens.distorts else None)
