"""A hand's path, written as moves in space and turned into joint targets."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from physeval_model.geometry.poses import pose
from physeval_model.robot.gripper import Gripper
from physeval_model.robot.moves import eased, hand_turn, solve_tips, tool_pose
from physeval_model.robot.robot import Robot
from physeval_model.twin.layout import about_z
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
    roll_rad: float = 0.0
    """Last, about the hand's own axis."""

    def rotation(self) -> Float[np.ndarray, "3 3"]:
        return hand_turn(self.yaw_rad, self.pitch_rad, self.lean_rad) @ about_z(self.roll_rad)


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
        self.hand = Hand(0, 0, 0)
        self._moves: list[_Move] = []
        self._meetings: list[int] = []

    def azimuth(self, point: np.ndarray) -> float:
        """The direction from the arm's base to a point."""
        return float(np.arctan2(point[1] - self.base[1], point[0] - self.base[0]))

    def swing(self, position: np.ndarray, hand: Hand, seconds: float, opening_m: float | None = None) -> None:
        """Go there by the shortest way for the joints."""
        self._add([position], [hand], seconds, opening_m)

    def line(self, position: np.ndarray, hand: Hand, seconds: float, bow: np.ndarray | float = 0.0) -> None:
        """Go there in a straight line, or in an arc whose middle is displaced by `bow`."""
        shares = np.linspace(0, 1, KNOTS_PER_MOVE + 1)[1:, None]
        self._add(
            self.position + shares * (position - self.position) + 4 * shares * (1 - shares) * bow, [hand], seconds
        )

    def turn(self, position: np.ndarray, hand: Hand, seconds: float) -> None:
        """Go there in a straight line, and turn the hand evenly on the way."""
        hands = [Hand(*angles) for angles in np.linspace(self.hand, hand, KNOTS_PER_MOVE + 1)[1:]]
        self._add(np.linspace(self.position, position, KNOTS_PER_MOVE + 1)[1:], hands, seconds)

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

    @staticmethod
    def meet(*scripts: "Script") -> None:
        """None of them goes on until all have come this far."""
        for script in scripts:
            script._meetings.append(len(script._moves))

    def targets(self, *others: "Script") -> Chunk:
        """With the scripts of other arms, if there are any."""
        rows = [self._first[None]]
        for legs in zip(*(script._legs() for script in (self, *others)), strict=True):
            both = np.tile(rows[-1][-1], (max(map(len, legs)), 1))
            for script, leg in zip((self, *others), legs, strict=True):
                if len(leg):
                    own = arm_joints(self.robot, script.gripper)
                    both[:, own] = np.pad(leg, ((0, len(both) - len(leg)), (0, 0)), mode="edge")[:, own]
            rows += [both] if len(both) else []
        return np.concatenate(rows)[1:]

    def _legs(self) -> list[Chunk]:
        """The targets from each meeting to the next."""
        robot, finger = self.robot, self.gripper.joint
        solved, last, rows = self._solve(), self._first, []
        for move in self._moves:
            knots = np.array(
                [last, *(solved[move.knots] if move.knots else [last if move.joints is None else move.joints])]
            )
            knots[:, finger] = move.opening_m
            rows.append(eased(robot, knots, move.seconds, headroom=1.3))
            last = knots[-1]
        ends = np.cumsum([0, *map(len, rows)])[self._meetings]
        return np.split(np.concatenate(rows), ends)

    def _add(
        self, points: np.ndarray | list, hands: list[Hand], seconds: float, opening_m: float | None = None
    ) -> None:
        self.opening_m = self.opening_m if opening_m is None else opening_m
        knots = list(range(len(self._poses), len(self._poses) + len(points)))
        self._moves.append(_Move(knots, seconds / self._pace, self.opening_m))
        self._poses += list(pose(np.array([hand.rotation() for hand in hands]), np.asarray(points)))
        self.position, self.hand = np.array(points[-1]), hands[-1]

    def _solve(self) -> Float[np.ndarray, "knot joint"]:
        if not self._poses:
            return np.empty((0, len(self._first)))
        home = np.where(arm_joints(self.robot, self.gripper), self.robot.home, self._first)
        return solve_tips(self.robot, self.gripper, np.array(self._poses), home)
