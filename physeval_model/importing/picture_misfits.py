"""How badly the links' poses explain what changed between two pictures of a calibrated camera."""

from collections.abc import Callable

import cv2
import numpy as np
from jaxtyping import Float

from physeval_model.importing.watching import Pair
from physeval_model.robot.robot import MountedCamera, Robot

LEAST_POINTS = 12
NEAREST_M = 0.08
FAR_FROM_ROBOT_RAD = 0.25

Misfit = Callable[[Float[np.ndarray, "guess 2 link 4 4"]], Float[np.ndarray, " guess"]]
"""Of one pair of pictures, from the links' poses in both."""


def from_the_wrist(robot: Robot, mounted: MountedCamera, pair: Pair) -> Misfit | None:
    """How far corners land from where any depth would put them, against how far they go."""
    if (corners := cv2.goodFeaturesToTrack(pair.greys[0], 80, 0.02, 5)) is None:
        return None
    landed, found, _ = cv2.calcOpticalFlowPyrLK(*pair.greys, corners, corners.copy(), winSize=(15, 15))
    back = cv2.calcOpticalFlowPyrLK(*pair.greys[::-1], landed, landed.copy(), winSize=(15, 15))[0]
    # The fingers go with the camera, and tell nothing.
    kept = (
        (found > 0)
        & (np.linalg.norm(back - corners, axis=-1) < 0.3)
        & (np.linalg.norm(landed - corners, axis=-1) > 0.5)
    )
    if kept.sum() < LEAST_POINTS:
        return None
    before, after = (_rays(mounted, pair, pixels[kept]) for pixels in (corners, landed))

    def misfit(Ts_world_link: np.ndarray) -> np.ndarray:
        Ts = mounted.pose(Ts_world_link)
        T = np.linalg.inv(Ts[:, 1]) @ Ts[:, 0]
        turned = before @ T[:, :3, :3].swapaxes(-1, -2)
        far, near = (
            p[..., :2] / np.maximum(p[..., 2:], 0.01) for p in (turned, NEAREST_M * turned + T[:, None, :3, 3])
        )
        along = np.clip(np.sum((after[:, :2] - far) * (near - far), -1) / (np.sum((near - far) ** 2, -1) + 1e-12), 0, 1)
        misses = np.linalg.norm(far + along[..., None] * (near - far) - after[:, :2], axis=-1)
        return np.median(misses, axis=-1) / np.median(np.linalg.norm(after - before, axis=-1))

    return misfit


def from_outside(robot: Robot, mounted: MountedCamera, pair: Pair) -> Misfit | None:
    """How far the pixels that changed are from the links that moved."""
    pixels = np.argwhere(cv2.absdiff(*pair.greys) > 25)[:, ::-1]
    if len(pixels) < LEAST_POINTS:
        return None
    rays = _rays(mounted, pair, pixels[:: len(pixels) // 30 + 1])[:, :2]
    if not (links := [index for index, meshes in enumerate(robot.meshes) if meshes]):
        return None
    vertices = (np.concatenate([mesh.vertices for mesh in robot.meshes[link]]) for link in links)
    points = np.stack([own[np.linspace(0, len(own) - 1, 16).astype(int)] for own in vertices])

    def misfit(Ts_world_link: np.ndarray) -> np.ndarray:
        Ts = np.linalg.inv(mounted.pose(Ts_world_link))[:, :, None] @ Ts_world_link[:, :, links]
        seen = points @ Ts[..., :3, :3].swapaxes(-1, -2) + Ts[..., None, :3, 3]
        before, after = (seen[..., :2] / np.maximum(seen[..., 2:], 1e-3)).reshape(len(Ts), 2, -1, 2).swapaxes(0, 1)
        moving = np.where(np.linalg.norm(after - before, axis=-1, keepdims=True) > 1e-3, after, np.inf)
        distances = np.linalg.norm(moving[:, None] - rays[:, None], axis=-1).min(axis=-1)
        return np.median(distances, axis=-1) / FAR_FROM_ROBOT_RAD

    return misfit


def _rays(mounted: MountedCamera, pair: Pair, pixels: np.ndarray) -> Float[np.ndarray, "point 3"]:
    """Through the raw camera's matrix. The distortion that this leaves out is small beside a reversed joint."""
    height, width = pair.greys[0].shape
    camera = (mounted.lens.raw if mounted.lens else mounted.camera).resized((width, height))
    return np.column_stack([(pixels - (camera.cx, camera.cy)) / (camera.fx, camera.fy), np.ones(len(pixels))])
