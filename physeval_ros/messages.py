"""The robot's state as messages."""

from collections.abc import Sequence

import numpy as np
from builtin_interfaces.msg import Time
from sensor_msgs.msg import CameraInfo, JointState
from std_msgs.msg import Header

from physeval_model.geometry.lens import Lens
from physeval_model.robot.robot import MountedCamera


def stamp(time_ns: int) -> Time:
    return Time(sec=time_ns // 10**9, nanosec=time_ns % 10**9)


def joint_state(header: Header, names: Sequence[str], positions: np.ndarray, velocities: np.ndarray) -> JointState:
    """No world predicts forces, but policies index `effort`."""
    return JointState(
        header=header, name=names, position=positions.tolist(), velocity=velocities.tolist(), effort=[0.0] * len(names)
    )


def camera_info(mounted: MountedCamera) -> CameraInfo:
    """K and D describe the images. P is the pinhole that PhysEval itself rectifies them to."""
    lens = mounted.lens or Lens(mounted.camera)
    return CameraInfo(
        width=lens.raw.width,
        height=lens.raw.height,
        distortion_model=lens.model,
        d=list(lens.coefficients or [0.0] * 5),
        k=lens.raw.matrix.ravel(),
        r=np.eye(3).ravel(),
        p=(mounted.camera.matrix @ np.eye(3, 4)).ravel(),
    )
