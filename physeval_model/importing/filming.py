"""Putting a recording's frames into footage, and counting those that cannot go there."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from physeval_model.errors import InputError
from physeval_model.importing.reading import Ledger
from physeval_model.recordings.footage import TICK_S, FootageWriter, Frame
from physeval_model.recordings.pictures import JPEG_BEGINS, JPEG_ENDS, decode_picture, picture_size
from physeval_model.world import MAX_IMAGE_SIDE, Size


class _Form(NamedTuple):
    size: Size
    is_jpeg: bool
    has_depth: bool


class Filming:
    def __init__(self, writer: FootageWriter, ledger: Ledger, until_s: float = math.inf) -> None:
        self._writer, self._ledger, self._until_s = writer, ledger, until_s
        self._forms: dict[str, _Form] = {}
        self._ticks: dict[str, int] = {}

    def add(self, camera: str, stamp_s: float, colour: np.ndarray | bytes, depth_mm: np.ndarray | None = None) -> None:
        """`colour` is RGB, or an image file's bytes. A JPEG is kept as it is."""
        if why := self._added(camera, round(stamp_s / TICK_S), colour, depth_mm):
            self._ledger.drop(f"frames of {camera}", why)

    def _added(self, camera: str, tick: int, colour: np.ndarray | bytes, depth_mm: np.ndarray | None) -> str:
        if tick < 0 or (stamp_s := float(tick * TICK_S)) > self._until_s:
            return "before the episode begins" if tick < 0 else "after the last joint state"
        if tick <= self._ticks.get(camera, -1):
            return "not stamped later than the one before"
        image, size = _opened(colour) if isinstance(colour, bytes) else (colour, (colour.shape[1], colour.shape[0]))
        if image is None or not 0 < min(size) <= max(size) <= MAX_IMAGE_SIDE:
            return f"not a whole image of up to {MAX_IMAGE_SIDE} pixels a side"
        if depth_mm is not None and depth_mm.shape[::-1] != size:
            self._ledger.drop(f"depth images of {camera}", "of another size than the colour, so not aligned to it")
            depth_mm = None
        form = _Form(size, isinstance(image, bytes), depth_mm is not None)
        if self._forms.setdefault(camera, form) != form:
            return "of another size or format than the first"
        self._ticks[camera] = tick
        if isinstance(image, bytes):
            self._writer.add_jpeg(camera, stamp_s, image, size)
        else:
            self._writer.add(camera, Frame(stamp_s, np.ascontiguousarray(image), None))
        if depth_mm is not None:
            self._writer.add_depth(camera, stamp_s, np.ascontiguousarray(depth_mm))
        return ""


def _opened(file: bytes) -> tuple[np.ndarray | bytes | None, Size]:
    """A JPEG stays bytes, less any padding. None is a file that is cut short, or no image."""
    try:
        if file.startswith(JPEG_BEGINS):
            return file[: file.rfind(JPEG_ENDS) + len(JPEG_ENDS)], picture_size(file, "A frame")
        rgb = decode_picture(file, cv2.IMREAD_COLOR_RGB | cv2.IMREAD_IGNORE_ORIENTATION, "A frame")
    except InputError:
        return None, (0, 0)
    return rgb, (rgb.shape[1], rgb.shape[0])
