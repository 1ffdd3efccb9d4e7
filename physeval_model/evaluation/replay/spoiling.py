"""Commands that should no longer succeed. A model that always grasps matches demonstrations, but not these."""

import numpy as np
from jaxtyping import Float
from numpy.lib.stride_tricks import sliding_window_view

from physeval_model.geometry.poses import pose
from physeval_model.recordings.episode import Episode
from physeval_model.robot.gripper import Gripper
from physeval_model.robot.moves import level, solve_tips, tool_pose
from physeval_model.robot.robot import Robot
from physeval_model.tasks import Goal
from physeval_model.world import Chunk

SHIFT_M, MOST_MISS_M = 0.04, 0.005
EASING_S = 0.5
IDLE_M = 0.02
"""A tool that stays this near to where it began takes no part."""
SQUEEZE_M, CREEP_M, SQUEEZE_S = 0.005, 0.002, 0.2
"""Fingers grasp when they stay this far short of their target, and move less than that, for so long."""
LIFTING = "onto", "into", "held"


def moved(robot: Robot, episode: Episode, side: int) -> list[Chunk]:
    """The tools' paths moved 4 cm along the line on which the fingers close, and across it, where the arms reach.

    One of the two may rightly succeed: a grasp further along a stick, or a push that goes further.
    `side`, 1 or −1, says which way is tried first.
    """
    commands = np.clip(episode.commands, robot.lower, robot.upper)
    paths = {gripper: tool_pose(robot, gripper, commands) for gripper in robot.grippers}
    paths = {g: Ts for g, Ts in paths.items() if np.linalg.norm(Ts[:, :3, 3] - Ts[0, :3, 3], axis=1).max() > IDLE_M}
    if not paths:
        return []
    if grasps := {gripper: step for gripper in paths if (step := first_grasp(robot, episode, gripper)) is not None}:
        leader, step = min(grasps.items(), key=lambda grasp: grasp[1])
    else:
        leader = min(paths, key=lambda gripper: paths[gripper][:, 2, 3].min())
        step = int(paths[leader][:, 2, 3].argmin())
    closing = paths[leader][step, :3, 1]
    shares = np.minimum(np.arange(1, len(commands) + 1) * robot.period_s / EASING_S, 1)[:, None]
    chunks = []
    for angle_rad in np.arctan2(closing[1], closing[0]) + np.array([0, np.pi / 2]):
        for shift_m in side * SHIFT_M * level(angle_rad), -side * SHIFT_M * level(angle_rad):
            chunk = _shifted(robot, commands, paths, shares * shift_m)
            reached_m = tool_pose(robot, leader, chunk[step])[:3, 3] - paths[leader][step, :3, 3]
            if np.linalg.norm(reached_m - shift_m) < MOST_MISS_M:
                chunks.append(chunk)
                break
    return chunks


def _shifted(
    robot: Robot, commands: Chunk, paths: dict[Gripper, np.ndarray], shifts_m: Float[np.ndarray, "step 3"]
) -> Chunk:
    for gripper, Ts in paths.items():
        commands = solve_tips(robot, gripper, pose(Ts[:, :3, :3], Ts[:, :3, 3] + shifts_m), commands)
    return commands


def held_open(robot: Robot, episode: Episode, goal: Goal | None) -> list[Chunk]:
    """With the fingers that grasp kept wide open. None where nothing is grasped, as in a push."""
    chunk = episode.commands.copy()
    grippers = [gripper for gripper in robot.grippers if first_grasp(robot, episode, gripper) is not None]
    if not grippers and goal and goal.relation in LIFTING:
        # Where the commands are only the next positions, no squeeze shows.
        grippers = [gripper for gripper in robot.grippers if np.ptp(chunk[:, gripper.joint]) > SQUEEZE_M]
    for gripper in grippers:
        chunk[:, gripper.joint] = robot.upper[gripper.joint]
    return [chunk] if grippers else []


def first_grasp(robot: Robot, episode: Episode, gripper: Gripper) -> int | None:
    """The first step at which something keeps the fingers from closing."""
    reached_m = episode.joints[1:, gripper.joint]
    short_m = reached_m - np.maximum(episode.commands[:, gripper.joint], robot.lower[gripper.joint])
    if len(reached_m) < (steps := max(2, round(SQUEEZE_S / robot.period_s))):
        return None
    squeezes = sliding_window_view(short_m, steps).min(axis=1) > SQUEEZE_M
    squeezes &= np.ptp(sliding_window_view(reached_m, steps), axis=1) < CREEP_M
    return int(squeezes.argmax()) if squeezes.any() else None
