"""One arm's moves. Each is a generator that yields chunks, and ends when the joints have arrived or have stopped."""

from collections.abc import Generator
from typing import TypeAlias, TypeVar

import numpy as np
from jaxtyping import Float
from scipy.spatial.transform import Rotation

from physeval_model.geometry.poses import invert, pose, transform
from physeval_model.robot.gripper import Gripper
from physeval_model.robot.moves import eased, solve_tips, tool_pose
from physeval_model.robot.robot import Robot
from physeval_model.world import Chunk, Observation

Result = TypeVar("Result")
Moves: TypeAlias = Generator[Chunk, Observation, Result]
Point: TypeAlias = Float[np.ndarray, " 3"]
Turn: TypeAlias = Float[np.ndarray, "3 3"]

KNOT_SPACING_M = 0.025
PEAK_OVER_MEAN_SPEED = 1.5
"""Of a move that eases in and out."""
ARRIVED, STILL = 0.004, 0.0003
"""In radians; a gripper's opening counts ten to the metre."""
BLOCKED_FRAMES = 4
UNANSWERED_FRAMES = 45
"""Joints that have not moved at all may only be waiting for the chunk."""
MAX_WAIT_FRAMES = 300


class Arm:
    def __init__(self, robot: Robot, gripper: Gripper, observation: Observation) -> None:
        self.robot, self.gripper = robot, gripper
        self.observation = observation
        """The latest."""
        self._target = np.clip(observation.joints, robot.lower, robot.upper)
        self._own = robot.kinematics.arm_joints([gripper.palm])[0]
        self._units = np.where(np.arange(len(self._own)) == gripper.joint, 10, self._own)
        first_joint = robot.kinematics.moves[:, gripper.palm].argmax()
        self.base: Point = robot.link_poses(self._target)[robot.kinematics.moves[first_joint].argmax(), :3, 3]
        self.widest_m = float(robot.upper[gripper.joint])
        self.camera = next((name for name, m in robot.cameras.items() if m.link in gripper.palm_links), None)

    @property
    def opening_m(self) -> float:
        return float(self.observation.joints[self.gripper.joint])

    @property
    def tip(self) -> Point:
        """Where the fingertips were last sent."""
        return self._tool(self._target)[:3, 3]

    def outwards_rad(self, point: Point) -> float:
        return float(np.arctan2(point[1] - self.base[1], point[0] - self.base[0]))

    def finger_points(self, turn: Turn) -> Float[np.ndarray, "point 3"]:
        """The corners of the fingers, along the world's axes from between their tips, with the hand turned so."""
        T_turned_world = pose(turn, np.zeros(3)) @ invert(self._tool(self._target))
        Ts = T_turned_world @ self.robot.link_poses(self._target)
        links = [link for finger in self.gripper.fingers for link in finger]
        return np.concatenate([transform(Ts[i], mesh.vertices) for i in links for mesh in self.robot.meshes[i]])

    def swing(self, tip: Point, turn: Turn, opening_m: float, seconds: float) -> Moves[None]:
        """Go there by the shortest way for the joints."""
        (joints,) = self._solve(tip[None], turn)
        joints[self.gripper.joint] = opening_m
        yield from self._go(joints[None], seconds)

    def line(self, corners: list[Point], turn: Turn, speed_m_s: float) -> Moves[None]:
        """Take the fingertips through these points in straight lines, turning the hand evenly on the way."""
        path = np.array([self.tip, *corners])
        along_m = np.append(0, np.linalg.norm(np.diff(path, axis=0), axis=1).cumsum())
        shares = np.linspace(0, 1, 2 + int(along_m[-1] / KNOT_SPACING_M))[1:]
        tips = np.column_stack([np.interp(shares * along_m[-1], along_m, axis) for axis in path.T])
        now = self._tool(self._target)[:3, :3]
        turns = Rotation.from_rotvec(shares[:, None] * Rotation.from_matrix(turn @ now.T).as_rotvec()).as_matrix() @ now
        yield from self._go(self._solve(tips, turns), 0.2 + along_m[-1] / speed_m_s)

    def grip(self, opening_m: float) -> Moves[None]:
        joints = self._target.copy()
        joints[self.gripper.joint] = opening_m
        # The fingers have a top speed of their own, and the wait lasts as long as they move.
        yield from self._play(joints[None], self._units)

    def go_home(self, seconds: float) -> Moves[None]:
        yield from self._go(np.where(self._own, self.robot.home, self._target)[None], seconds)

    def _tool(self, joints: np.ndarray) -> np.ndarray:
        return tool_pose(self.robot, self.gripper, joints)

    def _solve(self, tips: np.ndarray, turns: np.ndarray) -> Float[np.ndarray, "knot joint"]:
        return solve_tips(self.robot, self.gripper, pose(turns, tips), self._target)

    def _go(self, knots: Float[np.ndarray, "knot joint"], seconds: float) -> Moves[None]:
        chunk = eased(self.robot, np.vstack([self._target, knots]), seconds, PEAK_OVER_MEAN_SPEED)
        yield from self._play(chunk, self._own)

    def _play(self, chunk: Chunk, weights: np.ndarray) -> Moves[None]:
        def apart(joints: np.ndarray) -> float:
            return float(np.abs((self.observation.joints - joints) * weights).max())

        first, self._target, still = self.observation.joints, chunk[-1], 0
        self.observation = yield chunk
        for _ in range(MAX_WAIT_FRAMES):
            patience = BLOCKED_FRAMES if apart(first) > 5 * ARRIVED else UNANSWERED_FRAMES
            if apart(self._target) < ARRIVED or still >= patience:
                return
            before = self.observation.joints
            self.observation = yield chunk[:0]
            still = still + 1 if apart(before) < STILL else 0
