"""One arm's moves, each planned from where the last one ends."""

from typing import NamedTuple, TypeAlias

import numpy as np
from jaxtyping import Bool, Float
from scipy.spatial.transform import Rotation

from physeval_model.geometry.poses import invert, pose, transform
from physeval_model.robot.gripper import Gripper
from physeval_model.robot.moves import eased, solve_tips, tool_pose
from physeval_model.robot.robot import Robot
from physeval_model.world import Chunk

Point: TypeAlias = Float[np.ndarray, " 3"]
Turn: TypeAlias = Float[np.ndarray, "3 3"]

UP = np.array([0.0, 0.0, 1.0])
KNOT_SPACING_M, KNOT_SPACING_RAD = 0.025, 0.5
PEAK_OVER_MEAN_SPEED = 1.5
"""Of a move that eases in and out."""
OPENING_RAD_M = 10
"""What a gripper's opening counts for beside an angle."""


class Move(NamedTuple):
    first: Float[np.ndarray, " joint"]
    """The target before the first row."""
    rows: Chunk
    own: Bool[np.ndarray, " joint"]
    """The joints that it commands."""
    weights: Float[np.ndarray, " joint"]
    """How much each joint counts when asking whether the move has ended."""


class Arm:
    def __init__(self, robot: Robot, gripper: Gripper, joints: Float[np.ndarray, " joint"]) -> None:
        self.robot, self.gripper = robot, gripper
        self._aim_at(np.clip(joints, robot.lower, robot.upper))
        self._carrying = robot.kinematics.arm_joints([gripper.palm])[0]
        self._fingers = np.arange(len(joints)) == gripper.joint
        first_joint = robot.kinematics.moves[:, gripper.palm].argmax()
        self.base: Point = robot.link_poses(self._target)[robot.kinematics.moves[first_joint].argmax(), :3, 3]
        self.widest_m = float(robot.upper[gripper.joint])
        self.camera = next((name for name, m in robot.cameras.items() if m.link in gripper.palm_links), None)

    @property
    def tip(self) -> Point:
        """Where the fingertips were last sent."""
        return self._T_world_tool[:3, 3]

    @property
    def turn(self) -> Turn:
        """How the hand was last told to be turned."""
        return self._T_world_tool[:3, :3]

    def outwards_rad(self, point: Point) -> float:
        return float(np.arctan2(point[1] - self.base[1], point[0] - self.base[0]))

    def finger_points(self, turn: Turn) -> Float[np.ndarray, "point 3"]:
        """The corners of the fingers, along the world's axes from between their tips, with the hand turned so."""
        T_turned_world = pose(turn, np.zeros(3)) @ invert(self._T_world_tool)
        Ts = T_turned_world @ self.robot.link_poses(self._target)
        links = [link for finger in self.gripper.fingers for link in finger]
        return np.concatenate([transform(Ts[i], mesh.vertices) for i in links for mesh in self.robot.meshes[i]])

    def swing(self, tip: Point, turn: Turn, opening_m: float, seconds: float) -> Move:
        """Go there by the shortest way for the joints."""
        return self._through(np.where(self._fingers, opening_m, self._solve(tip[None], turn)), seconds)

    def line(self, corners: list[Point], turn: Turn, speed_m_s: float, least_s: float = 0.0) -> Move:
        """Take the fingertips through these points in straight lines, turning the hand evenly on the way."""
        path = np.array([self.tip, *corners])
        along_m = np.append(0, np.linalg.norm(np.diff(path, axis=0), axis=1).cumsum())
        twist = Rotation.from_matrix(turn @ self.turn.T).as_rotvec()
        knots = max(along_m[-1] / KNOT_SPACING_M, float(np.linalg.norm(twist)) / KNOT_SPACING_RAD)
        shares = np.linspace(0, 1, 2 + int(knots))[1:]
        tips = np.column_stack([np.interp(shares * along_m[-1], along_m, axis) for axis in path.T])
        turns = Rotation.from_rotvec(shares[:, None] * twist).as_matrix() @ self.turn
        return self._through(self._solve(tips, turns), max(0.2 + along_m[-1] / speed_m_s, least_s))

    def retrace(self, move: Move) -> Move:
        """Go back the way that this move came, and leave the fingers as they are."""
        rows = np.vstack([move.first, move.rows[:-1]])[::-1]
        return self._move(np.where(self._fingers, self._target, rows), self._carrying)

    def grip(self, opening_m: float, from_m: float) -> Move:
        """It lasts as long as the fingers need if nothing stops them."""
        seconds = abs(opening_m - from_m) / self.robot.max_speed[self.gripper.joint]
        rows = self._held(np.where(self._fingers, opening_m, self._target), seconds)
        return self._move(rows, self._carrying + OPENING_RAD_M * self._fingers)

    def wait(self, seconds: float) -> Move:
        return self._move(self._held(self._target, seconds), self._carrying)

    def go_home(self, seconds: float) -> Move:
        return self._through(np.where(self._carrying, self.robot.home, self._target)[None], seconds)

    def _held(self, joints: np.ndarray, seconds: float) -> Chunk:
        return np.tile(joints, (max(1, round(seconds / self.robot.period_s)), 1))

    def _solve(self, tips: np.ndarray, turns: np.ndarray) -> Float[np.ndarray, "knot joint"]:
        return solve_tips(self.robot, self.gripper, pose(turns, tips), self._target)

    def _through(self, knots: Float[np.ndarray, "knot joint"], seconds: float) -> Move:
        rows = eased(self.robot, np.vstack([self._target, knots]), seconds, PEAK_OVER_MEAN_SPEED)
        return self._move(rows, self._carrying)

    def _move(self, rows: Chunk, weights: np.ndarray) -> Move:
        move = Move(self._target, rows, self._carrying | self._fingers, weights)
        self._aim_at(rows[-1])
        return move

    def _aim_at(self, joints: np.ndarray) -> None:
        self._target, self._T_world_tool = joints, tool_pose(self.robot, self.gripper, joints)
