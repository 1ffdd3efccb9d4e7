"""Labelled episodes to train a judge on, from a study or from folders of pictures."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote

import cv2
import numpy as np

from physeval_model.errors import InputError
from physeval_model.evaluation.judges.last_frames import FOLDER, last_frames_folder
from physeval_model.evaluation.tables import read_labels
from physeval_model.recordings.pictures import read_picture

SUFFIXES = ".png", ".jpg", ".jpeg", ".webp", ".bmp"


@dataclass(frozen=True)
class Example:
    name: str
    start: str
    success: bool
    pictures: dict[str, Path]
    """The last frame of each camera."""

    def read(self, cameras: Sequence[str]) -> list[np.ndarray]:
        return [read_picture(self.pictures[camera], cv2.IMREAD_COLOR_RGB) for camera in cameras]


def study_examples(study: Path, labels: Path, task: str | None) -> list[Example]:
    if not (study / FOLDER).is_dir():
        raise InputError(f"{study} has no {FOLDER} folder. Give the folder that `physeval evaluate --out` wrote.")
    labelled = [outcome for outcome in read_labels(labels) if outcome.success is not None]
    tasks = list(dict.fromkeys(outcome.task for outcome in labelled))
    if len(tasks) > 1 if task is None else task not in tasks:
        raise InputError(
            f"A judge is for one task. Give --task one of those in {labels}: {', '.join(tasks) or 'none'}."
        )
    examples = []
    for outcome in (outcome for outcome in labelled if task in (None, outcome.task)):
        name = f"{outcome.policy} from start {outcome.start}" + (f", repeat {outcome.repeat}" if outcome.repeat else "")
        if not (folder := last_frames_folder(study, outcome)).is_dir():
            raise InputError(
                f"{labels} labels an episode of which {study} has no last frames: task {outcome.task}, policy {name}. "
                "It ended in an error, or is of another study."
            )
        examples.append(Example(name, outcome.start, bool(outcome.success), _by_camera(folder)))
    return examples


def folder_examples(folder: Path, success: bool, cameras: Sequence[str]) -> list[Example]:
    """An episode is a folder with a picture named after each camera, or one picture from the only camera."""
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder.")
    episodes = {path: _by_camera(path) for path in _visible(folder) if path.is_dir()}
    for path in _pictures(folder):
        if len(cameras) != 1:
            raise InputError(f"Give --camera once, to say which of the robot's cameras took {path}.")
        episodes[path] = {cameras[0]: path}
    return [Example(f"{folder.name}/{p.name}", str(p), success, pictures) for p, pictures in episodes.items()]


def shared_cameras(examples: Sequence[Example], chosen: Sequence[str]) -> list[str]:
    """The chosen cameras, or else all. Every example must have a picture from each."""
    cameras = sorted(set(chosen) or {camera for example in examples for camera in example.pictures})
    for example in examples:
        if not example.pictures:
            raise InputError(f"{example.name} holds no picture ({', '.join(SUFFIXES)}).")
        if missing := [camera for camera in cameras if camera not in example.pictures]:
            raise InputError(
                f"{example.name} has no picture from camera '{missing[0]}', only from {', '.join(example.pictures)}. "
                "Choose cameras with --camera."
            )
    return cameras


def _by_camera(folder: Path) -> dict[str, Path]:
    return {unquote(path.stem): path for path in _pictures(folder)}


def _pictures(folder: Path) -> list[Path]:
    files = (path for path in _visible(folder) if path.is_file())
    return [path for path in files if path.suffix.lower() in SUFFIXES and not path.stem.endswith(".depth")]


def _visible(folder: Path) -> list[Path]:
    return sorted(path for path in folder.iterdir() if not path.name.startswith("."))
