"""The policy's actions: a few waypoints for each hand, and the joint targets that pass through them."""

from collections.abc import Mapping
from enum import IntEnum
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from physeval_model.geometry.poses import pose
from physeval_model.robot.moves import eased, hand_turn, solve_tips
from physeval_model.robot.robot import Robot
from physeval_model.world import Chunk

WAYPOINTS = 4
TIP, YAW, TILT, OPENING, SECONDS = slice(0, 3), 3, slice(4, 6), 6, 7
"""A waypoint's columns; a hand's state lacks the last. The tilt is the pitch, as a vector towards the lean."""
KNOTS = 3
SKIPPED_S, LONGEST_S = 0.1, 3.0
HEADROOM = 1.3
PARKING_S, SETTLING_S = 0.7, 0.3


class Ending(IntEnum):
    """What follows the waypoints."""

    LOOK = 0
    HOLD = 1
    PARK = 2


class Plan(NamedTuple):
    waypoints: Mapping[int, Float[np.ndarray, "waypoint 8"]]
    """By the index of the gripper. A hand that is not here stays still."""
    ending: Ending = Ending.LOOK


def hand_states(robot: Robot, joints: Float[np.ndarray, " joint"]) -> Float[np.ndarray, "hand 7"]:
    states = []
    for gripper, T in zip(robot.grippers, robot.tool_poses(robot.link_poses(joints)), strict=True):
        pitch, lean = np.arccos(np.clip(-T[2, 2], -1, 1)), np.arctan2(T[1, 2], T[0, 2])
        twist = hand_turn(0, pitch, lean).T @ T[:3, :3]
        yaw = -np.arctan2(twist[1, 0], twist[0, 0])
        states.append([*T[:3, 3], yaw, pitch * np.cos(lean), pitch * np.sin(lean), joints[gripper.joint]])
    return np.array(states)


def joint_targets(robot: Robot, first: Float[np.ndarray, " joint"], plan: Plan) -> Chunk:
    """The fingertips go in straight lines, and the hands reach each waypoint together."""
    knots, states = np.tile(first, (WAYPOINTS, KNOTS, 1)), hand_states(robot, first)
    for hand, waypoints in plan.waypoints.items():
        gripper = robot.grippers[hand]
        corners = np.vstack([states[hand], waypoints[:, :SECONDS]])
        path = np.linspace(corners[:-1], corners[1:], KNOTS + 1, axis=1)[:, 1:].reshape(-1, SECONDS)
        turns = np.array([hand_turn(row[YAW], np.hypot(*row[TILT]), np.arctan2(*row[TILT][::-1])) for row in path])
        solved = solve_tips(robot, gripper, pose(turns, path[:, TIP]), first).reshape(knots.shape)
        knots = np.where(robot.kinematics.arm_joints([gripper.palm])[0], solved, knots)
        knots[..., gripper.joint] = path[:, OPENING].reshape(WAYPOINTS, KNOTS)

    rows = [first[None]]
    durations_s = np.mean([waypoints[:, SECONDS] for waypoints in plan.waypoints.values()], axis=0)
    for move, seconds in zip(np.clip(knots, robot.lower, robot.upper), durations_s, strict=True):
        if seconds > SKIPPED_S:
            rows.append(eased(robot, np.vstack([rows[-1][-1], move]), min(seconds, LONGEST_S), HEADROOM))
    if plan.ending == Ending.PARK:
        rows.append(eased(robot, np.vstack([rows[-1][-1], robot.home]), PARKING_S, HEADROOM))
    if plan.ending != Ending.LOOK:
        rows.append(np.tile(rows[-1][-1], (round(SETTLING_S / robot.period_s), 1)))
    # An even number of rows, so that a world that predicts two steps at a time shows their end.
    chunk = np.concatenate(rows)
    return np.pad(chunk, ((0, len(chunk) % 2), (0, 0)), mode="edge")
