"""Triangles laid out for the rasteriser: sixteen of one mesh side by side, one in each lane."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int

from physeval_model.geometry.lanes import WIDTH
from physeval_model.geometry.mesh import Mesh, area_vectors

PLANE, CORNERS, NORMALS, TEXELS, ROWS = (WIDTH * row for row in (0, 4, 13, 22, 28))
"""Where in a pack its rows of lanes begin, and its length. A plane is a unit normal and its distance from 0."""


class Packs(NamedTuple):
    triangles: Float[np.ndarray, "pack row lane"]
    faces: Int[np.ndarray, "pack lane"]
    """A mesh's last pack repeats a face, with a plane of zeros that no camera is in front of."""
    spheres: Float[np.ndarray, "pack 4"]
    """The centre and the radius of one that holds the pack."""
    bodies: Int[np.ndarray, " pack"]


def pack(meshes: Sequence[Mesh], bodies: Int[np.ndarray, " mesh"]) -> Packs:
    first_faces = np.cumsum([0, *(len(mesh.faces) for mesh in meshes)])
    parts = [_packed(mesh, first) for mesh, first in zip(meshes, first_faces, strict=False)]
    triangles = np.concatenate([np.empty((0, ROWS // WIDTH, WIDTH), np.float32), *(rows for rows, _ in parts)])
    faces = np.concatenate([np.empty((0, WIDTH), np.int32), *(faces for _, faces in parts)], dtype=np.int32)
    corners = triangles[:, CORNERS // WIDTH : NORMALS // WIDTH].reshape(-1, 3, 3, WIDTH)
    centres = corners.mean(axis=(1, 3))
    radii = np.sqrt(np.square(corners - centres[:, None, :, None]).sum(axis=2).max(axis=(1, 2)))
    spheres = np.column_stack([centres, radii])
    return Packs(np.ascontiguousarray(triangles), faces, spheres, np.repeat(bodies, [len(faces) for _, faces in parts]))


def _packed(mesh: Mesh, first_face: int) -> tuple[np.ndarray, np.ndarray]:
    corners, count = mesh.vertices[mesh.faces], len(mesh.faces)
    normals = area_vectors(mesh.vertices.astype(float), mesh.faces)
    normals /= np.linalg.norm(normals, axis=1, keepdims=True) + 1e-30
    columns = [normals, (normals * corners[:, 0]).sum(axis=1), corners.reshape(-1, 9), mesh.normals.reshape(-1, 9)]
    rows = np.column_stack([*columns, mesh.texels.reshape(-1, 6)]).astype(np.float32)
    # Faces that look the same way go together, so that most packs are turned to a camera or away from it as a whole.
    ways = 3 * (normals > 1e-3) @ (1, 2, 4) + np.abs(normals).argmax(axis=1)
    order = np.argsort(ways.astype(np.uint8), kind="stable")
    order = np.append(order, order[-1:].repeat(-count % WIDTH))
    rows = rows[order]
    rows[count:, : CORNERS // WIDTH] = 0
    return rows.reshape(-1, WIDTH, ROWS // WIDTH).swapaxes(1, 2), first_face + order.reshape(-1, WIDTH)
