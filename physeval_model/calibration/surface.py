"""Points with normals on the outside of a robot's links."""

from functools import cache
from itertools import product
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int
from scipy.spatial.transform import Rotation

from physeval_model.geometry.camera import Camera
from physeval_model.geometry.drawing import Canvas, Layer, reciprocal
from physeval_model.geometry.mesh import area_vectors
from physeval_model.geometry.poses import pose, transform
from physeval_model.robot.robot import Robot

SIDE = 48
DISTANCE_RADII = 6


class Surface(NamedTuple):
    points: Float[np.ndarray, "point 3"]
    normals: Float[np.ndarray, "point 3"]
    links: Int[np.ndarray, " point"]

    def only(self, chosen: np.ndarray) -> "Surface":
        return Surface(*(array[chosen] for array in self))

    def thinned(self, step_m: float) -> "Surface":
        return self.only(self.representatives(step_m))

    def representatives(self, step_m: float) -> Int[np.ndarray, " kept"]:
        """A point for each cube, link and way of facing, so that a thin plate keeps both its sides."""
        facing = np.column_stack([self.normals, -self.normals]).argmax(axis=1)
        cubes = np.floor(self.points / step_m).astype(np.int64) @ (1 << 46, 1 << 30, 1 << 14)
        return np.unique(cubes + 6 * self.links + facing, return_index=True)[1]

    def posed(self, Ts_link: Float[np.ndarray, "link 4 4"]) -> "Surface":
        Ts = Ts_link[self.links]
        points, normals = (np.einsum("nij,nj->ni", Ts[:, :3, :3], array) for array in self[:2])
        return Surface(points + Ts[:, :3, 3], normals, self.links)


@cache
def face_normals(layer: Layer) -> Float[np.ndarray, "face 3"]:
    areas = area_vectors(layer.vertices, layer.faces)
    return areas / (np.linalg.norm(areas, axis=1, keepdims=True) + 1e-30)


@cache
def outer_surface(robot: Robot) -> Surface:
    """Each point in its link's frame. Links are photographed from all sides, since CAD meshes have insides too."""
    middle = (SIDE - 1) / 2
    camera = Camera(SIDE, SIDE, middle * DISTANCE_RADII, middle * DISTANCE_RADII, middle, middle)
    directions = np.array([*product((-1, 1), repeat=3), *np.eye(3), *-np.eye(3)]) + np.array([0.02, 0.03, 0])
    rotations = [Rotation.align_vectors(direction, [0, 0, 1])[0].as_matrix() for direction in directions]
    pieces = []
    for link, meshes in enumerate(robot.meshes):
        if not meshes:
            continue
        layer = Layer([meshes])
        low, high = layer.vertices.min(axis=0), layer.vertices.max(axis=0)
        distance_m = DISTANCE_RADII * float(np.linalg.norm(high - low)) / 2
        for rotation in rotations:
            canvas = Canvas.blank(camera, pose(rotation, (low + high) / 2 - distance_m * rotation[:, 2]))
            faces = canvas.draw(layer, np.eye(4)[None], None)
            points = transform(canvas.T_world_camera, camera.unproject(reciprocal(canvas.nearness))[faces >= 0])
            pieces.append((points, face_normals(layer)[faces[faces >= 0]], np.full(len(points), link)))
    surface = Surface(*map(np.concatenate, zip(*pieces, strict=True)))
    return surface.only(np.random.default_rng(0).permutation(len(surface.points)))
