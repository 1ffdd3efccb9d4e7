"""Messages to commands, and the robot's state to messages."""

from collections.abc import Sequence

import numpy as np
from builtin_interfaces.msg import Duration, Time
from sensor_msgs.msg import CameraInfo, JointState
from std_msgs.msg import Header
from trajectory_msgs.msg import JointTrajectory

from physeval_model.geometry.camera import Camera
from physeval_model.imagination.command import Command, chunk, set_point, trajectory
from physeval_msgs.msg import ActionChunk


def nanoseconds(time: Time | Duration) -> int:
    return time.sec * 10**9 + time.nanosec


def stamp(time_ns: int) -> Time:
    return Time(sec=time_ns // 10**9, nanosec=time_ns % 10**9)


def read_command(message: ActionChunk | JointTrajectory | JointState, now_ns: int) -> Command:
    """Only positions are read, so NaN velocities and efforts do no harm."""
    if isinstance(message, JointState):
        return set_point(message.name, message.position)
    delay_s = max(nanoseconds(message.header.stamp) - now_ns, 0) / 1e9
    if isinstance(message, ActionChunk):
        return chunk(message.joint_names, message.positions, message.period_s, delay_s)
    times_s = [nanoseconds(point.time_from_start) / 1e9 for point in message.points]
    return trajectory(message.joint_names, [point.positions for point in message.points], times_s, delay_s)


def joint_state(header: Header, names: Sequence[str], positions: np.ndarray, velocities: np.ndarray) -> JointState:
    """No world predicts forces, but policies index `effort`."""
    return JointState(
        header=header, name=names, position=positions.tolist(), velocity=velocities.tolist(), effort=[0.0] * len(names)
    )


def camera_info(camera: Camera) -> CameraInfo:
    fx, fy, cx, cy = camera.intrinsics
    K = np.array([[fx, 0, cx], [0, fy, cy], [0, 0, 1]])
    return CameraInfo(
        width=camera.width,
        height=camera.height,
        distortion_model="plumb_bob",
        d=[0.0] * 5,
        k=K.ravel(),
        r=np.eye(3).ravel(),
        p=(K @ np.eye(3, 4)).ravel(),
    )
