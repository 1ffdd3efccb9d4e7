"""One picture of a moment: a column for each camera, with its motion and contact images beneath."""

import functools
from collections.abc import Mapping

import cv2
import numpy as np
from jaxtyping import Float, UInt8

from physeval_model.controls.colours import heatmap
from physeval_model.world import Controls, View

CAPTION_HEIGHT = 40
FRAME_RGB = 18, 20, 26
BLANK_RGB = 74, 80, 94
"""Behind the controls: neither black nor white, which fingers and arms are."""
OVERSAMPLING = 4


def sheet(
    views: Mapping[str, View], controls: Mapping[str, Controls], tile_width: int = 480, caption: str = ""
) -> UInt8[np.ndarray, "height width 3"]:
    """Images of any size are scaled to fit: the controls to a third of the tile's width."""
    columns = []
    for name, view in views.items():
        height = round(tile_width * view.rgb.shape[0] / view.rgb.shape[1])
        tiles = [labelled(view.rgb, tile_width, height, name, 0.5)]
        if name in controls:
            motion, robot_to_scene_m, scene_to_gripper_m = controls[name]
            images = {
                "motion": _on_blank(motion[..., :3], motion[..., 3] > 0),
                "robot to scene": _on_blank(heatmap(robot_to_scene_m), np.isfinite(robot_to_scene_m)),
                "scene to gripper": _on_blank(heatmap(scene_to_gripper_m), np.isfinite(scene_to_gripper_m)),
            }
            pairs = zip(images.items(), np.diff(np.arange(4) * tile_width // 3).tolist(), strict=True)
            tiles.append(
                np.hstack([labelled(image, width, height // 3, label, 0.4) for (label, image), width in pairs])
            )
        columns.append(np.vstack(tiles))
    top, bottom = CAPTION_HEIGHT if caption else 0, max(map(len, columns))
    picture = np.hstack(
        [cv2.copyMakeBorder(c, top, bottom - len(c), 0, 0, cv2.BORDER_CONSTANT, value=FRAME_RGB) for c in columns]
    )
    if caption:
        _write(picture[4:, 2:], caption, 0.68)
    return picture


def _on_blank(rgb: np.ndarray, drawn: np.ndarray) -> np.ndarray:
    blank = np.tile(np.array(BLANK_RGB, np.uint8), (*drawn.shape, 1))
    return cv2.copyTo(rgb, drawn.view(np.uint8), blank)


def labelled(image: np.ndarray, width: int, height: int, label: str, scale: float) -> np.ndarray:
    # Averaging over areas is slow, and is needed only where pixels would otherwise be skipped.
    shrinking = cv2.INTER_AREA if image.shape[1] > 2 * width else cv2.INTER_LINEAR
    tile = cv2.resize(image, (width, height), interpolation=shrinking)
    _write(tile[2:, 2:], label, scale)
    tile[:2] = tile[-2:] = tile[:, :2] = tile[:, -2:] = FRAME_RGB
    return tile


def _write(image: np.ndarray, text: str, scale: float) -> None:
    """White letters on a darkened patch, in the upper left corner."""
    ink = _ink(text, scale)[: image.shape[0], : image.shape[1], None]
    patch = image[: ink.shape[0], : ink.shape[1]]
    patch[:] = (0.35 * patch + 0.65 * np.array(FRAME_RGB, np.float32)) * (1 - ink) + 245 * ink


@functools.lru_cache(maxsize=32)
def _ink(text: str, scale: float) -> Float[np.ndarray, "height width"]:
    """Drawn large and shrunk, because OpenCV's strokes come only in whole pixels."""
    font, size, stroke = cv2.FONT_HERSHEY_SIMPLEX, OVERSAMPLING * scale, round(2.6 * OVERSAMPLING * scale)
    (width, height), _ = cv2.getTextSize(text, font, size, stroke)
    large = np.zeros((round(1.8 * height), width + height), np.uint8)
    cv2.putText(large, text, (height // 2, round(1.25 * height)), font, size, (255,), stroke)
    return cv2.resize(large, None, fx=1 / OVERSAMPLING, fy=1 / OVERSAMPLING, interpolation=cv2.INTER_AREA) / np.float32(
        255
    )
