"""Messages to commands, and the robot's state to messages."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from builtin_interfaces.msg import Duration, Time
from sensor_msgs.msg import CameraInfo, JointState
from std_msgs.msg import Float64MultiArray, Header

from physeval_model.geometry.camera import Camera
from physeval_model.imagination.command import Command, chunk, set_point, trajectory
from physeval_msgs.msg import ActionChunk


def nanoseconds(time: Time | Duration) -> int:
    return time.sec * 10**9 + time.nanosec


def stamp(time_ns: int) -> Time:
    return Time(sec=time_ns // 10**9, nanosec=time_ns % 10**9)


def read_command(message: Any, implied: Sequence[str], delay_s: Callable[[int], float], by_order: bool) -> Command:
    """In the wire's names and units. Only positions are read, so NaN velocities and efforts do no harm.

    `implied` are the joints of a message that names none. `delay_s` gives the time until a stamp.
    """
    if isinstance(message, Float64MultiArray):
        return set_point(implied, message.data)
    named = message.name if isinstance(message, JointState) else message.joint_names
    names = implied if by_order or not named else named
    if isinstance(message, JointState):
        return set_point(names, message.position)
    after_s = delay_s(nanoseconds(message.header.stamp))
    if isinstance(message, ActionChunk):
        return chunk(names, message.positions, message.period_s, after_s)
    times_s = [nanoseconds(point.time_from_start) / 1e9 for point in message.points]
    return trajectory(names, [point.positions for point in message.points], times_s, after_s)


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
