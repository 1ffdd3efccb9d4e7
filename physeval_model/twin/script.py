"""A hand's path, written as moves in space and turned into joint targets."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from physeval_model.geometry.poses import pose
from physeval_model.robot.gripper import Gripper
from physeval_model.robot.moves import eased, hand_turn, solve_tips, tool_pose
from physeval_model.robot.robot import Robot
from physeval_model.twin.workspace import arm_base, arm_joints
from physeval_model.world import Chunk

KNOTS_PER_MOVE = 4
"""Inverse kinematics is solved only at these; between them the joints move in straight lines."""


class Hand(NamedTuple):
    """How the hand is turned. At zero it points down, and its fingers close along the world's y."""

    yaw_rad: float
    pitch_rad: float
    """From the vertical."""
    lean_rad: float
    """The direction on the table in which the pitch swings the fingertips."""

    def rotation(self) -> Float[np.ndarray, "3 3"]:
        return hand_turn(*self)


class _Move(NamedTuple):
    knots: list[int]
    """Indices of the poses that it passes. With none, the arm holds still or goes to `joints`."""
    seconds: float
    opening_m: float
    joints: np.ndarray | None = None


class Script:
    def __init__(self, robot: Robot, gripper: Gripper, joints: Float[np.ndarray, " joint"], pace: float = 1.0) -> None:
        """Begin at these joint targets. `pace` multiplies every speed."""
        self.robot, self.gripper, self._first, self._pace = robot, gripper, joints, pace
        self.base, _ = arm_base(robot, gripper)
        self.opening_m, self.widest_m = float(joints[gripper.joint]), float(robot.upper[gripper.joint])
        self.position: np.ndarray = tool_pose(self.robot, self.gripper, joints)[:3, 3]
        self._poses: list[np.ndarray] = []
        self._moves: list[_Move] = []

    def azimuth(self, point: np.ndarray) -> float:
        """The direction from the arm's base to a point."""
        return float(np.arctan2(point[1] - self.base[1], point[0] - self.base[0]))

    def swing(self, position: np.ndarray, hand: Hand, seconds: float, opening_m: float | None = None) -> None:
        """Go there by the shortest way for the joints."""
        self._add([position], hand, seconds, opening_m)

    def line(self, position: np.ndarray, hand: Hand, seconds: float, bow: np.ndarray | float = 0.0) -> None:
        """Go there in a straight line, or in an arc whose middle is displaced by `bow`."""
        shares = np.linspace(0, 1, KNOTS_PER_MOVE + 1)[1:, None]
        self._add(self.position + shares * (position - self.position) + 4 * shares * (1 - shares) * bow, hand, seconds)

    def grip(self, opening_m: float) -> None:
        """Open or close, and wait for the fingers."""
        travel_s = abs(opening_m - self.opening_m) / self.robot.max_speed[self.gripper.joint]
        self.opening_m = opening_m
        self._moves.append(_Move([], 0.8 * travel_s + 0.12 / self._pace, opening_m))

    def wait(self, seconds: float) -> None:
        self._moves.append(_Move([], seconds, self.opening_m))

    def go_home(self, seconds: float) -> None:
        joints = np.where(arm_joints(self.robot, self.gripper), self.robot.home, self._first)
        self.position = tool_pose(self.robot, self.gripper, joints)[:3, 3]
        self._moves.append(_Move([], seconds / self._pace, self.opening_m, joints))

    def targets(self) -> Chunk:
        robot, finger = self.robot, self.gripper.joint
        solved, last, rows = self._solve(), self._first, []
        for move in self._moves:
            knots = np.array(
                [last, *(solved[move.knots] if move.knots else [last if move.joints is None else move.joints])]
            )
            knots[:, finger] = move.opening_m
            rows.append(eased(robot, knots, move.seconds, headroom=1.3))
            last = knots[-1]
        return np.concatenate(rows)

    def _add(self, points: np.ndarray | list, hand: Hand, seconds: float, opening_m: float | None = None) -> None:
        self.opening_m = self.opening_m if opening_m is None else opening_m
        knots = list(range(len(self._poses), len(self._poses) + len(points)))
        self._moves.append(_Move(knots, seconds / self._pace, self.opening_m))
        self._poses += list(pose(hand.rotation(), np.asarray(points)))
        self.position = np.array(points[-1])

    def _solve(self) -> Float[np.ndarray, "knot joint"]:
        if not self._poses:
            return np.empty((0, len(self._first)))
        home = np.where(arm_joints(self.robot, self.gripper), self.robot.home, self._first)
        return solve_tips(self.robot, self.gripper, np.array(self._poses), home)
