"""The cell's robot: as it truly is, and as its owner would first describe it."""

from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
from jaxtyping import Float
from numpy.random import Generator

from physeval_model.errors import InputError
from physeval_model.geometry.camera import Camera
from physeval_model.geometry.poses import displace, pose
from physeval_model.robot.camera_info import write_camera
from physeval_model.robot.description import profile_description
from physeval_model.robot.moves import level
from physeval_model.robot.packages import find_file
from physeval_model.robot.profile import DEFAULT_PROFILE, Profile, profile_path, read_profile, write_profile
from physeval_model.robot.robot import MountedCamera, Robot
from physeval_model.twin.layout import UP

URDF_FILE, ROUGH_FILE, TRUE_FILE = "robot.urdf", "rough.yaml", "truth/profile.yaml"
ROUGH_M, ROUGH_RAD = 0.02, np.radians(2)
MAX_OFFSET_RAD, MAX_SPACING_ERROR_M = np.radians(1), 0.01
LOOKED_AT = np.array([0.21, 0.0, 0.13])


def portable_urdf(path: Path | None) -> str:
    """The file's text, or the bundled robot's, with mesh paths that hold in any folder."""
    description = profile_description(read_profile(DEFAULT_PROFILE), profile_path(DEFAULT_PROFILE), str(path or ""))
    description.parse()
    root = ElementTree.fromstring(description.text.strip())
    for mesh in root.iterfind("link/visual/geometry/mesh"):
        mesh.set("filename", find_file(mesh.attrib["filename"], description.folders, "The mesh").as_uri())
    return ElementTree.tostring(root, encoding="unicode")


def nominal_robot(description: str) -> Robot:
    try:
        return Robot(DEFAULT_PROFILE, description)
    except InputError as error:
        raise InputError(f"The cell's URDF needs the links and joints of `{DEFAULT_PROFILE}`. {error}") from error


def write_rig(robot: Robot, width: int, out: Path, rng: Generator) -> None:
    (out / URDF_FILE).write_text(robot.description, "utf-8")
    rough: dict[str, Any] = robot.profile.model_dump() | {"urdf": URDF_FILE}
    true_cameras = {}
    for name, mount in robot.cameras.items():
        camera, T_link_optical = _head(width, rng) if mount.fixed else _wrist(mount, width, rng)
        entry = rough["cameras"][name] | {"camera_info": Path("cameras", f"{name}.yaml")}
        write_camera(camera, out / entry["camera_info"])
        error = np.concatenate([ROUGH_M * _direction(rng), ROUGH_RAD * _direction(rng)])
        rough["cameras"][name] = entry | {"T_link_optical": displace(T_link_optical, error).round(6).tolist()}
        true_cameras[name] = entry | {"T_link_optical": T_link_optical.round(6).tolist()}
    hinges = [name for name in robot.joint_names if name not in robot.profile.grippers]
    true = rough | {
        "cameras": true_cameras,
        "servo_lag_s": round(rng.uniform(0.08, 0.11), 3),
        "joint_offsets": {name: round(rng.uniform(-MAX_OFFSET_RAD, MAX_OFFSET_RAD), 5) for name in hinges},
        "joint_origins": _misplaced_mount(robot, rng),
    }
    # The true profile comes last, so that a folder with it has the whole rig.
    for content, file in ((rough, ROUGH_FILE), (true, TRUE_FILE)):
        write_profile(Profile.model_validate(content), out / file, out / ROUGH_FILE)


def _head(width: int, rng: Generator) -> tuple[Camera, Float[np.ndarray, "4 4"]]:
    """It faces the robot from one side, where `dual_arm`'s looks over the robot's shoulders."""
    azimuth, elevation = np.radians(rng.uniform((8, 46), (25, 56))) * (rng.choice([-1, 1]), 1)
    forwards = -np.cos(elevation) * level(azimuth) - np.sin(elevation) * UP
    right = level(azimuth + np.pi / 2)
    T = pose(
        np.column_stack([right, np.cross(forwards, right), forwards]), LOOKED_AT - rng.uniform(0.8, 0.9) * forwards
    )
    return _camera(width, width * 3 / 4, rng.uniform(0.86, 0.94), rng), displace(T, rng.normal(0, 0.02, 6))


def _wrist(mount: MountedCamera, width: int, rng: Generator) -> tuple[Camera, Float[np.ndarray, "4 4"]]:
    """Further out on its bracket, and tipped further towards the fingers."""
    shift_m, turn_deg = rng.uniform((-0.02, 0.008, 0.006), (0.02, 0.02, 0.014)), rng.uniform((4, -3, -3), (9, 3, 3))
    camera = _camera(width * 424 / 640, width * 240 / 640, rng.uniform(0.58, 0.66), rng)
    return camera, displace(mount.T_link_optical, np.append(shift_m, np.radians(turn_deg)))


def _camera(width: float, height: float, focal_widths: float, rng: Generator) -> Camera:
    size = 2 * np.round([width / 2, height / 2])
    cx, cy = np.round((size - 1) / 2 + rng.uniform(-0.012, 0.012, 2) * width, 2).tolist()
    focal_px = round(focal_widths * width, 2)
    return Camera(int(size[0]), int(size[1]), focal_px, focal_px, cx, cy)


def _misplaced_mount(robot: Robot, rng: Generator) -> dict[str, list[list[float]]]:
    """The last arm stands a little away from where the URDF has it."""
    joints = {joint.child: joint for joint in robot.urdf.joints}
    chains = [[robot.link_names[gripper.palm]] for gripper in robot.grippers]
    for chain in chains:
        while chain[-1] in joints:
            chain.append(joints[chain[-1]].parent)
    mount = joints[[link for link in chains[-1] if link not in chains[0]][-1]]
    shift_m = rng.uniform(0.5, 1) * MAX_SPACING_ERROR_M * level(rng.uniform(-np.pi, np.pi))
    return {mount.name: displace(mount.origin, np.append(shift_m, np.zeros(3))).round(6).tolist()}


def _direction(rng: Generator) -> Float[np.ndarray, " 3"]:
    direction = rng.standard_normal(3)
    return direction / np.linalg.norm(direction)
