"""First guesses for a camera on a moving link: those under which the corners it passes stand still."""

import numpy as np
from scipy.optimize import least_squares
from scipy.spatial.transform import Rotation

from physeval_model.calibration.colour.film import Film
from physeval_model.calibration.colour.guess import Guess
from physeval_model.geometry.poses import invert, pose
from physeval_model.robot.robot import Robot

HOPS = 250
ROTATIONS = 600
POLISHED = 8
NEARNESS_PER_M = (0.2, 15.0)
MOUNT_M = 0.15
"""About how far a camera is from its link's origin."""


def search_wrist(robot: Robot, film: Film, blank: Guess) -> Guess:
    frames, pixels = film.hops(HOPS, longest=4)
    Ts_world_link = robot.link_poses(film.joints_at(frames))[:, :, film.link]
    Ts_later_earlier = invert(Ts_world_link[:, 1]) @ Ts_world_link[:, 0]
    turns, shifts_m = Ts_later_earlier[:, :3, :3], Ts_later_earlier[:, :3, 3]
    rays = blank.rays(pixels.reshape(-1, 2)).reshape(-1, 2, 3)
    slack = (2 + 0.1 * np.linalg.norm(pixels[:, 1] - pixels[:, 0], axis=1, keepdims=True)) / blank.focal_px
    zooms = blank.zooms()

    def misses(numbers: np.ndarray) -> np.ndarray:
        """From where each corner would be seen next, at the possible depth that suits it best."""
        rotation, position_m, zoom = Rotation.from_rotvec(numbers[:3]).as_matrix(), numbers[3:6], np.exp(numbers[6])
        seen = rays / (zoom, zoom, 1)
        far = np.einsum("nij,nj->ni", turns, seen[:, 0] @ rotation.T) @ rotation
        parallax = (turns @ position_m + shifts_m - position_m) @ rotation
        gap, closing = (v[:, :2] - seen[:, 1, :2] * v[:, 2:] for v in (far, parallax))
        nearness = np.clip(-(gap * closing).sum(axis=1) / ((closing**2).sum(axis=1) + 1e-12), *NEARNESS_PER_M)[:, None]
        point = far + nearness * parallax
        off = (point[:, :2] / np.maximum(point[:, 2:], 0.05) - seen[:, 1, :2]) * zoom / slack
        return np.concatenate([off.ravel(), position_m / MOUNT_M, numbers[6:] * (2 if len(zooms) > 1 else 1e3)])

    turned = Rotation.random(ROTATIONS, 0).as_rotvec()
    tries = np.array([[*turn, 0, 0, 0, zoom] for turn in turned for zoom in zooms])
    costs = [np.log1p(misses(numbers) ** 2).sum() for numbers in tries]
    fits = [least_squares(misses, tries[i], loss="cauchy", max_nfev=25) for i in np.argsort(costs)[:POLISHED]]
    best = min(fits, key=lambda fit: fit.cost).x
    return blank.placed(pose(Rotation.from_rotvec(best[:3]).as_matrix(), best[3:6]), best[6] * (len(zooms) > 1))
