"""Variants of the bundled robot, so that a model trained in the twin is not tied to one hand or one calibration."""

from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
import trimesh
import yaml
from numpy.random import Generator
from scipy.spatial.transform import Rotation

from physeval_model.geometry.poses import displace, invert, pose, transform
from physeval_model.robot.camera_info import read_lens
from physeval_model.robot.corrections import VARIANT
from physeval_model.robot.gripper import Gripper
from physeval_model.robot.robot import Robot
from physeval_model.whole_files import whole_file

PROFILE_FILE = "profile.yaml"
FINGER_LENGTH_M = 0.076
FINGER_OUTLINE_M = np.array([[0, 0.025, 0.005], [0.03, 0.03, 0.01], [0.05, 0.04, 0.017], [0.076, 0.056, 0.024]])
"""A Piper finger's distance from the tip, width and thickness."""
FINGER_STYLES = ("wedge", "stepped", "wedge", "crossed", "stepped", "wedge")
"""`crossed` wedges open through each other, and so slope on their inner side."""
HOUSING_REACH_M = 0.06


def write_variant(robot: Robot, index: int, folder: Path, rng: Generator) -> None:
    """Write a profile, its URDF and what they name."""
    folder.mkdir(parents=True, exist_ok=True)
    root = ElementTree.fromstring(robot.description)
    root.set("name", f"{VARIANT}{index}")
    links = {link.attrib["name"]: link for link in root.iter("link")}
    profile = robot.profile.model_dump(mode="json")
    for name in robot.cameras:
        _move_camera(robot, name, profile["cameras"][name], links, folder, rng)

    style, outline = FINGER_STYLES[index % len(FINGER_STYLES)], _finger_outline(rng)
    palm_scale, opening_speed = rng.uniform((0.7, 0.7, 1), (1.1, 1.15, 1)), round(rng.uniform(0.07, 0.25), 3)
    for gripper in robot.grippers:
        _replace_fingers(robot, gripper, links, style, outline, folder)
        for box in links[robot.link_names[gripper.palm]].iter("box"):
            if (size := _numbers(box, "size"))[0] > 0.05:
                box.set("size", _text(size * palm_scale))
        profile["grippers"][gripper.name]["max_speed_m_s"] = opening_speed
    speed_rad_s = rng.choice([1.0, 1.5, 2.0, 3.0])
    for limit in root.iterfind("joint[@type='revolute']/limit"):
        limit.set("velocity", _text([speed_rad_s]))

    ElementTree.indent(root)
    ElementTree.ElementTree(root).write(folder / "robot.urdf")
    profile.update(urdf="robot.urdf", servo_lag_s=round(rng.uniform(0.02, 0.1), 3))
    # Last, and whole, so that a folder with this file is complete.
    with whole_file(folder / PROFILE_FILE) as partial:
        partial.write_text(yaml.safe_dump(profile, sort_keys=False, default_flow_style=None))


def _move_camera(
    robot: Robot, name: str, entry: dict[str, Any], links: dict[str, ElementTree.Element], folder: Path, rng: Generator
) -> None:
    mount = robot.cameras[name]
    # A wrist camera keeps clear of the palm.
    low, high = ((-0.03,) * 3, (0.03,) * 3) if mount.fixed else ((-0.015, -0.003, -0.015), (0.015, 0.02, 0.015))
    T = displace(mount.T_link_optical, np.append(rng.uniform(low, high), np.radians(rng.uniform(-3.5, 3.5, 3))))
    link = robot.link_names[mount.link]
    for element, visual in zip(links[link].iter("origin"), robot.urdf.link_map[link].visuals, strict=True):
        if np.linalg.norm(visual.origin[:3, 3] - mount.T_link_optical[:3, 3]) < HOUSING_REACH_M:
            element.attrib = _origin(T @ invert(mount.T_link_optical) @ visual.origin)

    camera = read_lens(robot.profile_path.parent / entry["camera_info"]).pinhole
    zoom, right, down = rng.uniform((0.95, -8, -8), (1.05, 8, 8))
    k = np.round([camera.fx * zoom, 0, camera.cx + right, 0, camera.fy * zoom, camera.cy + down, 0, 0, 1], 2).tolist()
    (folder / f"{name}.yaml").write_text(yaml.safe_dump({"width": camera.width, "height": camera.height, "k": k}))
    entry.update(T_link_optical=T.round(6).tolist(), camera_info=f"{name}.yaml")


def _finger_outline(rng: Generator) -> np.ndarray:
    taper = rng.uniform(0.3, 1.1) if rng.random() < 0.5 else 1.0
    outline = FINGER_OUTLINE_M[0] + (FINGER_OUTLINE_M - FINGER_OUTLINE_M[0]) * (1, taper, taper)
    return (outline + np.array([0, 0, rng.uniform(0, 0.003)])) * rng.uniform((0.85, 0.65, 0.8), (1.25, 1.2, 1.15))


def _replace_fingers(
    robot: Robot, gripper: Gripper, links: dict[str, ElementTree.Element], style: str, outline: np.ndarray, folder: Path
) -> None:
    shut = robot.home.copy()
    shut[gripper.joint] = 0
    Ts_world_link = robot.link_poses(shut)
    behind, widths, thicknesses = outline.T
    heights = behind[-1] - FINGER_LENGTH_M - behind
    for (link,), side in zip(gripper.fingers, (1, -1) if style == "crossed" else (-1, 1), strict=True):
        T_link_tool = invert(Ts_world_link[link]) @ Ts_world_link[gripper.palm] @ gripper.T_palm_tool
        element = links[robot.link_names[link]]
        element[:] = []
        for near in range(len(outline) - 1):
            ends = slice(near, near + 2)
            visual = ElementTree.SubElement(element, "visual")
            geometry = ElementTree.SubElement(visual, "geometry")
            ElementTree.SubElement(visual, "material", name="shell" if style == "crossed" else "joint")
            if style == "stepped":
                size = widths[ends].mean(), thicknesses[ends].mean(), np.ptp(heights[ends])
                middle = np.array([0, side * size[1] / 2, heights[ends].mean()])
                ElementTree.SubElement(visual, "origin", _origin(T_link_tool @ pose(np.eye(3), middle)))
                ElementTree.SubElement(geometry, "box", size=_text(size))
            else:
                sections = zip(widths[ends], thicknesses[ends], heights[ends], strict=True)
                corners = np.array([(x, y, z) for w, t, z in sections for x in (-w / 2, w / 2) for y in (0, side * t)])
                file = f"{robot.link_names[link]}_{near}.stl"
                trimesh.convex.convex_hull(transform(T_link_tool, corners)).export(folder / file)
                ElementTree.SubElement(geometry, "mesh", filename=file)


def _origin(T: np.ndarray) -> dict[str, str]:
    rpy = Rotation.from_matrix(T[:3, :3]).as_euler("xyz", suppress_warnings=True)
    return {"xyz": _text(T[:3, 3]), "rpy": _text(rpy)}


def _numbers(element: ElementTree.Element, attribute: str) -> np.ndarray:
    return np.array(element.attrib[attribute].split(), float)


def _text(numbers: Any) -> str:
    return " ".join(f"{number:.6f}" for number in numbers)
