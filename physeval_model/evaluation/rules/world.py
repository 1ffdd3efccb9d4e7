"""The rules behind the `World` interface."""

from collections.abc import Mapping, Sequence

import numpy as np

from physeval_model.codecs.motion.decoding import Decision, unhindered
from physeval_model.codecs.motion.rollout import MotionRollout
from physeval_model.codecs.motion.state import Attempt, State
from physeval_model.errors import InputError
from physeval_model.evaluation.rules.stride import take_stride
from physeval_model.evaluation.rules.tabletop import Hand, Tabletop
from physeval_model.evaluation.rules.thresholds import Thresholds
from physeval_model.geometry.poses import difference, invert
from physeval_model.robot.robot import Robot
from physeval_model.robot.servo import Delay
from physeval_model.world import Chunk, Observation, Start, World

ROUNDING = 1e-7
HINDERED_M = 1e-5
WEIGHTS = np.repeat([1, 0.15], 3)
"""Of a tool's position in metres, and of its turn in radians."""


class RulesWorld(World):
    """The `motion` codec's scene, servo and painter, with rules in place of the network. Seeds change nothing."""

    stride = 2

    def __init__(self, robot: Robot, thresholds: Thresholds | None = None) -> None:
        self.robot, self.joint_names, self._thresholds = robot, robot.joint_names, thresholds or Thresholds()
        self._arms = robot.kinematics.arm_joints([gripper.palm for gripper in robot.grippers])

    def _reset(self, starts: Sequence[Start], seeds: Sequence[int]) -> list[Observation]:
        if not starts:
            raise InputError("reset() needs at least one start.")
        self._rollout = MotionRollout(self.robot, starts)
        self._tops = [Tabletop(scene, self._thresholds) for scene in self._rollout.scenes]
        self._delays = [Delay(self.robot, first.joints) for first in self._rollout.first]
        return self._rollout.first

    def _advance(self, targets: Mapping[int, Chunk]) -> dict[int, list[Observation]]:
        return self._rollout.advance_by({i: self._delays[i](chunk) for i, chunk in targets.items()}, self._decide)

    def _decide(self, state: State, tried: Attempt, episodes: np.ndarray) -> Decision:
        decision, grippers = unhindered(state, tried), self.robot.grippers
        openings_m = tried.joints[:, [gripper.joint for gripper in grippers]].tolist()
        Ts_world_part = state.Ts_world_part.copy()
        for row, top in enumerate(self._tops[episode] for episode in episodes):
            take_stride(top, tried.Ts_world_tool_free[row], openings_m[row])
            Ts_world_part[row, top.parts] = top.Ts[top.parts]
            for index, (gripper, hand) in enumerate(zip(grippers, top.hands, strict=True)):
                if np.abs(hand.T_world_tool - tried.Ts_world_tool_free[row, index]).max() > HINDERED_M:
                    arm = self._arms[index]
                    decision.joints[row, arm] = (tried.joints[row] + self._give(index, hand, tried, row))[arm]
                if abs(hand.opening_m - decision.joints[row, gripper.joint]) > HINDERED_M:
                    decision.joints[row, gripper.joint] = hand.opening_m
                if hand.load is not None and top.holders(hand.load)[0] is hand:
                    pile = top.pile(hand.load)
                    decision.carriers[row, pile] = index
                    # The rollout adds the hand's motion to a part's own.
                    undone = tried.Ts_world_tool_now[row, index] @ invert(hand.T_world_tool)
                    Ts_world_part[row, pile] = undone @ Ts_world_part[row, pile]
        decision.unhindered[decision.joints != tried.servo_path[:, -1]] = False
        if (off := np.abs(Ts_world_part - state.Ts_world_part).max(axis=(2, 3)) > ROUNDING).any():
            decision.own_motions[off] = difference(Ts_world_part[off], state.Ts_world_part[off])
        return decision

    def _give(self, index: int, hand: Hand, tried: Attempt, row: int) -> np.ndarray:
        """The change of the attempted joints that takes the tool to where the rules left it."""
        T_world_tool, palm = tried.Ts_world_tool[row, index], self.robot.grippers[index].palm
        J = self.robot.kinematics.jacobian(tried.Ts_world_link[row], palm, T_world_tool[:3, 3]) * WEIGHTS[:, None]
        wanted = difference(hand.T_world_tool[None], T_world_tool[None])[0] * WEIGHTS
        return J.T @ np.linalg.solve(J @ J.T + 1e-4 * np.eye(6), wanted)
