"""An HDF5 episode as ALOHA, Mobile ALOHA and Cobot Magic save it. It has no stamps."""

from pathlib import Path

import cv2
import h5py
import numpy as np

from physeval_model.errors import InputError
from physeval_model.importing.camera_names import match_cameras
from physeval_model.importing.columns import joined, to_robot
from physeval_model.importing.filming import Filming
from physeval_model.importing.overrides import NO_ACTION, Overrides
from physeval_model.importing.reading import MOST_SECONDS, Ledger, Reading
from physeval_model.recordings.footage import FootageWriter
from physeval_model.recordings.pictures import MOST_BYTES, decode_picture
from physeval_model.recordings.start import millimetres
from physeval_model.robot.robot import Robot

STATE, ACTION, IMAGES, DEPTHS = "observations/qpos", "action", "observations/images", "observations/images_depth"
MOST_NUMBERS = 100 * 50 * MOST_SECONDS
FARTHEST_M = 30
"""Floats that are mostly beyond it are millimetres."""


def read_aloha(path: Path, robot: Robot, overrides: Overrides, footage: Path, ledger: Ledger) -> Reading:
    try:
        with h5py.File(path, "r") as file:
            return _read(file, robot, overrides, footage, ledger)
    except (OSError, RuntimeError, KeyError) as error:  # h5py's, for a damaged file
        raise InputError(f"{path} is cut short, or is no HDF5 file: {error}") from error


def _read(file: h5py.File, robot: Robot, overrides: Overrides, footage: Path, ledger: Ledger) -> Reading:
    def read(key: str) -> np.ndarray:
        if not isinstance(data := file.get(key), h5py.Dataset) or not data.ndim or not 0 < data.size <= MOST_NUMBERS:
            names: list[str] = []
            file.visititems(lambda name, item: names.append(name) if isinstance(item, h5py.Dataset) else None)
            raise InputError(f"It has no rows of joints in '{key}'. For --state and --action: {', '.join(names)}.")
        return data[()]

    actions = () if overrides.action == (NO_ACTION,) else overrides.action or [ACTION] * (ACTION in file)
    state, action = joined(overrides.state or [STATE], read, {}), joined(actions, read, {})
    assert state is not None
    if not (rate_hz := overrides.rate_hz or float(file.attrs.get("fps", file.attrs.get("frame_rate", 0)))) > 0:
        rate_hz = robot.profile.rate_hz
        ledger.note(f"It gives no rate, so the profile's {rate_hz:g} Hz is assumed. For ALOHA itself, give --rate 50.")
    stamps_s = np.arange(len(state.values)) / rate_hz
    joints, commands, order = to_robot(robot, stamps_s, state, action, overrides, ledger)

    cameras = match_cameras(robot, list(file.get(IMAGES, ())), overrides, ledger)
    # These recorders hand RGB to OpenCV's encoder, which takes it for BGR.
    compressed = any(file[IMAGES][key].ndim < 4 for key in cameras.values())
    with FootageWriter(footage, overrides.bgr != compressed) as writer:
        film = Filming(writer, ledger, stamps_s[-1] + robot.period_s / 2)
        for camera, key in cameras.items():
            images, depths = file[IMAGES][key], file.get(f"{DEPTHS}/{key}")
            if short := [data for data in (images, depths) if data is not None and len(data) < len(stamps_s)]:
                raise InputError(f"{short[0].name} has {len(short[0])} frames, for {len(stamps_s)} rows of joints.")
            for data in (images, depths):
                if data is not None and data.nbytes > MOST_BYTES * len(data):
                    raise InputError(f"{data.name} has frames of {data.shape[1:]}, which is past the limit.")
            if images.ndim > 2 and (images.ndim, images.shape[-1], images.dtype) != (4, 3, np.uint8):
                raise InputError(f"{images.name} is {images.dtype} {images.shape}, and must be bytes (frame, h, w, 3).")
            for row, stamp_s in enumerate(stamps_s):
                colour = images[row] if images.ndim == 4 else bytes(images[row])
                depth_mm = None if depths is None else _depth_mm(depths[row])
                film.add(camera, stamp_s - overrides.delay_s(camera), colour, depth_mm)
    return Reading(joints, commands, order, cameras)


def _depth_mm(depth: np.ndarray | bytes) -> np.ndarray:
    """From millimetres in whole numbers, either unit in floats, or a PNG's bytes."""
    if isinstance(depth, bytes) or depth.ndim == 1:
        decoded = decode_picture(bytes(depth), cv2.IMREAD_UNCHANGED, f"A frame of {DEPTHS}")
        if decoded.dtype != np.uint16:
            raise InputError(f"{DEPTHS} is compressed, and not as 16-bit PNG.")
        return decoded
    if depth.dtype.itemsize == 1:
        raise InputError(f"{DEPTHS} has 8 bits, which is a picture of depth. It must hold millimetres or metres.")
    depth = depth.reshape(depth.shape[:2])
    if depth.dtype.kind == "f":
        depth = np.nan_to_num(depth.astype(np.float32), posinf=0, neginf=0)
        in_mm = (depth > FARTHEST_M).sum() > (depth > 0).sum() / 2
        return millimetres(depth / 1000 if in_mm else depth)
    return depth.astype(np.uint16, copy=False)
