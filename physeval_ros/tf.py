"""TF for the robot and its cameras, from a robot_state_publisher that the node runs.

The node starts it, rather than the launch file, because only the node knows which URDF won.
"""

import subprocess
import tempfile
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import yaml
from ament_index_python import PackageNotFoundError, get_package_prefix
from rclpy.node import Node
from scipy.spatial.transform import Rotation

from physeval_model.robot.robot import Robot
from physeval_ros.process import tethered
from physeval_ros.topics import JOINT_STATES, ROBOT_DESCRIPTION, TF_DESCRIPTION, URDF_JOINT_STATES
from physeval_ros.wire import Wire

PACKAGE = "robot_state_publisher"
MAX_RATE_HZ = 1000.0
"""Its own default, 20 Hz, would leave some images with no pose at their stamp."""


def description_with_cameras(robot: Robot, wire: Wire) -> str:
    """The URDF with its corrections, and each camera's optical frame that it lacks."""
    root = ElementTree.fromstring(robot.description.strip())
    if robot.profile.joint_origins or robot.profile.joint_offsets or robot.uncrossed:
        for joint in root.findall("joint"):
            corrected = robot.urdf.joint_map[joint.get("name")]
            joint[:] = [child for child in joint if child.tag not in ("origin", "axis")]
            _add_origin(joint, corrected.origin)
            ElementTree.SubElement(joint, "axis", xyz=_text(corrected.axis))
    for name, port in wire.cameras.items():
        if port.frame_id in robot.link_names:
            continue
        mounted = robot.cameras[name]
        ElementTree.SubElement(root, "link", name=port.frame_id)
        joint = ElementTree.SubElement(root, "joint", name=f"{port.frame_id}_mount", type="fixed")
        ElementTree.SubElement(joint, "parent", link=robot.link_names[mounted.link])
        ElementTree.SubElement(joint, "child", link=port.frame_id)
        _add_origin(joint, mounted.T_link_optical)
    return ElementTree.tostring(root, encoding="unicode")


@contextmanager
def state_publisher(node: Node, robot: Robot, wire: Wire) -> Iterator[None]:
    try:
        program = Path(get_package_prefix(PACKAGE), "lib", PACKAGE, PACKAGE)
    except (PackageNotFoundError, OSError):
        node.get_logger().info(f"{PACKAGE} is missing, so TF is off.")
        yield
        return
    parameters = {"robot_description": description_with_cameras(robot, wire), "publish_frequency": MAX_RATE_HZ}
    remaps = {
        "__node": f"{node.get_name()}_state_publisher",
        "__ns": node.get_namespace(),
        JOINT_STATES: node.resolve_topic_name(URDF_JOINT_STATES),
        ROBOT_DESCRIPTION: node.resolve_topic_name(TF_DESCRIPTION),
    }
    with tempfile.NamedTemporaryFile("w", suffix=".yaml", encoding="utf-8") as file:
        yaml.safe_dump({"/**": {"ros__parameters": parameters}}, file)
        file.flush()
        rules = [word for name, to in remaps.items() for word in ("-r", f"{name}:={to}")]
        command = [str(program), "--ros-args", "--params-file", file.name, "--log-level", "warn", *rules]
        with subprocess.Popen(tethered(command), stdin=subprocess.DEVNULL, start_new_session=True) as process:
            try:
                yield
            finally:
                process.terminate()


def _add_origin(joint: ElementTree.Element, T: np.ndarray) -> None:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # at gimbal lock the angles are not unique, but are right
        rpy = Rotation.from_matrix(T[:3, :3]).as_euler("xyz")
    ElementTree.SubElement(joint, "origin", xyz=_text(T[:3, 3]), rpy=_text(rpy))


def _text(numbers: np.ndarray) -> str:
    return " ".join(f"{number:.9f}" for number in numbers)
