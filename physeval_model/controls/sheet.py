"""One picture of a moment: a column for each camera, with its motion and contact images beneath."""

from collections.abc import Mapping

import cv2
import numpy as np
from jaxtyping import UInt8

from physeval_model.controls.colours import heatmap
from physeval_model.world import Controls, View

CAPTION_HEIGHT = 28


def sheet(
    views: Mapping[str, View], controls: Mapping[str, Controls], tile_width: int = 480, caption: str = ""
) -> UInt8[np.ndarray, "height width 3"]:
    """Images of any size are scaled to fit: the controls to a third of the tile's width."""
    columns = []
    for name, view in views.items():
        height = round(tile_width * view.rgb.shape[0] / view.rgb.shape[1])
        tiles = [_tile(view.rgb, tile_width, height, name)]
        if name in controls:
            motion, robot_to_scene_m, scene_to_gripper_m = controls[name]
            images = {
                "motion": motion[..., :3],
                "robot to scene": heatmap(robot_to_scene_m),
                "scene to gripper": heatmap(scene_to_gripper_m),
            }
            widths = np.diff(np.arange(4) * tile_width // 3)
            pairs = zip(images.items(), widths, strict=True)
            tiles.append(np.hstack([_tile(image, width, height // 3, label) for (label, image), width in pairs]))
        columns.append(np.vstack(tiles))
    top, bottom = CAPTION_HEIGHT if caption else 0, max(map(len, columns))
    picture = np.hstack([np.pad(column, ((top, bottom - len(column)), (0, 0), (0, 0))) for column in columns])
    _write(picture, caption, 0.6)
    return picture


def _tile(image: np.ndarray, width: int, height: int, label: str) -> np.ndarray:
    tile = cv2.resize(image, (int(width), height), interpolation=cv2.INTER_AREA)
    _write(tile, label, 0.42)
    return cv2.rectangle(tile, (-1, -1), (int(width) - 1, height - 1), (40, 40, 40))


def _write(image: np.ndarray, text: str, scale: float) -> None:
    for colour, thickness in ((0, 0, 0), 3), ((255, 255, 255), 1):
        cv2.putText(
            image, text, (6, round(32 * scale)), cv2.FONT_HERSHEY_SIMPLEX, scale, colour, thickness, cv2.LINE_AA
        )
