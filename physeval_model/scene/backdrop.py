"""What never moves, as meshes for cameras that do: the table with its texture, and the room around it."""

from collections.abc import Mapping

import cv2
import numpy as np
from scipy import ndimage

from physeval_model.geometry.mesh import Mesh
from physeval_model.geometry.poses import invert, transform
from physeval_model.scene.filling import fill
from physeval_model.scene.scene import Scene
from physeval_model.scene.sighting import Sighting, grown
from physeval_model.scene.table import REACH_M, Table
from physeval_model.world import View

TEXEL_M = 0.00125
TILE_M = 0.005
ROOM_CELLS_ACROSS = 80


def table_mesh(scene: Scene, table: Table, labels: Mapping[str, np.ndarray]) -> Mesh:
    """Each texel takes its colour from the camera that saw it largest."""
    T_table_world = invert(table.T_world_table)
    bare = {name: scene.on_table(name) & ~grown(labels[name] >= 0, 3) for name in scene.sightings}
    seen = np.concatenate([s.points[::4, ::4][bare[name][::4, ::4]] for name, s in scene.sightings.items()])
    seen = np.clip(transform(T_table_world, seen)[:, :2], -REACH_M, REACH_M)
    low = seen.min(axis=0, initial=0) - 0.05
    size = tuple(((seen.max(axis=0, initial=0) + 0.05 - low) / TEXEL_M).astype(int).tolist())
    texture, best = np.zeros((*size[::-1], 3), np.uint8), np.zeros(size[::-1], np.float32)
    for name, sighting in scene.sightings.items():
        to_image = _homography(sighting, table, low, TEXEL_M)
        height_m = abs(float(table.heights(sighting.T_world_camera[:3, 3])))
        detail = np.float32(sighting.camera.fx**2 * height_m) / np.maximum(sighting.depth_m, 0.01) ** 3
        flags = cv2.WARP_INVERSE_MAP
        detail = cv2.warpPerspective(detail * ~grown(~bare[name], 1), to_image, size, flags=flags | cv2.INTER_NEAREST)
        better = (detail > best) & _ahead(to_image, size)
        colours = cv2.warpPerspective(sighting.rgb, to_image, size, flags=flags | cv2.INTER_LINEAR, borderMode=1)
        cv2.copyTo(colours, better.view(np.uint8), texture)
        cv2.copyTo(detail, better.view(np.uint8), best)
    corners = _tiles(scene, table)
    vertices = transform(table.T_world_table, np.column_stack([corners, np.zeros(len(corners))]))
    faces = (np.arange(0, len(corners), 4)[:, None] + [0, 1, 2, 0, 2, 3]).reshape(-1, 3)
    return Mesh.build(vertices, faces, fill(texture, best > 0), ((corners - low) / TEXEL_M)[faces])


def _homography(sighting: Sighting, table: Table, low: np.ndarray, cell_m: float) -> np.ndarray:
    """From a grid on the table to the camera's pixels."""
    fx, fy, cx, cy = sighting.camera.intrinsics
    T_camera_table = invert(sighting.T_world_camera) @ table.T_world_table
    grid = np.array([[cell_m, 0, low[0]], [0, cell_m, low[1]], [0, 0, 0], [0, 0, 1]])
    return np.array([[fx, 0, cx], [0, fy, cy], [0, 0, 1]]) @ T_camera_table[:3] @ grid


def _ahead(to_image: np.ndarray, size: tuple[int, ...]) -> np.ndarray:
    """A homography also maps what is behind the camera into the picture."""
    return to_image[2, 0] * np.arange(size[0]) > -to_image[2, 1] * np.arange(size[1])[:, None] - to_image[2, 2]


def _tiles(scene: Scene, table: Table) -> np.ndarray:
    """The corners of rectangles that cover the table. It ends where a camera saw past it, and goes on where unseen."""
    low, size = np.full(2, -1.5 * REACH_M), (int(3 * REACH_M / TILE_M),) * 2
    votes = np.zeros(size, np.float32)
    for name, sighting in scene.sightings.items():
        past = sighting.solid & (table.heights(sighting.points) < -0.02 - table.roughness_m)
        to_image, vote = _homography(sighting, table, low, TILE_M), scene.on_table(name).astype(np.float32) - past
        votes += cv2.warpPerspective(vote, to_image, size, flags=cv2.WARP_INVERSE_MAP) * _ahead(to_image, size)
    covered = votes[tuple(ndimage.distance_transform_edt(votes == 0, return_distances=False, return_indices=True))] > 0
    first_rows = np.flatnonzero(np.append(True, (covered[1:] != covered[:-1]).any(axis=1)))
    corners = [
        [(left, top), (right, top), (right, bottom), (left, bottom)]
        for top, bottom in zip(first_rows, np.append(first_rows[1:], size[1]), strict=True)
        for left, right in np.flatnonzero(np.diff(covered[top], prepend=False, append=False)).reshape(-1, 2)
    ]
    return (np.reshape(corners, (-1, 2)) - 0.5) * TILE_M + low


def room_mesh(sighting: Sighting, empty: View, table: Table | None) -> Mesh:
    """A camera's view of all that is not table, as a coarse sheet that tears at jumps in depth."""
    camera = sighting.camera
    step = max(1, camera.width // ROOM_CELLS_ACROSS)
    rows, columns = (np.append(np.arange(0, side - 1, step), side - 1) for side in (camera.height, camera.width))
    depth_m = fill(empty.depth_m, empty.depth_m > 0)
    points = transform(sighting.T_world_camera, camera.unproject(depth_m)[np.ix_(rows, columns)].reshape(-1, 3))
    index = np.arange(len(points)).reshape(len(rows), len(columns))
    a, b, c, d = index[:-1, :-1], index[1:, :-1], index[1:, 1:], index[:-1, 1:]
    faces = np.stack([a, b, c, a, c, d], axis=-1).reshape(-1, 3)
    depths = depth_m[np.ix_(rows, columns)].ravel()[faces]
    keep = np.ptp(depths, axis=1) < depths.min(axis=1) * 10 * step / camera.fx
    keep &= ~sighting.halo[np.ix_(rows, columns)].ravel()[faces].any(axis=1)
    if table is not None:
        keep &= (np.abs(table.heights(points))[faces] > 2 * table.roughness_m).any(axis=1)
    used, faces = np.unique(faces[keep], return_inverse=True)
    texels = np.stack(np.meshgrid(columns, rows), axis=-1).reshape(-1, 2)[used]
    return Mesh.build(points[used], faces.reshape(-1, 3), empty.rgb, texels[faces.reshape(-1, 3)])
