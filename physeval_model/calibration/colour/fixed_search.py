"""First guesses for a fixed camera: those under which the corners that move are points of the robot.

Nothing here depends on how the robot looks. A hop is a corner seen in two frames; it is explained by the point of the
robot's surface that is drawn near it and moves as it does.
"""

import cv2
import numpy as np
from jaxtyping import Float
from scipy.optimize import least_squares
from scipy.spatial.transform import Rotation

from physeval_model.calibration.colour.film import Film
from physeval_model.calibration.colour.guess import Guess
from physeval_model.geometry.mesh import spread, surface_points
from physeval_model.geometry.poses import difference, invert, pose
from physeval_model.geometry.threads import kernel
from physeval_model.robot.robot import Robot

HOPS = 300
COARSE_POINTS, FINE_POINTS = 150, 1200
DRAWS = 3000
POLISHED = 24
KEPT = 4


class Hops:
    """A camera is seven numbers here: the rotation vector and shift from the world, and the zoom on the blank guess."""

    def __init__(self, robot: Robot, film: Film, blank: Guess) -> None:
        frames, pixels = film.hops(HOPS, longest=6)
        self._blank, self._clips = blank, film.clips[frames[:, 0]]
        self._pixels = pixels - blank.optics[2:4]
        self._lengths_px = np.linalg.norm(pixels[:, 1] - pixels[:, 0], axis=1)
        links, points_link = _surface(robot)
        Ts = robot.link_poses(film.joints_at(frames))[..., :3, :].astype(np.float32)
        self._points = np.empty((len(frames), len(links), 2, 3), np.float32)
        for link in np.unique(links):
            self._points[:, links == link] = np.einsum("heij,pj->hpei", Ts[:, :, link], points_link[links == link])

    def draw(self, rng: np.random.Generator) -> list[np.ndarray]:
        """Cameras that put some fast points of the robot on some long hops."""
        travels = np.linalg.norm(np.diff(self._points[:, :COARSE_POINTS], axis=2)[:, :, 0], axis=-1) ** 3 + 1e-12
        odds = np.cumsum(travels, axis=1) / travels.sum(axis=1, keepdims=True)
        chances = np.sqrt(self._lengths_px + 1) / np.bincount(self._clips)[self._clips]
        drawn = rng.choice(len(odds), (DRAWS, 4), p=chances / chances.sum())
        picks = (odds[drawn, :-1] < rng.random((DRAWS, 4, 1))).sum(axis=-1)
        cameras = []
        for hops, points, zoom in zip(drawn, picks, rng.choice(self._blank.zooms(), DRAWS), strict=True):
            rays = self._pixels[hops].reshape(-1, 2) / (self._blank.focal_px * np.exp(zoom))
            places = self._points[hops, points].reshape(-1, 3).astype(float)
            if min(np.ptp(rays, axis=0).min(), np.ptp(places, axis=0).max()) > 0.05:
                found, turn, shift = cv2.solvePnP(places, rays, np.eye(3), np.zeros(4), flags=cv2.SOLVEPNP_SQPNP)
                cameras += [np.array([*turn[:, 0], *shift[:, 0], zoom])] if found else []
        return cameras

    def explained(self, camera: np.ndarray, count: int, near_px: float, slip: float) -> float:
        """The share of hops, softly counted."""
        return float(np.mean(np.exp(-self._match(camera, count, near_px, slip)[1] / 2)))

    def polished(self, camera: np.ndarray, count: int, near_px: float, slip: float) -> np.ndarray:
        chosen, costs = self._match(camera, count, near_px, slip)
        points = self._points[np.arange(len(chosen)), chosen].reshape(-1, 3).astype(float)
        weights, slack_px = 1 / (1 + costs[:, None] / 3), 1.5 + slip * self._lengths_px[:, None]
        stiffness = 1 if len(self._blank.zooms()) > 1 else 1e3

        def misses(numbers: np.ndarray) -> np.ndarray:
            P = self._projection(numbers)
            seen = points @ P[:, :3].T + P[:, 3]
            off = (seen[:, :2] / np.maximum(seen[:, 2:], 0.05)).reshape(-1, 2, 2) - self._pixels
            both = np.hstack([(off[:, 0] + off[:, 1]) / (2 * near_px), (off[:, 1] - off[:, 0]) / slack_px])
            return np.append(both * weights, numbers[6] * stiffness)

        return least_squares(misses, camera, max_nfev=2, x_scale="jac").x

    def _match(self, camera: np.ndarray, count: int, near_px: float, slip: float) -> tuple[np.ndarray, np.ndarray]:
        slack_px = 1.5 + slip * self._lengths_px
        return _match(self._projection(camera), self._points, count, self._pixels, float(near_px), slack_px)

    def _projection(self, camera: np.ndarray) -> Float[np.ndarray, "3 4"]:
        scales = np.append(self._blank.focal_px * np.exp(camera[6]), 1)
        return scales[:, None] * np.column_stack([cv2.Rodrigues(camera[:3])[0], camera[3:6]])


def search_fixed(robot: Robot, film: Film, blank: Guess) -> list[Guess]:
    """A few that differ, the best first."""
    hops = Hops(robot, film, blank)
    cameras = hops.draw(np.random.default_rng(0))
    for count, near_px, slip, most, rounds in (
        (COARSE_POINTS, 50, 0.25, 4 * POLISHED, 3),
        (COARSE_POINTS, 30, 0.15, POLISHED, 8),
        (FINE_POINTS, 15, 0.08, 2 * KEPT, 12),
    ):
        cameras = _distinct(sorted(cameras, key=lambda c: -hops.explained(c, count, near_px, slip)), most)
        for _ in range(rounds):
            cameras = [hops.polished(camera, count, near_px, slip) for camera in cameras]
    cameras = _distinct(sorted(cameras, key=lambda c: -hops.explained(c, FINE_POINTS, 10, 0.05)), KEPT)
    T_link_world = invert(robot.link_poses(robot.home)[film.link])
    return [blank.placed(T_link_world @ _pose(c), c[6] * (len(blank.zooms()) > 1)) for c in cameras]


def _pose(camera: np.ndarray) -> Float[np.ndarray, "4 4"]:
    return invert(pose(Rotation.from_rotvec(camera[:3]).as_matrix(), camera[3:6]))


def _distinct(cameras: list[np.ndarray], most: int) -> list[np.ndarray]:
    kept, Ts = list[np.ndarray](), np.empty((0, 4, 4))
    for camera in cameras:
        if len(kept) == most:
            break
        if (np.linalg.norm(difference(Ts, T := _pose(camera)), axis=1) > 0.06).all():
            kept.append(camera)
            Ts = np.concatenate([Ts, [T]])
    return kept


def _surface(robot: Robot) -> tuple[np.ndarray, Float[np.ndarray, "point 4"]]:
    """Points of the moving links, in an order in which any first few are spread evenly."""
    links = [link for link, meshes in enumerate(robot.meshes) if meshes and robot.kinematics.moves[:, link].any()]
    points = np.insert([surface_points(robot.meshes[link], 800)[-800:] for link in links], 3, 1, axis=-1)
    points_world = points @ robot.link_poses(robot.home)[links, :3].swapaxes(1, 2)
    chosen = spread(points_world.reshape(-1, 3).astype(np.float32), FINE_POINTS)
    return np.repeat(links, 800)[chosen], points.reshape(-1, 4)[chosen]


@kernel
def _match(
    P: np.ndarray, points: np.ndarray, count: int, pixels: np.ndarray, near_px: float, slack_px: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """For each hop, the best of the first `count` points, and its squared miss in units of the tolerances."""
    chosen, costs, off = np.zeros(len(points), np.int64), np.full(len(points), 1e6), np.empty((2, 2))
    for hop in range(len(points)):
        for point in range(count):
            for end in range(2):
                x, y, z = points[hop, point, end, 0], points[hop, point, end, 1], points[hop, point, end, 2]
                nearness = 1 / max(P[2, 0] * x + P[2, 1] * y + P[2, 2] * z + P[2, 3], 1e-3)
                for axis in range(2):
                    along = P[axis, 0] * x + P[axis, 1] * y + P[axis, 2] * z + P[axis, 3]
                    off[end, axis] = along * nearness - pixels[hop, end, axis]
            apart = (off[0, 0] + off[1, 0]) ** 2 + (off[0, 1] + off[1, 1]) ** 2
            slipped = (off[1, 0] - off[0, 0]) ** 2 + (off[1, 1] - off[0, 1]) ** 2
            cost = apart / (2 * near_px) ** 2 + slipped / slack_px[hop] ** 2
            if cost < costs[hop]:
                chosen[hop], costs[hop] = point, cost
    return chosen, costs
