"""The robot's own errors, which all cameras share: an offset for each joint, and a shift for each of several arms."""

import numpy as np
from jaxtyping import Float, Int

from physeval_model.calibration.colour.film import Film
from physeval_model.calibration.colour.guess import HELD, Guess
from physeval_model.geometry.drawing import Layer
from physeval_model.robot.robot import Robot

JOINT_SPREAD_RAD = 0.01
SHIFT_SPREAD_M = (0.004, 0.006, 0.002)
"""Arms mostly stand side by side on one surface."""
SPEED_SPAN_S = 0.04


class Mechanism:
    def __init__(self, robot: Robot, held: bool) -> None:
        self.robot, self.layer, self._mounts = robot, Layer(robot.meshes), _mounts(robot)
        turning = [joint.name for joint in robot.kinematics.urdf_joints if joint.joint_type != "prismatic"]
        free = [name in turning and name not in robot.profile.grippers for name in robot.joint_names]
        spread = np.concatenate([np.where(free, JOINT_SPREAD_RAD, HELD), *(SHIFT_SPREAD_M for _ in self._mounts)])
        self.spread = np.full(len(spread), HELD) if held else spread
        self._carried = np.reshape(list(self._mounts.values()), (-1, len(robot.link_names))).T.astype(float)

    def link_poses(self, joints: Float[np.ndarray, "n joint"], errors: np.ndarray) -> Float[np.ndarray, "n link 4 4"]:
        offsets, shifts_m = np.split(errors, [joints.shape[-1]])
        Ts_world_link = self.robot.link_poses(joints + offsets)
        Ts_world_link[..., :3, 3] += self._carried @ shifts_m.reshape(-1, 3)
        return Ts_world_link

    def twists(self, Ts_world_link: Float[np.ndarray, "n link 4 4"], link: int) -> Float[np.ndarray, "n 6 error"]:
        """How each error moves a link: the velocity of its point at the world's origin, then its angular velocity."""
        by_joint = self.robot.kinematics.jacobian(Ts_world_link, link, np.zeros((len(Ts_world_link), 3)))
        by_shift = np.kron(self._carried[link], np.eye(6, 3))
        return np.concatenate([by_joint, np.broadcast_to(by_shift, (len(by_joint), *by_shift.shape))], axis=-1)

    def corrections(self, errors: np.ndarray) -> tuple[dict[str, float], dict[str, np.ndarray]]:
        """The profile's `joint_offsets` and `joint_origins`, with these errors added."""
        robot, count = self.robot, len(self.robot.joint_names)
        offsets = dict(robot.profile.joint_offsets)
        origins = {name: np.array(rows) for name, rows in robot.profile.joint_origins.items()}
        for index in np.flatnonzero(self.spread[:count] > HELD):
            offsets[robot.joint_names[index]] = offsets.get(robot.joint_names[index], 0.0) + float(errors[index])
        if (self.spread[count:] > HELD).any():
            for name, shift_m in zip(self._mounts, errors[count:].reshape(-1, 3), strict=True):
                joint = robot.urdf.joint_map[name]
                origins[name] = joint.origin.copy()
                origins[name][:3, 3] += (
                    shift_m @ robot.link_poses(robot.home)[robot.link_names.index(joint.parent), :3, :3]
                )
        return offsets, origins


class Shots:
    """Some frames of a film, as a guess has them."""

    def __init__(self, mechanism: Mechanism, errors: np.ndarray, film: Film, guess: Guess, frames: np.ndarray) -> None:
        self._mechanism, self._link, self._guess = mechanism, film.link, guess
        earlier, now, later = (film.joints_at(frames, guess.delay_s + s * SPEED_SPAN_S) for s in (0.5, 0, -0.5))
        self._speeds = (later - earlier) / SPEED_SPAN_S
        self.Ts_world_link = mechanism.link_poses(now, errors)
        self.Ts_world_camera = self.Ts_world_link[:, film.link] @ guess.T_link_optical

    def in_camera(self, shots: Int[np.ndarray, " n"], points_world: Float[np.ndarray, "n 3"]) -> np.ndarray:
        Ts = self.Ts_world_camera[shots]
        return np.einsum("nji,nj->ni", Ts[:, :3, :3], points_world - Ts[:, :3, 3])

    def project(
        self, shots: Int[np.ndarray, " n"], links: Int[np.ndarray, " n"], points_world: Float[np.ndarray, "n 3"]
    ) -> tuple[Float[np.ndarray, "n 2"], Float[np.ndarray, "n 2 3"], Float[np.ndarray, "n 2 unknown+error"]]:
        """Pixels of points on links, with their derivatives by the point, and by all that is unknown."""
        points_camera = self.in_camera(shots, points_world)
        pixels, by_point_camera, by_optics = self._guess.project(points_camera)
        by_point = by_point_camera @ self.Ts_world_camera[shots, :3, :3].swapaxes(1, 2)
        used, which = np.unique(links, return_inverse=True)
        twists = np.stack([self._mechanism.twists(self.Ts_world_link, link) for link in (self._link, *used)])
        by_twist = np.concatenate([by_point, np.cross(points_world[:, None], by_point)], axis=-1)
        by_error = by_twist @ (twists[1:] - twists[0])[which, shots]
        by_delay = -by_error[..., : self._speeds.shape[1]] @ self._speeds[shots, :, None]
        by_turn = np.cross(by_point_camera, points_camera[:, None])
        return pixels, by_point, np.concatenate([-by_point_camera, by_turn, by_optics, by_delay, by_error], axis=-1)


def _mounts(robot: Robot) -> dict[str, np.ndarray]:
    """For each of several arms, the first fixed joint that carries it alone, with the links that it carries."""
    above = {joint.child: joint for joint in robot.urdf.joints}
    chains: dict[str, list] = {}
    for link in robot.link_names:
        chains[link] = [*chains[above[link].parent], above[link]] if link in above else []
    hands = [chains[robot.link_names[gripper.palm]] for gripper in robot.grippers]
    mounts = {}
    for hand in hands if len(hands) > 1 else []:
        own = [joint for joint in hand if sum(joint in other for other in hands) == 1]
        if own and own[0].joint_type == "fixed":
            mounts[own[0].name] = np.array([own[0] in chains[link] for link in robot.link_names])
    return mounts
