"""Planning simple moves of one hand, for scripted demonstrators and policies."""

import numpy as np
from jaxtyping import Float
from scipy.spatial.transform import Rotation

from physeval_model.geometry.poses import pose
from physeval_model.robot.gripper import Gripper
from physeval_model.robot.robot import Robot
from physeval_model.world import Chunk


def level(angle_rad: float) -> Float[np.ndarray, " 3"]:
    """The horizontal unit vector in this direction."""
    return np.array([np.cos(angle_rad), np.sin(angle_rad), 0.0])


def nearest_turn(angle_rad: float, to_rad: float, period_rad: float) -> float:
    """The angle, plus whole periods, that is nearest to another."""
    return to_rad + (angle_rad - to_rad + period_rad / 2) % period_rad - period_rad / 2


def hand_turn(yaw_rad: float, pitch_rad: float, lean_rad: float) -> Float[np.ndarray, "3 3"]:
    """Pointing down and closing across `yaw_rad`, with the fingertips then swung `pitch_rad` towards `lean_rad`."""
    return Rotation.from_euler("ZYZ", (lean_rad, np.pi - pitch_rad, lean_rad - yaw_rad)).as_matrix()


def tool_pose(robot: Robot, gripper: Gripper, joints: Float[np.ndarray, "*n joint"]) -> Float[np.ndarray, "*n 4 4"]:
    return robot.link_poses(joints)[..., gripper.palm, :, :] @ gripper.T_palm_tool


def solve_tips(
    robot: Robot, gripper: Gripper, Ts_world_tool: Float[np.ndarray, "knot 4 4"], guess: np.ndarray
) -> Float[np.ndarray, "knot joint"]:
    """Where the wrist cannot bend far enough, settle for the turn that it makes, and get the position right."""
    joints = guess
    for iterations in (12, 2, 2):
        joints = robot.reach(gripper, Ts_world_tool, joints, iterations)
        Ts_world_tool = pose(tool_pose(robot, gripper, joints)[:, :3, :3], Ts_world_tool[:, :3, 3])
    return joints


def eased(robot: Robot, knots: Float[np.ndarray, "knot joint"], seconds: float, headroom: float) -> Chunk:
    """Targets through the knots, easing in and out.

    A slow arm would cut corners, so a move takes at least `headroom` times what it would at top speed.
    """
    needed_s = headroom * (np.abs(np.diff(knots, axis=0)).sum(axis=0) / robot.max_speed).max()
    time = np.linspace(0, 1, 1 + max(1, round(max(seconds, needed_s) / robot.period_s)))[1:]
    progress = time * time * (3 - 2 * time) * (len(knots) - 1)
    return np.column_stack([np.interp(progress, np.arange(len(knots)), joint) for joint in knots.T])
