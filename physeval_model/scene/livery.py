"""The robot's real colours, and the light on it, from a start's images."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int
from scipy.spatial import cKDTree

from physeval_model.geometry.drawing import STUDIO, Canvas, Layer, Light
from physeval_model.geometry.mesh import area_vectors
from physeval_model.scene.lighting import fit_light
from physeval_model.scene.scene import Scene
from physeval_model.scene.sighting import Sighting, grown, robot_layer

LEAST_PIXELS = 12
AS_DESCRIBED = 0.12
"""A visual keeps the URDF's colour if no channel is seen to differ by more than this share."""
MARKED = 0.3
"""A face takes a colour of its own if the logarithm of a channel is this far from its visual's."""
MARK_REACH_M, LARGEST_MARK_M2 = 0.008, 2e-4
DARK = 15


class _Pixels(NamedTuple):
    faces: Int[np.ndarray, " pixel"]
    normals: Float[np.ndarray, "pixel 3"]
    rgb: Float[np.ndarray, "pixel 3"]


def robot_as_seen(scene: Scene) -> tuple[Layer, Light]:
    """What no camera saw of a visual has the colour of the rest; an unseen visual has that of its repainted link."""
    layer, meshes = robot_layer(scene.robot), [mesh for link in scene.robot.meshes for mesh in link]
    if not meshes:
        return layer, STUDIO
    Ts_world_link = scene.robot.link_poses(scene.joints)
    each = [_pixels(sighting, layer, Ts_world_link) for sighting in scene.sightings.values()]
    faces, normals, seen = map(np.concatenate, zip(*each, strict=True))
    visual_of_face = np.repeat(np.arange(len(meshes)), [len(mesh.faces) for mesh in meshes])
    links = np.repeat(np.arange(len(scene.robot.meshes)), [len(link) for link in scene.robot.meshes])
    visuals, described = visual_of_face[faces], np.array([mesh.texture.mean(axis=(0, 1)) for mesh in meshes])

    light = fit_light(normals, described[visuals], seen)
    colours = _visuals_colours(described, links, visuals, seen / np.maximum(light.on(normals), 0.05))
    if np.mean(np.append((colours != described).any(axis=1)[visuals], 0)) > 0.2:
        # The light was fitted to the wrong colours, so begin again from a plain one.
        light = STUDIO.scaled(1.25)
        for _ in range(3):
            light = fit_light(
                normals, _visuals_colours(described, links, visuals, seen / light.on(normals))[visuals], seen
            )
            light = light._replace(ambient=np.maximum(light.ambient, 0.1))
        colours = _visuals_colours(described, links, visuals, seen / light.on(normals))
    painted = _marked(layer, colours[visual_of_face], faces, seen / np.maximum(light.on(normals), 0.05))
    # Colours are bytes, so the light carries what would not fit in them.
    excess = max(1.0, colours.max() / 255)
    return layer.painted(np.clip(painted / excess + 0.5, 0, 255).astype(np.uint8)), light.scaled(excess)


def _pixels(sighting: Sighting, layer: Layer, Ts_world_link: np.ndarray) -> _Pixels:
    """Those well inside the robot."""
    canvas, step = Canvas.blank(sighting.camera, sighting.T_world_camera), 2 + sighting.camera.width // 1000
    faces = canvas.draw(layer, Ts_world_link, None)[::step, ::step]
    there = np.abs(canvas.view().depth_m - sighting.depth_m)[::step, ::step] < 0.04
    chosen = ~grown(faces < 0, 1) & there & (sighting.depth_m[::step, ::step] > 0)
    rotations = Ts_world_link[layer.body_of_face[faces[chosen]], :3, :3]
    normals = (rotations @ layer.normals[faces[chosen]].mean(axis=1)[..., None])[..., 0]
    return _Pixels(faces[chosen], normals, sighting.rgb[::step, ::step][chosen].astype(float))


def _visuals_colours(described: np.ndarray, links: np.ndarray, visuals: np.ndarray, unlit: np.ndarray) -> np.ndarray:
    colours, shown = described.copy(), np.bincount(visuals, minlength=len(described)) >= LEAST_PIXELS
    for visual in np.flatnonzero(shown):
        colour = np.median(unlit[visuals == visual], axis=0)
        if _gap(colour, described[visual]) > AS_DESCRIBED:
            colours[visual] = colour
    repainted = (colours != described).any(axis=1)[visuals]
    for visual in np.flatnonzero(~shown):
        if (on_link := links[visuals] == links[visual]).any() and repainted[on_link].mean() > 0.5:
            colours[visual] = np.median(unlit[on_link], axis=0)
    return colours


def _marked(layer: Layer, colours: np.ndarray, faces: np.ndarray, unlit: np.ndarray) -> np.ndarray:
    """Labels, rings and caps. Most faces are smaller than a pixel, so each goes by the pixels around it."""
    if not (odd := _gap(unlit, colours[faces]) > MARKED).any() or len(faces) < LEAST_PIXELS:
        return colours
    # Each link is in its own frame, so the fourth coordinate keeps links apart.
    places = np.column_stack([layer.vertices[layer.faces].mean(axis=1), layer.body_of_face])
    small = np.flatnonzero(np.linalg.norm(area_vectors(layer.vertices, layer.faces), axis=1) < LARGEST_MARK_M2)
    near = small[np.isfinite(cKDTree(places[faces[odd]]).query(places[small], distance_upper_bound=MARK_REACH_M)[0])]
    around = np.median(unlit[cKDTree(places[faces]).query(places[near], k=5)[1]], axis=1)
    colours[near] = np.where((_gap(around, colours[near]) > MARKED)[:, None], around, colours[near])
    return colours


def _gap(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    return np.abs(np.log((one + DARK) / (other + DARK))).max(axis=-1)
