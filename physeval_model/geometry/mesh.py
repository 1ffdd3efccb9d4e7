"""Triangle meshes, as the rasteriser draws them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from jaxtyping import Float, Int, UInt8

from physeval_model.geometry.threads import kernel

CREASE_COSINE = float(np.cos(np.radians(35)))


@dataclass(frozen=True, eq=False)
class Mesh:
    """Faces wind anticlockwise seen from outside. A plain colour is a texture of one texel."""

    vertices: Float[np.ndarray, "vertex 3"]
    faces: Int[np.ndarray, "face 3"]
    normals: Float[np.ndarray, "face corner 3"]
    texture: UInt8[np.ndarray, "height width 3"]
    texels: Float[np.ndarray, "face corner 2"]
    """Column and row in the texture."""

    @staticmethod
    def build(vertices: np.ndarray, faces: np.ndarray, texture: np.ndarray, texels: np.ndarray | None = None) -> "Mesh":
        """Shade smoothly across gentle edges and keep sharp ones. `texture` may be one RGB colour, 0–255."""
        vertices, faces = np.ascontiguousarray(vertices, np.float32), np.ascontiguousarray(faces, np.int32)
        return Mesh(
            vertices,
            faces,
            _corner_normals(faces, area_vectors(vertices, faces), len(vertices)),
            np.array(texture, np.uint8, ndmin=3),
            np.zeros((len(faces), 3, 2), np.float32) if texels is None else texels.astype(np.float32),
        )


def area_vectors(vertices: np.ndarray, faces: np.ndarray) -> Float[np.ndarray, "face 3"]:
    """Each face's outward normal times its area."""
    a, b, c = vertices[faces].swapaxes(0, 1)
    return np.cross(b - a, c - a) / 2


def surface_points(meshes: Sequence[Mesh], count: int) -> Float[np.ndarray, "point 3"]:
    """The vertices, and `count` more points spread by area. The same meshes always give the same points."""
    corners = np.concatenate([mesh.vertices[mesh.faces] for mesh in meshes])
    areas = np.concatenate([np.linalg.norm(area_vectors(mesh.vertices, mesh.faces), axis=1) for mesh in meshes])
    faces = np.searchsorted(np.cumsum(areas, dtype=float), (np.arange(count) + 0.5) / count * areas.sum(dtype=float))
    weights = np.random.default_rng(0).dirichlet(np.ones(3), count).astype(np.float32)
    return np.concatenate([*(mesh.vertices for mesh in meshes), (weights[:, None] @ corners[faces])[:, 0]])


@kernel
def spread(points: np.ndarray, count: int) -> np.ndarray:
    """The indices of `count` points, each the furthest from those before it, so that corners come first."""
    chosen, gaps = np.zeros(count, np.int64), np.full(len(points), np.inf)
    for n in range(count):
        last, furthest = chosen[max(n - 1, 0)], 0
        for i in range(len(points)):
            x, y, z = points[i, 0] - points[last, 0], points[i, 1] - points[last, 1], points[i, 2] - points[last, 2]
            gaps[i] = min(gaps[i], x * x + y * y + z * z) if n > 1 else x * x + y * y + z * z
            if gaps[i] > gaps[furthest]:
                furthest = i
        chosen[n] = furthest
    return chosen


@kernel
def _corner_normals(faces: np.ndarray, areas: np.ndarray, vertex_count: int) -> np.ndarray:
    # The corners at each vertex form a linked list.
    first, following = np.full(vertex_count, -1), np.empty(faces.size, np.int64)
    for corner in range(faces.size):
        vertex = faces[corner // 3, corner % 3]
        following[corner], first[vertex] = first[vertex], corner
    lengths = np.sqrt((areas * areas).sum(axis=1))
    normals = np.empty((len(faces), 3, 3), np.float32)
    for corner in range(faces.size):
        face, x, y, z = corner // 3, 0.0, 0.0, 0.0
        neighbour = first[faces[face, corner % 3]]
        while neighbour >= 0:
            other = neighbour // 3
            dot = areas[face, 0] * areas[other, 0] + areas[face, 1] * areas[other, 1] + areas[face, 2] * areas[other, 2]
            if dot >= CREASE_COSINE * lengths[face] * lengths[other]:
                x, y, z = x + areas[other, 0], y + areas[other, 1], z + areas[other, 2]
            neighbour = following[neighbour]
        length = np.sqrt(x * x + y * y + z * z) + 1e-30
        normals[face, corner % 3] = x / length, y / length, z / length
    return normals
