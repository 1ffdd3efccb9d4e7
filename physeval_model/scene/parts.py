"""Finding the parts of a scene that can move: things that stand apart on the table, and balls in vessels."""

from collections.abc import Mapping
from dataclasses import dataclass

import cv2
import numpy as np
from jaxtyping import Float, Int

from physeval_model.geometry.fields import Fields, build_field
from physeval_model.geometry.mesh import Mesh
from physeval_model.geometry.poses import invert, transform
from physeval_model.scene.shapes import find_shapes
from physeval_model.scene.sighting import Sighting, grown
from physeval_model.scene.table import REACH_M, Table

CELL_M = 0.002
SIZES_M = 0.008, 0.45
"""The least width and the greatest length of a part."""
TALLEST_M = 0.3
LEAST_POINTS = 40
MOST_PARTS = 64


@dataclass(frozen=True, eq=False)
class Part:
    mesh: Mesh
    field: Fields
    T_world_part: Float[np.ndarray, "4 4"]
    """Where it stands at the start."""
    is_ball: bool


def find_parts(
    sightings: Mapping[str, Sighting], table: Table
) -> tuple[list[Part], dict[str, Int[np.ndarray, "height width"]]]:
    """The parts, largest first, and for each camera the part at each pixel, or −1."""
    T_table_world = invert(table.T_world_table)
    pixels, clouds, inner = {}, [], []
    for name, sighting in sightings.items():
        heights = table.heights(sighting.points)
        raised = sighting.solid & (heights > table.roughness_m) & (heights < TALLEST_M + 0.05)
        # Specks of noise go; the edges of real things stay.
        raised &= grown(cv2.boxFilter(raised.view(np.uint8), -1, (3, 3), normalize=False) >= 7, 2)
        rows, columns = np.nonzero(raised)
        points = transform(T_table_world, sighting.points[rows, columns])
        near = np.hypot(points[:, 0], points[:, 1]) < REACH_M
        pixels[name] = rows[near], columns[near]
        clouds.append(points[near])
        border = (rows % (len(raised) - 1) == 0) | (columns % (raised.shape[1] - 1) == 0)
        inner.append(~border[near])

    points = np.concatenate(clouds)
    cells = tuple(((points[:, :2] + REACH_M) / CELL_M).astype(int).T)
    plan = np.zeros((int(2 * REACH_M / CELL_M) + 1,) * 2, bool)
    plan[cells] = True
    groups = cv2.connectedComponents(grown(plan, 2).view(np.uint8))[1][cells]
    camera_of = np.repeat(np.arange(len(clouds)), [len(cloud) for cloud in clouds])
    at_border = ~np.concatenate(inner)
    colours = np.concatenate([sighting.rgb[pixels[name]] for name, sighting in sightings.items()])
    eyes = transform(T_table_world, np.array([sighting.T_world_camera[:3, 3] for sighting in sightings.values()]))

    parts: list[Part] = []
    part_of = np.full(len(points), -1, np.int16)
    counts = np.bincount(groups)
    for group in np.argsort(-counts, kind="stable")[: min(MOST_PARTS, np.count_nonzero(counts >= LEAST_POINTS))]:
        members = groups == group
        # What runs out of every picture that shows it may be part of something larger.
        if set(camera_of[members]) > set(camera_of[members & at_border]) and _could_move(points[members]):
            seen = points[members], colours[members], eyes[camera_of[members]]
            shapes, owners = find_shapes(*seen, tolerance_m=0.5 * table.roughness_m)
            part_of[members] = len(parts) + owners
            parts += [Part(mesh, build_field([mesh]), table.T_world_table @ T, ball) for mesh, T, ball in shapes]

    labels = {name: np.full(sighting.solid.shape, -1, np.int16) for name, sighting in sightings.items()}
    for index, name in enumerate(labels):
        labels[name][pixels[name]] = part_of[camera_of == index]
    return parts, labels


def _could_move(points_table: np.ndarray) -> bool:
    sides = cv2.minAreaRect(np.ascontiguousarray(points_table[:, :2]))[1]
    lowest, highest = points_table[:, 2].min(), points_table[:, 2].max()
    # From straight above no wall is seen, so only what is much higher than it is wide counts as hanging.
    stands = lowest < max(0.06, 2 * min(sides))
    return bool(SIZES_M[0] < min(sides) and max(sides) < SIZES_M[1] and highest < TALLEST_M and stands)
