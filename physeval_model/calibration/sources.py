"""The shots to calibrate from: those of starts, and calm, varied moments of recordings."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from jaxtyping import Float
from pydantic import FiniteFloat
from scipy.ndimage import maximum_filter1d

from physeval_model.calibration.monocular_files import is_estimated
from physeval_model.calibration.shots import Shot
from physeval_model.errors import InputError
from physeval_model.recordings.episode import Episode, footage_folder, read_episode
from physeval_model.recordings.footage import DEPTH, filmed_cameras
from physeval_model.recordings.robots import check_joints
from physeval_model.recordings.start import read_start
from physeval_model.recordings.stills import frames_near
from physeval_model.robot.robot import Robot
from physeval_model.world import View
from physeval_model.yaml_files import read_yaml

MOMENTS = 16
MOST_EPISODES = 200
CALM_RAD_S = 0.2
"""A moment at this speed must be twice as different from the others as a still one, to be taken."""
AROUND_S = 0.1
"""A frame may be this far from the moment that was asked for, or from its own stamp."""
WIDTH = 640


def start_shots(robot: Robot, starts: Sequence[Path], cameras: Sequence[str], first_moment: int = 0) -> list[Shot]:
    """Of the most varied starts, from measured depth."""
    positions = {start: read_yaml(start / "joints.yaml", dict[str, FiniteFloat]) for start in starts}
    joints, shots = np.array([robot.joint_array(positions[start], f"Start {start}") for start in starts]), []
    for moment, index in enumerate(
        _varied(robot, joints, np.zeros(len(joints)), MOMENTS) if starts else (), first_moment
    ):
        start = read_start(starts[index].absolute())
        for name in (name for name in cameras if name in start.views and start.views[name].depth_m.any()):
            if not is_estimated(starts[index] / f"{name}.depth.png", name):
                shots.append(_shot(robot, name, moment, f"start {starts[index]}", joints[index], start.views[name]))
    return shots


def recorded_shots(
    robot: Robot, paths: Sequence[Path], cameras: Sequence[str], moments: int = MOMENTS, depth: bool = True
) -> list[Shot]:
    """From measured depth, or without `depth`, from colour alone."""
    filmed = []
    for path in paths[:: -(-len(paths) // MOST_EPISODES) or 1]:
        check_joints(robot, episode := read_episode(path), path)
        has_depth = filmed_cameras(folder := footage_folder(path) or path)
        names = [name for name in cameras if name in has_depth]
        if names := [n for n in names if not depth or (has_depth[n] and not is_estimated(folder / (n + DEPTH), n))]:
            filmed.append((path, episode, folder, names))
    if not filmed:
        return []
    episodes = [episode for _, episode, _, _ in filmed]
    owners = np.repeat(np.arange(len(episodes)), [len(episode.joints) for episode in episodes])
    stamps_s, joints = np.concatenate([e.stamps_s for e in episodes]), np.concatenate([e.joints for e in episodes])
    shots = []
    for moment, place in enumerate(
        _varied(robot, joints, np.concatenate([_speeds(robot, e) for e in episodes]), moments)
    ):
        path, episode, folder, names = filmed[owners[place]]
        for name in names:
            (frame,) = frames_near(folder, name, [stamps_s[place]], depth)
            if frame is None or not -AROUND_S <= frame.stamp_s <= episode.stamps_s[-1] + AROUND_S:
                continue
            depth_m = np.zeros(frame.rgb.shape[:2], np.float32) if frame.depth_m is None else frame.depth_m
            if depth_m.any() or not depth:
                label, view = f"{path.stem} at {frame.stamp_s:.1f} s", View(frame.rgb, depth_m)
                shots.append(_shot(robot, name, moment, label, episode.joints_at(frame.stamp_s), view))
    return shots


def _shot(robot: Robot, name: str, moment: int, label: str, joints: np.ndarray, view: View) -> Shot:
    lens = robot.lenses[name]
    for kind, image in zip(("colour", "depth"), view, strict=True):
        if image.shape[1::-1] != lens.raw.size:
            raise InputError(
                f"In {label}, the {kind} image of camera '{name}' is {image.shape[1]}×{image.shape[0]}, "
                f"but its camera info says {lens.raw.width}×{lens.raw.height}."
            )
    small = Shot(name, moment, label, joints, lens.pinhole, lens.rectified(view)).resized(WIDTH)
    return Shot(name, moment, label, joints, small.camera, small.view)


def _scales(robot: Robot) -> Float[np.ndarray, " joint"]:
    """A gripper's whole travel counts as half a radian."""
    scales = np.ones(len(robot.joint_names))
    for gripper in robot.grippers:
        scales[gripper.joint] = 0.5 / robot.upper[gripper.joint]
    return scales


def _speeds(robot: Robot, episode: Episode) -> Float[np.ndarray, " moment"]:
    steps = np.abs(np.diff(episode.joints, axis=0, append=episode.joints[-1:]) * _scales(robot)).max(axis=1)
    return maximum_filter1d(steps / robot.period_s, 1 + 2 * round(AROUND_S / robot.period_s))


def _varied(robot: Robot, joints: Float[np.ndarray, "moment joint"], speeds: np.ndarray, count: int) -> Iterator[int]:
    """Each is the one that is furthest from all before it, for its speed."""
    joints = joints * _scales(robot)
    gaps = np.linalg.norm(joints - joints.mean(axis=0), axis=1) + 1e3
    for _ in range(min(count, len(joints))):
        yield (chosen := int(np.argmax(gaps / (1 + speeds / CALM_RAD_S))))
        gaps = np.minimum(gaps, np.linalg.norm(joints - joints[chosen], axis=1))
        gaps[chosen] = -1
