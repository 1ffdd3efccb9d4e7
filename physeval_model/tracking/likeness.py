"""What a part looks like, and whether a camera shows it at some pose."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
from jaxtyping import Bool, UInt8
from scipy.ndimage import binary_dilation

from physeval_model.geometry.poses import displace, invert, transform
from physeval_model.scene.scene import Scene
from physeval_model.tracking.glances import NEAREST_M, Glance, noise_m
from physeval_model.tracking.relief import Relief, Surface, probe

SHADES = np.geomspace(0.4, 1.8, 16)
"""A face that turns, or falls into the hand's shadow, is this many times as bright."""
RARE_COLOUR = 0.01
ROUND_M = 0.0018
MISPLACED_M = 0.004
"""Beyond the depth's noise."""


class Likeness(NamedTuple):
    relief: Relief
    radius_m: float
    palette: Bool[np.ndarray, "16 16 16"]
    telling_turns: Bool[np.ndarray, " 3"]
    """The part's own axes about which a turn changes its shape: none of a ball's, and two of a can's."""

    def matches(self, colours: UInt8[np.ndarray, "point 3"]) -> Bool[np.ndarray, " point"]:
        return self.palette[tuple((colours >> 4).T)]

    def votes(self, glances: Sequence[Glance], T_world_part: np.ndarray, surface: Surface) -> tuple[int, int]:
        """How many of its points the cameras see in their place, and how many they see through."""
        confirmed = refuted = 0
        for camera, T_world_camera, view, *_ in glances:
            T = invert(T_world_camera) @ T_world_part
            points, normals = transform(T, surface.points), surface.normals @ T[:3, :3].T
            pixels = np.rint(camera.project(points))
            facing = np.sum(points * normals, axis=1) < -0.5 * np.linalg.norm(points, axis=1)
            shown = facing & (points[:, 2] > NEAREST_M) & ((pixels >= 0) & (pixels < camera.size)).all(axis=1)
            (columns, rows), due_m = pixels[shown].astype(int).T, points[shown, 2]
            beyond_m, slack_m = view.depth_m[rows, columns] - due_m, MISPLACED_M + 2 * noise_m(due_m)
            alike = self.matches(view.rgb[rows, columns])
            confirmed += np.count_nonzero(alike & (np.abs(beyond_m) < slack_m))
            refuted += np.count_nonzero(beyond_m > np.where(alike, slack_m, slack_m / 3))
        return confirmed, refuted


def likeness_of(scene: Scene, index: int) -> Likeness:
    part, relief, same = scene.parts[index], Relief(scene.parts[index]), np.eye(4)
    points = relief.rebuilt.points

    def telling(axis: np.ndarray) -> bool:
        turned = displace(same, np.array([[0, 0, 0, *axis * angle] for angle in (0.6, 1.3)]))
        return max(np.quantile(np.abs(probe(scene.fields, index, T, points)[:, 0]), 0.9) for T in turned) > ROUND_M

    turns = np.array([not part.is_ball and telling(axis) for axis in np.eye(3)])
    return Likeness(relief, float(np.linalg.norm(points, axis=1).max()), _palette(scene, index), turns)


def _palette(scene: Scene, index: int) -> np.ndarray:
    outer, inner = [], []
    for name, sighting in scene.sightings.items():
        own = scene.labels[name] == index
        outer.append(sighting.rgb[own])
        # At its outline, depth that belongs to the part meets the table's colour.
        inner.append(sighting.rgb[cv2.erode(own.view(np.uint8), np.ones((5, 5), np.uint8)).view(bool)])
    colours = np.concatenate(inner if sum(map(len, inner)) > 20 else outer)
    bins, counts = np.unique(colours >> 4, axis=0, return_counts=True)
    usual = 16 * bins[counts >= RARE_COLOUR * counts.max(initial=0)] + 8.0
    palette = np.zeros((16,) * 3, bool)
    palette[tuple(np.minimum(SHADES[:, None, None] * usual // 16, 15).astype(int).reshape(-1, 3).T)] = True
    return binary_dilation(palette)
