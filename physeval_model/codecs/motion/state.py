"""The reference that the `motion` codec carries from stride to stride, and what the robot attempts from it."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int

from physeval_model.codecs.motion.patches import hand_shapes
from physeval_model.robot.robot import Robot
from physeval_model.robot.servo import follow

LONG_AT_REST = 6
"""Strides."""


class State(NamedTuple):
    """A motion is a shift of the origin and a rotation vector, along world axes, over the last stride."""

    joints: Float[np.ndarray, "batch joint"]
    servo: Float[np.ndarray, "batch joint"]
    """Where the joints would be with nothing in the way."""
    Ts_world_link: Float[np.ndarray, "batch link 4 4"]
    hand_motions: Float[np.ndarray, "batch gripper 7"]
    """The tool's motion, then the change of its opening."""
    shapes: Int[np.ndarray, "batch part"]
    """−1 pads a scene with fewer parts."""
    Ts_world_part: Float[np.ndarray, "batch part 4 4"]
    part_motions: Float[np.ndarray, "batch part 6"]
    rested: Int[np.ndarray, "batch part"]
    """Strides since each part last moved."""
    planes: Float[np.ndarray, "batch 4"]

    @staticmethod
    def at_rest(
        robot: Robot, joints: np.ndarray, shapes: np.ndarray, Ts_world_part: np.ndarray, planes: np.ndarray
    ) -> "State":
        hand_motions, part_motions = np.zeros((len(joints), len(robot.grippers), 7)), np.zeros((*shapes.shape, 6))
        rested = np.full(shapes.shape, LONG_AT_REST)
        return State(
            joints,
            joints.copy(),
            robot.link_poses(joints),
            hand_motions,
            shapes,
            Ts_world_part,
            part_motions,
            rested,
            planes,
        )

    def select(self, rows: np.ndarray) -> "State":
        return State(*(array[rows] for array in self))

    def overwrite(self, rows: np.ndarray, other: "State") -> None:
        for array, new in zip(self, other, strict=True):
            array[rows] = new


class Attempt(NamedTuple):
    """One stride as the robot would take it, from where it really is, if nothing more got in its way."""

    servo_path: Float[np.ndarray, "batch step joint"]
    joints: Float[np.ndarray, "batch joint"]
    Ts_world_link: Float[np.ndarray, "batch link 4 4"]
    Ts_world_tool: Float[np.ndarray, "batch gripper 4 4"]
    Ts_world_tool_now: Float[np.ndarray, "batch gripper 4 4"]
    Ts_world_tool_free: Float[np.ndarray, "batch gripper 4 4"]
    """Where the servo is pulling each tool to."""


def attempt(robot: Robot, state: State, targets: Float[np.ndarray, "batch step joint"]) -> Attempt:
    path, openings = follow(robot, state.servo, targets), hand_shapes(robot).openings
    joints = np.clip(path[:, -1] + (state.joints - state.servo), robot.lower, robot.upper)
    # Fingers that were stopped short keep pressing towards the servo's opening.
    now, furthest = state.joints[:, openings], robot.max_speed[openings] * robot.period_s * path.shape[1]
    joints[:, openings] = np.clip(path[:, -1, openings], now - furthest, now + furthest)
    Ts_world_link = robot.link_poses(joints)
    tools = robot.tool_poses(Ts_world_link)
    free = tools.copy()
    if (stalled := ((state.joints != state.servo) & hand_shapes(robot).arms.any(axis=0)).any(axis=1)).any():
        free[stalled] = robot.tool_poses(robot.link_poses(path[stalled, -1]))
    return Attempt(path, joints, Ts_world_link, tools, robot.tool_poses(state.Ts_world_link), free)
