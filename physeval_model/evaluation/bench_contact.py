"""Both contact images of a chunk, beside k-d trees on sampled points, which is how the paper makes them."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np
from jaxtyping import Float
from pykdtree.kdtree import KDTree
from scipy.spatial import cKDTree

from physeval_model.controls.contact import cloud_obstacles, robot_to_scene, scene_to_gripper
from physeval_model.controls.images import draw_robot
from physeval_model.geometry.camera import Camera
from physeval_model.geometry.fields import RANGE_M
from physeval_model.geometry.mesh import area_vectors, surface_points
from physeval_model.geometry.poses import invert, transform
from physeval_model.geometry.proximity import Obstacles
from physeval_model.geometry.threads import in_parallel
from physeval_model.robot.robot import Robot
from physeval_model.scene.painter import Painter
from physeval_model.scene.scene import reconstruct
from physeval_model.world import Start

ROBOT_POINTS, SCENE_POINTS = 56_000, 150_000

Search = Callable[[np.ndarray], Callable[[np.ndarray], np.ndarray]]
"""Builds a tree of some points, and returns a function from other points to their distances."""


def pykdtree_search(points: np.ndarray, bound_m: float | None = RANGE_M) -> Callable[[np.ndarray], np.ndarray]:
    tree = KDTree(points)
    return lambda others: tree.query(others, distance_upper_bound=bound_m)[0]


def scipy_search(points: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    tree = cKDTree(points, balanced_tree=False)
    return lambda others: tree.query(others, distance_upper_bound=RANGE_M, workers=-1)[0]


class ContactChunk:
    """A reference and the frames after it. Each side gives `images[frame][camera]`, a pair of contact images."""

    def __init__(
        self, robot: Robot, start: Start, joints: Float[np.ndarray, "frame joint"], cameras: Mapping[str, Camera]
    ) -> None:
        self.robot, (now, *self.frames) = robot, robot.link_poses(joints)
        painter, rng = Painter(reconstruct(robot, start)), np.random.default_rng(0)
        self.references = {
            name: painter.scenery(name, camera, now, painter.scene.Ts_world_part, coloured=False)
            for name, camera in cameras.items()
        }
        self.pixels, clouds = {}, []
        for name, canvas in self.references.items():
            seen = np.flatnonzero(canvas.nearness)
            self.pixels[name] = np.sort(rng.permutation(seen)[: SCENE_POINTS // len(cameras)])
            points = canvas.camera.unproject(canvas.view().depth_m).reshape(-1, 3)[self.pixels[name]]
            clouds.append(transform(canvas.T_world_camera, points))
        self.scene = np.concatenate(clouds)

        areas = np.array(
            [sum(np.linalg.norm(area_vectors(m.vertices, m.faces), axis=1).sum() for m in ms) for ms in robot.meshes]
        )
        counts = np.round(ROBOT_POINTS * areas / areas.sum()).astype(int)
        self.links = {i: surface_points(robot.meshes[i], n)[-n:] for i, n in enumerate(counts) if n}
        self.fingers = [i for gripper in robot.grippers for finger in gripper.fingers for i in finger if counts[i]]

    def ours(self, keep: bool = False) -> list[dict[str, Any]]:
        """Every pixel gets a distance. The robot's depth is drawn here too, though the motion image already has it."""
        images: list[dict[str, Any]] = [{name: [None, None] for name in self.references} for _ in self.frames]
        # One camera's frames read the same memory, so they go together.
        views = [(frame, name) for name in self.references for frame in range(len(self.frames))]
        built: list[Obstacles] = []

        def to_gripper(frame: int, name: str) -> None:
            image = scene_to_gripper(self.robot, self.frames[frame], self.references[name])
            images[frame][name][1] = image if keep else None

        def to_scene(frame: int, name: str) -> None:
            drawn = draw_robot(self.robot, name, self.references[name].camera, self.frames[frame], coloured=False)
            image = robot_to_scene(drawn, built[0])
            images[frame][name][0] = image if keep else None

        # One thread builds the tree while the others draw the images that do not need it.
        jobs: list[Callable[[], None]] = [lambda: built.append(cloud_obstacles(self.scene))]
        in_parallel(lambda job: job(), jobs + [partial(to_gripper, *view) for view in views])
        in_parallel(lambda view: to_scene(*view), views)
        return images

    def with_trees(self, search: Search, keep: bool = False) -> list[dict[str, Any]]:
        """Only the pixels that a point falls on get a distance: the least of their points'."""
        to_scene, frames = search(self.scene), []
        ends = np.cumsum([len(pixels) for pixels in self.pixels.values()])[:-1]
        for Ts in self.frames:
            links = {link: transform(Ts[link], points) for link, points in self.links.items()}
            points, images = np.concatenate(list(links.values())), {}
            robot_m = np.minimum(to_scene(points), RANGE_M)
            scene_m = np.minimum(search(np.concatenate([links[link] for link in self.fingers]))(self.scene), RANGE_M)
            for (name, reference), seen_m in zip(self.references.items(), np.split(scene_m, ends), strict=True):
                camera, pair = reference.camera, np.full((2, *reference.nearness.shape), np.inf, np.float32)
                x, y, z = transform(invert(self.robot.cameras[name].pose(Ts)), points).T
                z_ahead = np.maximum(z, 1e-6)
                columns, rows = x / z_ahead * camera.fx + (camera.cx + 0.5), y / z_ahead * camera.fy + (camera.cy + 0.5)
                inside = (z > 0) & (columns >= 0) & (columns < camera.width) & (rows >= 0) & (rows < camera.height)
                pixels = rows[inside].astype(int) * camera.width + columns[inside].astype(int)
                np.minimum.at(pair[0].ravel(), pixels, robot_m[inside].astype(np.float32))
                pair[1].ravel()[self.pixels[name]] = seen_m
                images[name] = pair
            frames.append(images if keep else {})
        return frames


def contenders(
    robot: Robot, start: Start, joints: Float[np.ndarray, "frame joint"], cameras: Mapping[str, Camera]
) -> tuple[Callable[[], Any], dict[str, tuple[str, Callable]]]:
    chunk = ContactChunk(robot, start, joints, cameras)
    counts = f"{sum(map(len, chunk.links.values())) / 1000:.0f}k robot and {len(chunk.scene) / 1000:.0f}k scene points"
    searches: dict[str, tuple[str, Search]] = {
        "contact_images": (f"pykdtree, searching to {RANGE_M:g} m", pykdtree_search),
        "contact_images_scipy": (f"SciPy's cKDTree, searching to {RANGE_M:g} m", scipy_search),
        "contact_images_unbounded": ("pykdtree, with no bound", partial(pykdtree_search, bound_m=None)),
    }
    return chunk.ours, {
        name: (f"{words}, {counts}", partial(chunk.with_trees, search)) for name, (words, search) in searches.items()
    }
