"""Pictures by which to judge a calibration."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from physeval_model.calibration.rig import Rig
from physeval_model.calibration.shots import Shot
from physeval_model.geometry.drawing import Canvas
from physeval_model.geometry.overlay import overlay
from physeval_model.recordings.start import write_png
from physeval_model.scene.sighting import robot_layer

TILES, COLUMNS = 6, 3


def write_overlay(rig: Rig, shots: Sequence[Shot], path: Path) -> None:
    """One camera's first shots in a grid. A camera that the rig lacks gets its bare pictures."""
    tiles = []
    for shot in shots[:TILES]:
        tile = shot.view.rgb.copy()
        if shot.name in rig.Ts_link_optical:
            Ts_world_link = rig.link_poses(shot.joints)
            canvas = Canvas.blank(shot.camera, rig.camera_pose(shot.name, Ts_world_link))
            canvas.draw(robot_layer(rig.robot), Ts_world_link, None)
            tile = overlay(shot.view, canvas.nearness)
        caption = np.zeros((18, *tile.shape[1:]), np.uint8)
        cv2.putText(caption, shot.label[-tile.shape[1] // 7 :], (3, 13), cv2.FONT_HERSHEY_SIMPLEX, 0.4, (255,) * 3)
        tiles.append(np.vstack([caption, tile]))
    columns = min(COLUMNS, len(tiles))
    tiles += [np.zeros_like(tiles[0])] * (-len(tiles) % columns)
    path.parent.mkdir(parents=True, exist_ok=True)
    write_png(path, np.vstack([np.hstack(tiles[first : first + columns]) for first in range(0, len(tiles), columns)]))
