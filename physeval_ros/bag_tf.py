"""TF for a bag, which then shows the robot and its cameras in 3D with no robot_state_publisher. Needs no tf2_msgs."""

from collections.abc import Sequence

import numpy as np
from jaxtyping import Float
from scipy.spatial.transform import Rotation

from physeval_model.robot.robot import Robot
from physeval_ros.bag import Bag
from physeval_ros.bag_types import TYPES
from physeval_ros.wire import Wire

Edge = tuple[str, str]
"""A parent frame and its child."""


class BagTf:
    def __init__(self, robot: Robot, wire: Wire) -> None:
        self._robot = robot
        self._moving = [(joint.parent, joint.child) for joint in robot.kinematics.urdf_joints]
        self._links = np.array([[robot.link_names.index(link) for link in edge] for edge in self._moving])
        self._static = {(j.parent, j.child): j.origin for j in robot.urdf.joints if j.joint_type == "fixed"}
        for name, mounted in robot.cameras.items():
            if (frame := wire.cameras[name].frame_id) not in robot.link_names:
                self._static[robot.link_names[mounted.link], frame] = mounted.T_link_optical

    def write_static(self, bag: Bag, time_ns: int) -> None:
        if self._static:
            Ts_parent_child = np.array(list(self._static.values()))
            bag.write("/tf_static", _message(list(self._static), Ts_parent_child, time_ns), time_ns, latched=True)

    def write(self, bag: Bag, joints: Float[np.ndarray, " joint"], time_ns: int) -> None:
        Ts_world_parent, Ts_world_child = self._robot.link_poses(joints)[self._links.T]
        bag.write("/tf", _message(self._moving, np.linalg.solve(Ts_world_parent, Ts_world_child), time_ns), time_ns)


def _message(edges: Sequence[Edge], Ts_parent_child: Float[np.ndarray, "edge 4 4"], time_ns: int) -> object:
    stamp = TYPES.types["builtin_interfaces/msg/Time"](*divmod(time_ns, 10**9))
    header = TYPES.types["std_msgs/msg/Header"]
    stamped, transform, vector, quaternion = (
        TYPES.types[f"geometry_msgs/msg/{name}"] for name in ("TransformStamped", "Transform", "Vector3", "Quaternion")
    )
    shifts, turns = Ts_parent_child[:, :3, 3].tolist(), Rotation.from_matrix(Ts_parent_child[:, :3, :3]).as_quat()
    return TYPES.types["tf2_msgs/msg/TFMessage"](
        [
            stamped(header(stamp, parent), child, transform(vector(*shift), quaternion(*turn)))
            for (parent, child), shift, turn in zip(edges, shifts, turns.tolist(), strict=True)
        ]
    )
