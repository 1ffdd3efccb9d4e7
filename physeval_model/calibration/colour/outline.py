"""What a camera learns from the robot's outline: wherever the drawn robot hides something, the video has an edge."""

from collections.abc import Sequence

import cv2
import numpy as np
from jaxtyping import Float

from physeval_model.calibration.colour.adjustment import Evidence, trust
from physeval_model.calibration.colour.film import Film
from physeval_model.calibration.colour.guess import Guess
from physeval_model.calibration.colour.mechanism import Mechanism, Shots
from physeval_model.geometry.drawing import Canvas
from physeval_model.geometry.poses import invert, transform

POINTS_PER_STILL = 250
STEP_M = 0.02
"""The least step in depth that counts as an outline."""
CLEAR_EDGE = 12.0
"""In colour levels per pixel. A stronger edge is little more likely to be the robot's."""
PLACE_PX = 24
"""Points of one link that fall this near each other, in whichever stills, share their errors and count as one."""
MARGIN_PX = 6
MESH_ERROR_M = 0.001
"""Close to the camera, this is many pixels."""


class Outline:
    """Points on the robot's outline in some stills. They stay on their links while the guess changes a little."""

    def __init__(
        self, mechanism: Mechanism, film: Film, guess: Guess, errors: np.ndarray, stills: Sequence[int]
    ) -> None:
        self._mechanism, self._film, self._frames = mechanism, film, np.array(stills)
        shots = Shots(mechanism, errors, film, guess, self._frames)
        drawn = [_drawn(mechanism, guess, *Ts) for Ts in zip(shots.Ts_world_camera, shots.Ts_world_link, strict=True)]
        self._shots = np.repeat(np.arange(len(drawn)), [len(links) for links, *_ in drawn])
        self.links, pixels, self._normals, points_world = (np.concatenate(a) for a in zip(*drawn, strict=True))
        self._points_link = (
            invert(shots.Ts_world_link)[self._shots, self.links] @ np.insert(points_world, 3, 1, 1)[..., None]
        )
        places = np.column_stack([self.links, pixels // PLACE_PX])
        _, place, counts = np.unique(places, axis=0, return_inverse=True, return_counts=True)
        self.weights = 1 / counts[place.ravel()]
        depths_m = shots.in_camera(self._shots, points_world)[:, 2]
        self._precisions = self.weights / (0.5 + (guess.focal_px[0] * MESH_ERROR_M / depths_m) ** 2)
        self.clips = film.clips[self._frames[self._shots]]

    def evidence(self, guess: Guess, errors: np.ndarray, reach_px: int) -> Evidence:
        """From the nearest clear edge within reach of each point."""
        pixels, slopes = self._project(guess, errors)
        strengths = self._strengths(pixels, reach_px)
        clarity = strengths / (strengths + CLEAR_EDGE)
        misses_px, chosen = _peaks(strengths, clarity * np.exp(-((np.arange(-reach_px, reach_px + 1) / reach_px) ** 2)))
        weights = self._precisions * 2 * clarity[np.arange(len(chosen)), chosen] * trust(misses_px, 0.6 * reach_px)
        return Evidence.of(misses_px, np.einsum("ni,nik->nk", self._normals, slopes), weights)

    def misses_px(self, guess: Guess, errors: np.ndarray, reach_px: int) -> Float[np.ndarray, " point"]:
        """To the strongest edge within reach, with no preference for a near one."""
        strengths = self._strengths(self._project(guess, errors)[0], reach_px)
        return np.abs(_peaks(strengths, strengths)[0])

    def _project(self, guess: Guess, errors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        shots = Shots(self._mechanism, errors, self._film, guess, self._frames)
        points_world = (shots.Ts_world_link[self._shots, self.links] @ self._points_link)[:, :3, 0]
        return shots.project(self._shots, self.links, points_world)[::2]

    def _strengths(self, pixels: np.ndarray, reach_px: int) -> Float[np.ndarray, "point offset"]:
        """The change in colour across the outline, averaged along it, at each offset from it."""
        across = np.arange(-reach_px - 1, reach_px + 2)[:, None] * self._normals[:, None]
        along = np.array([-2.0, 0, 2])[:, None] * self._normals[:, None, ::-1] * (1, -1)
        places = ((pixels[:, None] + along)[:, :, None] + across[:, None]).astype(np.float32)
        colours = np.zeros((len(pixels), across.shape[1], 3), np.float32)
        for shot in np.unique(self._shots):
            own, still = self._shots == shot, self._film.stills[self._frames[shot]]
            sampled = cv2.remap(
                still, places[own].reshape(own.sum(), -1, 2), None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE
            )  # type: ignore[call-overload]
            colours[own] = sampled.reshape(own.sum(), 3, -1, 3).mean(axis=1, dtype=np.float32)
        return np.linalg.norm(colours[:, 2:] - colours[:, :-2], axis=-1) / 2


def _peaks(strengths: np.ndarray, merits: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The offset of the best peak in each row, to a fraction of a pixel, and its column. With none, the first."""
    left, middle, right = strengths[:, :-2], strengths[:, 1:-1], strengths[:, 2:]
    best = (merits[:, 1:-1] * ((middle >= left) & (middle > right))).argmax(axis=1)
    a, b, c = (side[np.arange(len(best)), best] for side in (left, middle, right))
    fraction = np.clip((c - a) / np.maximum(2 * (2 * b - a - c), 1e-6), -0.5, 0.5)
    return best + 1 + fraction - strengths.shape[1] // 2, best + 1


def _drawn(mechanism: Mechanism, guess: Guess, T_world_camera: np.ndarray, Ts_world_link: np.ndarray) -> tuple:
    """The links, pixels, outward normals and places in the world of points on one still's outline."""
    camera = guess.pinhole
    canvas = Canvas.blank(camera, T_world_camera)
    faces, nearness = canvas.draw(mechanism.layer, Ts_world_link, None), canvas.nearness
    behind = cv2.erode(nearness, cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3)))
    stepping = nearness - behind > STEP_M * nearness * behind
    rows, columns = np.add(np.nonzero(stepping[MARGIN_PX:-MARGIN_PX, MARGIN_PX:-MARGIN_PX]), MARGIN_PX)
    # Stands and masts are drawn roughly in URDFs, and a false match on one would be the same in every still.
    moving = mechanism.robot.kinematics.moves.any(axis=0)[mechanism.layer.body_of_face[faces[rows, columns]]]
    rows, columns = rows[moving], columns[moving]
    chosen = np.linspace(0, len(rows), min(len(rows), POINTS_PER_STILL), endpoint=False).astype(int)
    rows, columns = rows[chosen], columns[chosen]
    around = np.mgrid[-3:4, -3:4].reshape(2, -1)
    around = around[:, np.hypot(*around) < 3.3]
    middle = (nearness[rows, columns] + behind[rows, columns]) / 2
    outward = (nearness[rows[:, None] + around[0], columns[:, None] + around[1]] < middle[:, None]) @ around[::-1].T
    lengths = np.linalg.norm(outward, axis=1)
    # Beside a slit or a speck, the outline has no direction.
    clear = lengths > 12
    rows, columns, normals = rows[clear], columns[clear], outward[clear] / lengths[clear, None]
    # On average, the last pixel's centre is this far inside.
    pixels = np.column_stack([columns, rows]) + normals * np.abs(normals).max(axis=1, keepdims=True) / 2
    rays = np.insert((pixels - (camera.cx, camera.cy)) / (camera.fx, camera.fy), 2, 1, axis=1)
    points_world = transform(T_world_camera, rays / nearness[rows, columns, None])
    return mechanism.layer.body_of_face[faces[rows, columns]], pixels, normals, points_world
