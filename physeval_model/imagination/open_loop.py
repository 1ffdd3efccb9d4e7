"""Running a list of targets in the imagined world, and writing all that it shows to a folder."""

import csv
from collections.abc import Iterator, Mapping
from pathlib import Path

import cv2
import numpy as np
from tqdm import tqdm

from physeval_model.controls.colours import heatmap
from physeval_model.controls.sheet import sheet
from physeval_model.errors import InputError
from physeval_model.geometry.threads import in_parallel
from physeval_model.imagination.world import ImaginedWorld
from physeval_model.recordings.start import millimetres, write_png
from physeval_model.recordings.video import Video
from physeval_model.world import Chunk, Controls, Observation, Start, View, World

VIDEO_FILE, JOINTS_FILE, MOVABLE_FILE = "video.mp4", "joints.csv", "movable.png"
TILE_WIDTH = 640
OUTLINE_RGB = 255, 0, 255


def replay(world: World, targets: Chunk) -> Iterator[Observation]:
    """One observation for each row, from a world of one episode. The last target is held to fill the last stride."""
    for first in range(0, len(targets), world.stride):
        rows = targets[first : first + world.stride]
        yield from world.step([world.filled(rows)])[0][: len(rows)]


def write_run(world: ImaginedWorld, start: Start, targets: Chunk, seed: int, out: Path) -> str:
    """Write each frame as it is made, so that memory does not grow. Returns what could move, in words."""
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise InputError(f"{out} exists, and is not an empty folder. Give a new one, or remove it.")
    robot = world.robot
    world.reset([start], [seed])
    for camera in robot.cameras:
        (out / camera).mkdir(parents=True)
    picture, movable = movable_picture(world, start)
    write_png(out / MOVABLE_FILE, picture)

    with Video(out / VIDEO_FILE, robot.profile.rate_hz) as video, (out / JOINTS_FILE).open("w", newline="") as file:
        table = csv.writer(file)
        table.writerow(["step", *robot.joint_names])
        for step, moment in enumerate(tqdm(replay(world, targets), total=len(targets), unit=" frames", disable=None)):
            views, controls = moment.views(), moment.controls()
            _write_images(out, step, views, controls)
            video.add(sheet(views, controls, TILE_WIDTH, f"step {step}, {(step + 1) * robot.period_s:.2f} s"))
            table.writerow([step, *(f"{position:.6f}" for position in moment.joints)])
    return movable


def movable_picture(world: ImaginedWorld, start: Start) -> tuple[np.ndarray, str]:
    """The start with an outline around each part that can move, and the same in words."""
    robot = world.robot
    labels = world.model.codec.movable(robot, start)
    movable = _in_words(labels)
    if labels and not robot.grippers:
        labels, movable = None, "Only the robot can move: it has no gripper."
    outlined = {
        name: _outlined(mount.rectified(start.views[name]), labels[name] if labels else None)
        for name, mount in robot.cameras.items()
    }
    return sheet(outlined, {}, TILE_WIDTH, movable), movable


def _write_images(out: Path, step: int, views: Mapping[str, View], controls: Mapping[str, Controls]) -> None:
    images: dict[Path, np.ndarray] = {}
    for camera, view in views.items():
        kinds = {
            "rgb": view.rgb,
            "depth": millimetres(view.depth_m),
            "motion": controls[camera].motion,
            "robot_to_scene": heatmap(controls[camera].robot_to_scene_m),
            "scene_to_gripper": heatmap(controls[camera].scene_to_gripper_m),
        }
        images |= {out / camera / f"{kind}_{step:04}.png": image for kind, image in kinds.items()}
    in_parallel(lambda path: write_png(path, images[path]), images)


def _in_words(labels: Mapping[str, np.ndarray] | None) -> str:
    if labels is None:
        return "This model may change any pixel."
    count = max(int(image.max()) for image in labels.values()) + 1
    if not count:
        return "Only the robot can move: no part was found on a table."
    return f"The robot and {count} outlined part{'s' * (count > 1)} can move."


def _outlined(view: View, labels: np.ndarray | None) -> View:
    """Each part gets an outline and its number, which is the same in all cameras."""
    rgb = view.rgb.copy()
    scale = rgb.shape[1] / TILE_WIDTH
    thickness = max(1, round(2 * scale))
    for part in () if labels is None else np.unique(labels[labels >= 0]):
        # Closed, so that holes in the depth do not fray the outline.
        mask = cv2.morphologyEx((labels == part).astype(np.uint8), cv2.MORPH_CLOSE, np.ones((5, 5), np.uint8))
        contours = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
        cv2.drawContours(rgb, contours, -1, OUTLINE_RGB, thickness, cv2.LINE_AA)
        left, top, _, _ = cv2.boundingRect(mask)
        corner = left, max(top - 2 * thickness, 8 * thickness)
        cv2.putText(rgb, str(part + 1), corner, cv2.FONT_HERSHEY_SIMPLEX, scale / 2, OUTLINE_RGB, thickness)
    return view._replace(rgb=rgb)
