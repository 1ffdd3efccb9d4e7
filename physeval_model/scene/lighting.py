"""The scene's light, read off the robot: its shape and colours are known."""

import numpy as np
from scipy.optimize import nnls

from physeval_model.geometry.drawing import STUDIO, UNLIT, Canvas, Light
from physeval_model.scene.scene import Scene
from physeval_model.scene.sighting import grown, robot_layer

LAMP_COUNT = 96
_heights = 1 - (2 * np.arange(LAMP_COUNT) + 1) / LAMP_COUNT
_turns, _radii = np.arange(LAMP_COUNT) * np.pi * (3 - np.sqrt(5)), np.sqrt(1 - _heights**2)
DIRECTIONS = np.column_stack([_radii * np.cos(_turns), _radii * np.sin(_turns), _heights])
"""Evenly over the sphere."""


def fit_light(scene: Scene) -> Light:
    """The fewest lamps that explain the robot's pixels; a studio's light wherever those do not say."""
    normals, colours, seen = (np.concatenate(arrays) for arrays in zip(*_robot_pixels(scene), strict=True))
    if len(normals) < 200:
        return STUDIO
    normals, colours, seen = (array[:: 1 + len(array) // 2000] for array in (normals, colours, seen))
    brightness = seen.sum() / (colours * STUDIO.on(normals)).sum()
    basis = np.column_stack([np.ones(len(normals)), np.maximum(normals @ DIRECTIONS.T, 0)]) * colours.mean(1)[:, None]
    prior = 30 * np.column_stack([np.ones(LAMP_COUNT), np.maximum(DIRECTIONS @ DIRECTIONS.T, 0)])
    expected, weights = 30 * brightness * STUDIO.on(DIRECTIONS)[:, 0], np.ones(len(seen))
    for _ in range(3):
        # Reweighted, so that labels, highlights and misplaced edges count for little.
        rows, values = np.vstack([basis * weights[:, None], prior]), np.append(seen.mean(axis=1) * weights, expected)
        gains = nnls(rows, values, maxiter=5000)[0]
        weights = 1 / np.sqrt(np.maximum(np.abs(basis @ gains - seen.mean(axis=1)) / 4, 1))
    lamps = np.flatnonzero(gains[1:])
    white = Light(np.full(3, gains[0]), DIRECTIONS[lamps], np.repeat(gains[1:][lamps, None], 3, axis=1))
    return white.scaled(weights @ seen / np.maximum(weights @ (colours * white.on(normals)), 1e-6))


def _robot_pixels(scene: Scene) -> list[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """For each camera: normals, URDF colours and seen colours of pixels well inside the robot."""
    layer, Ts_world_link = robot_layer(scene.robot), scene.robot.link_poses(scene.joints)
    found = []
    for sighting in scene.sightings.values():
        canvas = Canvas.blank(sighting.camera, sighting.T_world_camera)
        faces = canvas.draw(layer, Ts_world_link, UNLIT)[::3, ::3]
        seen, colours = sighting.rgb[::3, ::3], canvas.rgb[::3, ::3]
        there = np.abs(canvas.view().depth_m - sighting.depth_m)[::3, ::3] < 0.04
        chosen = ~grown(faces < 0, 1) & there & (seen.max(axis=-1) < 250) & (colours.max(axis=-1) > 0)
        rotations = Ts_world_link[layer.body_of_face[faces[chosen]], :3, :3]
        normals = (rotations @ layer.normals[faces[chosen]].mean(axis=1)[..., None])[..., 0]
        found.append((normals, colours[chosen].astype(float), seen[chosen].astype(float)))
    return found
