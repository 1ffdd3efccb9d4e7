"""The action as vectors, as in Ctrl-World: each tool's pose and opening."""

import numpy as np
from jaxtyping import Float

from physeval_model.geometry.poses import difference, invert
from physeval_model.robot.robot import Robot

POSE_CHANNELS = 19


def pose_keys(
    robot: Robot, now: Float[np.ndarray, " joint"], future: Float[np.ndarray, "frame joint"]
) -> Float[np.ndarray, "frame gripper channel"]:
    """A key also says which frame and gripper it is of, and the move since `now`, for which there is no history."""
    joints = np.vstack([now, future])
    Ts_world_tool = robot.tool_poses(robot.link_poses(joints))
    openings = joints[:, [gripper.joint for gripper in robot.grippers], None]
    moves = invert(Ts_world_tool[0]) @ Ts_world_tool[1:]
    columns = [
        *(Ts_world_tool[1:, :, :3, column] for column in (3, 1, 2)),
        openings[1:],
        difference(moves, np.broadcast_to(np.eye(4), moves.shape)),
        openings[1:] - openings[0],
        np.moveaxis(np.indices(moves.shape[:2]), 0, -1),
    ]
    return np.concatenate(columns, axis=-1, dtype=np.float32)
