"""A start on disk: `joints.yaml`, `start.json`, and for each camera `NAME.png` and perhaps `NAME.depth.png`."""

import json
from pathlib import Path
from typing import Any, Literal

import cv2
import numpy as np
import yaml
from pydantic import BaseModel, FiniteFloat, TypeAdapter, ValidationError

from physeval_model.bundled import SHARE
from physeval_model.errors import InputError
from physeval_model.recordings.pictures import read_picture
from physeval_model.user_folder import expanded
from physeval_model.whole_files import write_whole
from physeval_model.world import Start, View
from physeval_model.yaml_files import MOST_YAML_BYTES, read_text, read_yaml

STARTS = SHARE / "config" / "starts"
LAYOUT_FILE, INFO_FILE = "twin.json", "start.json"


class StartInfo(BaseModel):
    """A start with no such file has the defaults."""

    format: Literal[1] = 1
    episode: str | None = None
    """The recording that begins with it: an episode's file, relative to the start's folder."""
    held_out: bool = False
    """Whether that episode is kept from training."""


def read_start_info(folder: Path) -> StartInfo:
    return read_yaml(folder / INFO_FILE, StartInfo) if (folder / INFO_FILE).exists() else StartInfo()


def source_episode(folder: Path) -> Path | None:
    """The episode that a start was made from, if any. Its file may have gone since."""
    episode = read_start_info(folder).episode
    return None if episode is None else (folder / episode).resolve()


def read_start(name: str | Path) -> Start:
    """A bundled start by name, or a folder. The world that takes it checks it against the robot."""
    bundled = {path.name: path for path in STARTS.glob("*")}
    folder = bundled.get(str(name), expanded(name))
    if not folder.is_dir():
        raise InputError(f"Start '{name}' is neither a folder nor a bundled start ({', '.join(sorted(bundled))}).")
    read_start_info(folder)
    joints = read_yaml(folder / "joints.yaml", dict[str, FiniteFloat])
    names = {path.stem.removesuffix(".depth") for path in folder.glob("*.png")}
    # No camera's name has a dot, but a mask's or a hidden file's does.
    cameras = sorted(camera for camera in names if "." not in camera)
    views = {camera: _read_view(folder / f"{camera}.png", folder / f"{camera}.depth.png") for camera in cameras}
    return Start(joints, views, str(folder), _read_layout(folder / LAYOUT_FILE))


def write_start(start: Start, folder: Path, info: StartInfo | None = None) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for camera, view in start.views.items():
        write_png(folder / f"{camera}.png", view.rgb)
        if view.depth_m.any():
            write_png(folder / f"{camera}.depth.png", millimetres(view.depth_m))
    (folder / INFO_FILE).write_text((info or StartInfo()).model_dump_json(exclude_none=True) + "\n")
    if start.layout is not None:
        (folder / LAYOUT_FILE).write_text(json.dumps(start.layout, indent=1) + "\n")
    # Last, so that a folder with this file is whole.
    joints = {name: float(position) for name, position in start.joints.items()}
    write_whole(folder / "joints.yaml", yaml.safe_dump(joints, sort_keys=False).encode())


def millimetres(depth_m: np.ndarray) -> np.ndarray:
    """Depth as cameras and files carry it: 16-bit millimetres, 0 for none."""
    return cv2.multiply(depth_m, 1000.0, dtype=cv2.CV_16U)  # type: ignore[call-overload]


def write_png(path: Path, image: np.ndarray) -> None:
    """Write RGB, RGBA or one channel."""
    if image.ndim == 3:
        image = cv2.cvtColor(image, cv2.COLOR_RGB2BGR if image.shape[2] == 3 else cv2.COLOR_RGBA2BGRA)
    path.write_bytes(cv2.imencode(".png", image)[1].tobytes())


def _read_view(rgb_path: Path, depth_path: Path) -> View:
    rgb = read_picture(rgb_path, cv2.IMREAD_COLOR_RGB)
    if not depth_path.exists():
        return View(rgb, np.zeros(rgb.shape[:2], np.float32))
    depth_mm = read_picture(depth_path, cv2.IMREAD_UNCHANGED)
    if depth_mm.dtype != np.uint16 or depth_mm.ndim != 2:
        raise InputError(f"{depth_path} must be a 16-bit, one-channel image in millimetres.")
    return View(rgb, depth_mm.astype(np.float32) / 1000)


def _read_layout(path: Path) -> dict[str, Any] | None:
    if not path.exists():
        return None
    try:
        return TypeAdapter(dict[str, Any]).validate_json(read_text(path, MOST_YAML_BYTES))
    except ValidationError as error:
        raise InputError(f"{path} is not valid JSON: {error.errors()[0]['msg']}.") from error
