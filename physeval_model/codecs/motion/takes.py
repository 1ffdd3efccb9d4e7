"""Preparing recorded episodes for training: their start is reconstructed, and its parts follow the tracks."""

import hashlib
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int
from safetensors.numpy import load_file, save_file

from physeval_model.codecs.motion.patches import LEVER_M, Shapes, part_shapes
from physeval_model.codecs.motion.state import LONG_AT_REST
from physeval_model.codecs.tracks import follow_tracks, load_robot
from physeval_model.geometry.fields import Fields
from physeval_model.geometry.poses import difference, invert
from physeval_model.recordings.episode import Episode, read_episode
from physeval_model.recordings.start import read_start
from physeval_model.robot.servo import follow
from physeval_model.scene.scene import Scene, reconstruct
from physeval_model.whole_files import whole_file

CACHE_FORMAT = 2
STILL_M = 0.00015
"""Less motion than this in a stride is none."""
FALLING_M = 0.004
TRACKING_M = 0.0012
"""A tool this near its servo's path is following it."""
FINGER_TRACKING_M = 0.0006


class Takes(NamedTuple):
    """Episodes end to end. `commands[m]` leads from moment m to the next."""

    commands: Float[np.ndarray, "moment joint"]
    joints: Float[np.ndarray, "moment joint"]
    """Exactly the servo's, where they follow it."""
    servo: Float[np.ndarray, "moment joint"]
    Ts_world_tool: Float[np.ndarray, "moment gripper 4 4"]
    Ts_world_part: Float[np.ndarray, "moment part 4 4"]
    rested: Int[np.ndarray, "moment part"]
    steps: Int[np.ndarray, "moment 2"]
    """Steps before and after each moment in its episode."""
    interest: Float[np.ndarray, " moment"]
    """How often to train on each moment: most of an episode is spent far from any contact."""
    aimless: Int[np.ndarray, " moment"]
    """1 in an episode that has no task."""


def size_m(motions: Float[np.ndarray, "*n 6"], lever_m: float | np.ndarray = LEVER_M) -> Float[np.ndarray, "*n"]:
    return np.linalg.norm(motions[..., :3], axis=-1) + lever_m * np.linalg.norm(motions[..., 3:], axis=-1)


def cache_path(cache: Path, episodes: Sequence[Path], stride: int) -> Path:
    identity = [CACHE_FORMAT, stride, *((str(p.resolve()), p.stat().st_mtime_ns) for p in episodes)]
    return cache / f"{hashlib.sha256(repr(identity).encode()).hexdigest()[:24]}.safetensors"


def prepare(profile: str, start: Path, episodes: Sequence[Path], stride: int, path: Path) -> None:
    """Write the takes of one start. The file has no arrays if the start's objects were not all found."""
    robot = load_robot(profile)
    scene = reconstruct(robot, read_start(start))
    shapes = part_shapes(scene)
    takes = [_take(scene, shapes, read_episode(episode), episode, stride) for episode in episodes]
    arrays = {}
    if usable := [take for take in takes if take is not None]:
        arrays = {
            name: np.concatenate(column) for name, column in zip(Takes._fields, zip(*usable, strict=True), strict=True)
        }
        arrays |= {
            **shapes.fields._asdict(),
            **dict(zip(Shapes._fields[1:], shapes[1:], strict=True)),
            "plane": scene.plane,
        }
    with whole_file(path, shared=True) as partial:
        save_file({name: np.ascontiguousarray(array) for name, array in arrays.items()}, partial)


def read_prepared(path: Path) -> tuple[Takes, Shapes, np.ndarray] | None:
    if not (arrays := load_file(path)):
        return None
    shapes = Shapes(Fields(*(arrays[name] for name in Fields._fields)), *(arrays[name] for name in Shapes._fields[1:]))
    return Takes(*(arrays[name] for name in Takes._fields)), shapes, arrays["plane"]


def _take(scene: Scene, shapes: Shapes, episode: Episode, path: Path, stride: int) -> Takes | None:
    robot, levers_m = scene.robot, shapes.levers
    if (parts := follow_tracks(scene, episode, path)) is None:
        return None
    # The network's table has no edge, so an episode is used only until something goes over it.
    fallen = (parts[..., :3, 3] @ scene.plane[:3] + scene.plane[3] < -0.005).any(axis=1)
    count = int(fallen.argmax()) if fallen.any() else len(parts)
    parts, reached = parts[:count], episode.joints[:count]
    commands = np.concatenate([episode.commands, episode.commands[-1:]])[:count]
    servo = np.concatenate([reached[:1], follow(robot, reached[0], commands[:-1])])
    tools, free_tools = robot.tool_poses(robot.link_poses(np.stack([reached, servo])))

    stalled = size_m(difference(tools, free_tools), 0.05) > TRACKING_M
    arms = robot.kinematics.arm_joints([gripper.palm for gripper in robot.grippers])
    hindered: Bool[np.ndarray, "moment joint"] = stalled @ arms
    openings = [gripper.joint for gripper in robot.grippers]
    hindered[:, openings] = np.abs(reached - servo)[:, openings] > FINGER_TRACKING_M

    moments = np.arange(count)
    before = np.maximum(moments - stride, 0)
    moving = size_m(difference(parts, parts[before]), levers_m) > STILL_M
    last_moved = np.maximum.accumulate(np.where(moving, moments[:, None], -stride * LONG_AT_REST))
    in_hand = invert(tools)[:, :, None] @ parts[:, None]
    loose = moving & (size_m(difference(in_hand, in_hand[before]), levers_m) > 3 * STILL_M).all(axis=1)
    near = (np.linalg.norm(in_hand[..., :3, 3], axis=-1) < 0.07 + shapes.spans.sum(axis=1)).any(axis=(1, 2))
    closing = (np.abs(reached - reached[before])[:, openings] > FINGER_TRACKING_M).any(axis=1)
    interest = (
        0.03 + 0.5 * near + (loose * np.where(levers_m, 3, 1)).max(axis=1) + stalled.any(axis=1) + 2 * (near & closing)
    )
    interest += 2 * (hindered[:, openings].sum(axis=1) > 1)
    # A moment with many parts makes many crops.
    interest *= min(1, 3 / len(levers_m))
    # A fall is over in a few strides, and often decides the outcome.
    interest += 5 * (loose & (parts[..., 2, 3] < parts[before][..., 2, 3] - FALLING_M)).any(axis=1)
    rested, steps = (moments[:, None] - last_moved) // stride, np.column_stack([moments, moments[::-1]])
    aimless = np.full(count, episode.info.task is None)
    columns = commands, np.where(hindered, reached, servo), servo, tools, parts, rested, steps, interest, aimless
    return Takes(*(column.astype(np.float32 if column.dtype == float else np.int32) for column in columns))
