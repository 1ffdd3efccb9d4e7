"""Textures for parts: what the cameras saw of each, with the light taken out."""

from dataclasses import replace

import numpy as np
from scipy.spatial import cKDTree

from physeval_model.geometry.camera import Camera
from physeval_model.geometry.drawing import Canvas, Layer, Light
from physeval_model.geometry.mesh import Mesh, area_vectors
from physeval_model.geometry.poses import invert, pose, transform
from physeval_model.scene.scene import Scene
from physeval_model.scene.sighting import grown

TEXELS = 40
"""Along each side of each of a part's six faces."""
FAR_M = 5.0
NORMAL_WEIGHT_M = 0.01
_SIDES = np.concatenate([np.eye(3), -np.eye(3)])


def skinned(scene: Scene, index: int, light: Light) -> Mesh:
    """The part's mesh, textured from six sides. What was not seen continues the nearest thing that was."""
    mesh = scene.parts[index].mesh
    layer = Layer([[mesh]])
    normals = mesh.normals.mean(axis=1)
    keys, colours = _seen(scene, index, layer, normals, light)
    tree = cKDTree(keys)
    side_of_face = (area_vectors(mesh.vertices, mesh.faces) @ _SIDES.T).argmax(axis=1)
    texture, texels = np.zeros((6, TEXELS, TEXELS, 3), np.uint8), np.zeros_like(mesh.texels)
    for side, outward in enumerate(_SIDES):
        across = np.roll(np.abs(outward), 1)
        T_part_camera = pose(np.column_stack([across, np.cross(-outward, across), -outward]), outward * FAR_M)
        corners = transform(invert(T_part_camera), mesh.vertices)
        fx, fy = (TEXELS - 1) / 2 / np.abs(corners[:, :2] / corners[:, 2:]).max(axis=0)
        camera = Camera(TEXELS, TEXELS, fx, fy, (TEXELS - 1) / 2, (TEXELS - 1) / 2)
        canvas = Canvas.blank(camera, T_part_camera)
        faces = canvas.draw(layer, np.eye(4)[None], None)
        hit = faces >= 0
        points = transform(T_part_camera, camera.unproject(np.where(hit, canvas.view().depth_m, FAR_M)))
        wanted = np.concatenate([points, NORMAL_WEIGHT_M * np.where(hit[..., None], normals[faces], outward)], axis=-1)
        gaps_m, nearest = tree.query(wanted, eps=0.5)
        # Far from anything seen, one pixel's colour would smear into a streak: fade to the usual colour.
        usual = np.clip(gaps_m / NORMAL_WEIGHT_M - 0.5, 0, 0.9)[..., None]
        texture[side] = np.clip(colours[nearest] * (1 - usual) + np.median(colours, axis=0) * usual + 0.5, 0, 255)
        mine = side_of_face == side
        texels[mine] = camera.project(corners)[mesh.faces[mine]] + (0, side * TEXELS)
    return replace(mesh, texture=texture.reshape(-1, TEXELS, 3), texels=texels)


def _seen(scene: Scene, index: int, layer: Layer, normals: np.ndarray, light: Light) -> tuple[np.ndarray, np.ndarray]:
    """Position and normal of each of the part's pixels, and its unlit colour."""
    T_world_part = scene.parts[index].T_world_part
    keys, colours, clear = [], [], []
    for name, sighting in scene.sightings.items():
        canvas = Canvas.blank(sighting.camera, sighting.T_world_camera)
        faces = canvas.draw(layer, T_world_part[None], None)
        own = scene.labels[name] == index
        pixels = np.nonzero(own)
        facing = np.where(faces[pixels][:, None] >= 0, normals[faces[pixels]], (0, 0, 1))
        points = transform(invert(T_world_part), sighting.points[pixels])
        keys.append(np.column_stack([points, NORMAL_WEIGHT_M * facing]))
        colours.append(sighting.rgb[pixels] / light.on(facing @ T_world_part[:3, :3].T))
        # Beside an edge, a pixel may belong to the other face.
        normal_image = np.zeros((*own.shape, 3), np.float32)
        normal_image[pixels] = facing
        rows, columns = (np.clip(p, 1, side - 2) for p, side in zip(pixels, own.shape, strict=True))
        around = sum(normal_image[rows + r, columns + c] for r, c in ((-1, -1), (-1, 1), (1, -1), (1, 1)))
        clear.append(((around * facing).sum(axis=1) > 3.6) & ~grown(faces < 0, 1)[pixels])
    chosen = np.concatenate(clear)
    chosen = np.flatnonzero(chosen if chosen.any() else ~chosen)
    chosen = chosen[:: 1 + len(chosen) // 6000]
    return np.concatenate(keys)[chosen], np.concatenate(colours)[chosen]
