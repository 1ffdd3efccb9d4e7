"""The table and the room around it."""

import functools

import cv2
import numpy as np
from jaxtyping import UInt8

from physeval_model.geometry.poses import pose
from physeval_model.twin.layout import Solid

TABLE = Solid("box", np.array([0.85, 1.0, 0.03]), pose(np.eye(3), np.array([0.35, 0, -0.03])))
FLOOR_Z_M = -0.75
ROOM_HALF_WIDTH_M = 2.5
ROOM_HEIGHT_M = 3.0
TEXTURE_SIDE = 1024


def room_solids() -> list[Solid]:
    """The floor, then the four walls."""
    wide, high, thin = ROOM_HALF_WIDTH_M, ROOM_HEIGHT_M / 2, 0.1
    boxes = [((wide, wide, thin), (0.0, 0.0, FLOOR_Z_M - thin))]
    for side in (-wide - thin, wide + thin):
        boxes += [((thin, wide, high), (side, 0, FLOOR_Z_M + high)), ((wide, thin, high), (0, side, FLOOR_Z_M + high))]
    return [Solid("box", np.array(half), pose(np.eye(3), np.array(middle))) for half, middle in boxes]


@functools.cache
def table_texture(index: int) -> UInt8[np.ndarray, "side side 3"]:
    """Wood for an even index and mottled stone for an odd one. Nearly white, because the layout tints it."""
    rng = np.random.default_rng(index)

    def noise(rows: int, columns: int) -> np.ndarray:
        coarse = rng.standard_normal((rows, columns)).astype(np.float32)
        return cv2.resize(coarse, (TEXTURE_SIDE, TEXTURE_SIDE), interpolation=cv2.INTER_CUBIC)

    if index % 2:
        pattern = 0.5 * noise(14, 14) + 0.45 * noise(45, 45) + 0.35 * noise(140, 140)
    else:
        across = np.linspace(0, 260, TEXTURE_SIDE, dtype=np.float32)
        pattern = 0.6 * np.sin(across + 3.5 * noise(5, 16)) + 0.5 * noise(3, 22) + 0.5 * noise(14, 220)
        pattern = pattern.T if index % 4 else pattern
    shades = 0.88 + pattern[..., None] * np.array([0.036, 0.042, 0.048], np.float32)
    return np.ascontiguousarray(255 * shades.clip(0, 1), np.uint8)
