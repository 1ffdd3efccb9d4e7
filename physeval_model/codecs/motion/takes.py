"""Preparing recorded episodes for training: their start is reconstructed, and its parts follow the tracks."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int
from safetensors.numpy import load_file, save_file

from physeval_model.codecs.motion.interest import interest_of
from physeval_model.codecs.motion.patches import Shapes, part_shapes
from physeval_model.codecs.motion.replay import ARM_LEVER_M, FINGER_TRACKING_M, TRACKING_M, Replay, read_replay, size_m
from physeval_model.codecs.motion.state import LONG_AT_REST
from physeval_model.digests import digest, file_digest, folder_digest
from physeval_model.errors import InputError
from physeval_model.geometry.fields import Fields
from physeval_model.geometry.poses import difference
from physeval_model.recordings.episode import footage_folder
from physeval_model.recordings.robots import robot_of
from physeval_model.recordings.start import read_start
from physeval_model.robot.servo import follow
from physeval_model.robot.servo_fit import ServoFit
from physeval_model.scene.scene import Scene, reconstruct
from physeval_model.tracking.tracks import TRACKS_FORMAT
from physeval_model.whole_files import whole_file

CACHE_FORMAT = 3
STILL_M = 0.00015
"""Less motion than this in a stride is none."""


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
    known: Int[np.ndarray, "moment part"]
    """`LOST`, `ROUGH` or `EXACT`."""


def cache_path(cache: Path, robot: str, start: Path, episodes: Sequence[Path], stride: int) -> Path:
    """`robot` is its digest."""
    folders = start, *filter(None, map(footage_folder, episodes))
    name = digest(CACHE_FORMAT, TRACKS_FORMAT, stride, robot, *map(file_digest, episodes), *map(folder_digest, folders))
    return cache / f"{name[:24]}.safetensors"


def prepare(start: Path, episodes: Sequence[Path], servos: Sequence[ServoFit], stride: int, path: Path) -> str | None:
    """Write the takes of one start. The file has no arrays if the start's objects were not all found.

    One bad recording must not stop the run: in place of its file, it returns what is wrong.
    """
    try:
        scene = reconstruct(robot_of(episodes[0], servos), read_start(start))
        replays = [read_replay(scene, episode) for episode in episodes]
    except InputError as error:
        if footage_folder(episodes[0]) is None:
            raise
        return str(error)
    shapes = part_shapes(scene)
    arrays = {}
    if usable := [_take(scene, shapes, replay, stride) for replay in replays if replay is not None]:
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
    return None


def read_prepared(path: Path) -> tuple[Takes, Shapes, np.ndarray] | None:
    if not (arrays := load_file(path)):
        return None
    shapes = Shapes(Fields(*(arrays[name] for name in Fields._fields)), *(arrays[name] for name in Shapes._fields[1:]))
    return Takes(*(arrays[name] for name in Takes._fields)), shapes, arrays["plane"]


def _take(scene: Scene, shapes: Shapes, replay: Replay, stride: int) -> Takes:
    robot, parts = scene.robot, replay.Ts_world_part
    # The network's table has no edge, so an episode is used only until something goes over it.
    fallen = (parts[..., :3, 3] @ scene.plane[:3] + scene.plane[3] < -0.005).any(axis=1)
    count = int(fallen.argmax()) if fallen.any() else len(parts)
    parts, reached, known = parts[:count], replay.joints[:count], replay.known[:count]
    commands = np.concatenate([replay.commands, replay.commands[-1:]])[:count]
    servo = np.concatenate([reached[:1], follow(robot, reached[0], commands[:-1])])
    tools, free_tools = robot.tool_poses(robot.link_poses(np.stack([reached, servo])))

    stalled = size_m(difference(tools, free_tools), ARM_LEVER_M) > TRACKING_M
    arms = robot.kinematics.arm_joints([gripper.palm for gripper in robot.grippers])
    hindered: Bool[np.ndarray, "moment joint"] = stalled @ arms
    openings = [gripper.joint for gripper in robot.grippers]
    hindered[:, openings] = np.abs(reached - servo)[:, openings] > FINGER_TRACKING_M

    moments = np.arange(count)
    before = np.maximum(moments - stride, 0)
    moving = size_m(difference(parts, parts[before]), shapes.levers) > STILL_M
    last_moved = np.maximum.accumulate(np.where(moving, moments[:, None], -stride * LONG_AT_REST))
    rested, steps = (moments[:, None] - last_moved) // stride, np.column_stack([moments, moments[::-1]])
    hands = tools, reached[:, openings], stalled, hindered[:, openings]
    interest = interest_of(replay._replace(Ts_world_part=parts, known=known), shapes, *hands, rested, moving, before)
    columns = commands, np.where(hindered, reached, servo), servo, tools, parts, rested, steps, interest, known
    return Takes(*(column.astype(np.float32 if column.dtype == float else np.int32) for column in columns))
