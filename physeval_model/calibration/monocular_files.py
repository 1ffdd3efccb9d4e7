"""Filling in estimated depth for the starts and the footage that have none."""

import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import BaseModel

from physeval_model.calibration.monocular_scale import Scaled, to_metres
from physeval_model.digests import file_digest
from physeval_model.errors import InputError
from physeval_model.geometry.drawing import Canvas
from physeval_model.recordings.episode import read_episode
from physeval_model.recordings.footage import DEPTH, FootageWriter, filmed_cameras, read_frames
from physeval_model.recordings.robots import check_joints
from physeval_model.recordings.start import millimetres, read_start, write_png
from physeval_model.robot.robot import Robot
from physeval_model.scene.sighting import robot_layer, sight
from physeval_model.scene.table import find_table
from physeval_model.whole_files import write_whole
from physeval_model.world import View
from physeval_model.yaml_files import read_yaml

MARKS_FILE = "estimated_depth.json"


class Mark(BaseModel):
    model: str
    sha256: str
    """Of the depth's file. Another file under that name is taken for measured depth."""


class Marks(BaseModel):
    """Which cameras' depth in a start's or an episode's folder is estimated."""

    format: Literal[1] = 1
    cameras: dict[str, Mark] = {}


@dataclass
class Outcome:
    folder: Path
    camera: str
    misfit_m: float = 0.0
    frames: int = 0
    """Those that got depth."""
    refused: int = 0
    reason: str = ""


@dataclass(frozen=True)
class Estimator:
    predict: Callable[[np.ndarray], np.ndarray]
    inverse: bool
    model: str
    table_m: float | None = None
    redo: bool = False
    """Whether to replace depth that was estimated before."""

    def fill_start(self, robot: Robot, folder: Path) -> tuple[list[Outcome], float | None]:
        """Also returns the table's height, which cameras with depth give, or else the first camera that sees it."""
        start = read_start(folder)
        Ts_world_link = robot.link_poses(robot.joint_array(start.joints, f"Start {folder}"))
        names = [name for name in robot.cameras if name in start.views]
        if not names:
            raise InputError(f"Start {folder} has no picture of any of the cameras {', '.join(robot.cameras)}.")
        sightings = {name: sight(robot, start, name, Ts_world_link) for name in names}
        paths = {name: folder / f"{name}.depth.png" for name in names}
        due = [n for n in names if not start.views[n].depth_m.any() or (self.redo and is_estimated(paths[n], n))]
        table_m, known = self.table_m, [sightings[name] for name in names if name not in due]
        measured = [sightings[name] for name in names if name not in due and not is_estimated(paths[name], name)]
        if table_m is None and known and (table := find_table(measured or known)):
            points = np.concatenate([s.points[s.solid] for s in measured or known])
            table_m = float(np.median(points[np.abs(table.heights(points)) < table.roughness_m, 2]))
        outcomes = [Outcome(folder, name) for name in sorted(due, key=lambda name: not robot.cameras[name].fixed)]
        for outcome in outcomes:
            if scaled := self._scaled(robot, start.views[outcome.camera].rgb, Ts_world_link, table_m, outcome):
                with self._marked(paths[outcome.camera], outcome) as path:
                    write_png(path, millimetres(scaled.depth_m))
                table_m = scaled.table_m if table_m is None else table_m
        return outcomes, table_m

    def fill_footage(self, robot: Robot, path: Path, folder: Path, table_m: float | None) -> list[Outcome]:
        """A frame that cannot be brought to metres gets depth that is all holes."""
        check_joints(robot, episode := read_episode(path), path)
        outcomes = []
        for name, has_depth in filmed_cameras(folder).items():
            if name in robot.cameras and (not has_depth or (self.redo and is_estimated(folder / (name + DEPTH), name))):
                outcomes.append(outcome := Outcome(folder, name))
                with self._marked(folder / (name + DEPTH), outcome) as made, FootageWriter(made.parent) as writer:
                    for stamp_s, rgb, _ in read_frames(folder, name, depth=False):
                        scaled = self._scaled(
                            robot, rgb, robot.link_poses(episode.joints_at(stamp_s)), table_m, outcome
                        )
                        depth_m = scaled.depth_m if scaled else np.zeros(rgb.shape[:2], np.float32)
                        writer.add_depth(name, stamp_s, millimetres(depth_m))
        return outcomes

    def _scaled(
        self, robot: Robot, rgb: np.ndarray, Ts_world_link: np.ndarray, table_m: float | None, outcome: Outcome
    ) -> Scaled | None:
        """With the lens's distortion, as depth is stored."""
        mount, blank = robot.cameras[outcome.camera], np.zeros(rgb.shape[:2], np.float32)
        canvas = Canvas.blank(mount.camera.resized((rgb.shape[1], rgb.shape[0])), mount.pose(Ts_world_link))
        canvas.draw(robot_layer(robot), Ts_world_link, None)
        rgb = mount.rectified(View(rgb, blank)).rgb
        seen = canvas.camera, canvas.T_world_camera, canvas.view().depth_m
        try:
            scaled = to_metres(self.predict(rgb), self.inverse, *seen, table_m)
        except InputError as error:
            outcome.refused, outcome.reason = outcome.refused + 1, str(error)
            return None
        outcome.frames += 1
        outcome.misfit_m += (scaled.misfit_m - outcome.misfit_m) / outcome.frames
        return scaled._replace(depth_m=mount.distorted(View(rgb, scaled.depth_m)).depth_m)

    @contextmanager
    def _marked(self, path: Path, outcome: Outcome) -> Iterator[Path]:
        """Gives the path to write to. The file takes its place only when it is whole, and after its mark."""
        with tempfile.TemporaryDirectory(prefix=".depth-", dir=path.parent) as scratch:
            yield (made := Path(scratch) / path.name)
            if outcome.frames:
                marks = _read_marks(path.parent)
                if is_estimated(path, outcome.camera):
                    path.unlink()
                marks.cameras[outcome.camera] = Mark(model=self.model, sha256=file_digest(made))
                write_whole(path.parent / MARKS_FILE, marks.model_dump_json(indent=1).encode() + b"\n")
                made.replace(path)


def _read_marks(folder: Path) -> Marks:
    return read_yaml(folder / MARKS_FILE, Marks) if (folder / MARKS_FILE).exists() else Marks()


def is_estimated(path: Path, camera: str) -> bool:
    mark = _read_marks(path.parent).cameras.get(camera)
    return mark is not None and path.exists() and mark.sha256 == file_digest(path)
