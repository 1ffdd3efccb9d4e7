"""Finding the parts of a scene that can move: things that stand on the table, and balls in vessels."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from jaxtyping import Float, Int
from scipy.spatial import cKDTree

from physeval_model.geometry.fields import Fields, build_field
from physeval_model.geometry.mesh import Mesh
from physeval_model.geometry.threads import in_parallel
from physeval_model.scene.shapes import Shape, find_shapes
from physeval_model.scene.sighting import Sighting, grown
from physeval_model.scene.silhouettes import surely_raised
from physeval_model.scene.survey import Survey, survey
from physeval_model.scene.table import REACH_M, Table
from physeval_model.scene.things import Points, Thing, things_by_colour, things_by_depth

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
    surveys = in_parallel(lambda sighting: survey(sighting, table), sightings.values())
    is_noisy = any(view.is_noisy for view in surveys)
    raised = Points.of(surveys, [_raised(view, table, is_noisy) for view in surveys])
    raised = raised.only(np.hypot(raised.table[:, 0], raised.table[:, 1]) < REACH_M)
    sure = raised.within([surely_raised(view) for view in surveys]) | (not is_noisy)

    parts: list[Part] = []
    labels = [np.full(view.clear.shape, -1, np.int16) for view in surveys]
    for members in _groups(raised.table, is_noisy):
        if len(parts) >= MOST_PARTS or not _could_move(core := raised.only(members & sure), surveys):
            continue
        top_m = float(core.table[:, 2].max())
        things = things_by_colour(raised.only(members), top_m, surveys) if is_noisy else things_by_depth(core)
        for thing in (thing for thing in things if _could_move(thing.points, surveys)):
            shapes, owners = _shapes(thing, surveys, table)
            for camera, label in enumerate(labels):
                seen = thing.points.cameras == camera
                label[tuple(thing.points.pixels[seen].T)] = len(parts) + owners[seen]
            parts += [Part(mesh, build_field([mesh]), table.T_world_table @ T, ball) for mesh, T, ball in shapes]
    return parts, dict(zip(sightings, labels, strict=True))


def _shapes(thing: Thing, surveys: Sequence[Survey], table: Table) -> tuple[list[Shape], Int[np.ndarray, " point"]]:
    (points, silhouettes), eyes = thing, np.array([view.T_table_camera[:3, 3] for view in surveys])
    if not silhouettes:
        return find_shapes(points.table, points.colours, eyes[points.cameras], 0.5 * table.roughness_m)
    best = points.only(points.best())
    tolerance_m = 0.001 + 3 * float(np.median(best.noise_m))
    shapes, owners = find_shapes(best.table, best.colours, eyes[best.cameras], tolerance_m, silhouettes)
    if not owners.any():
        return shapes, np.zeros_like(points.cameras)
    return shapes, owners[cKDTree(best.table).query(points.table)[1]]


def _raised(view: Survey, table: Table, is_noisy: bool) -> np.ndarray:
    """Specks of noise go; the edges of real things stay."""
    least_m, neighbours = (np.maximum(3 * view.noise_m, 0.0025), 5) if is_noisy else (table.roughness_m, 7)
    raised = view.sighting.solid & (view.heights_m > least_m) & (view.heights_m < TALLEST_M + 0.05)
    if is_noisy:
        raised &= view.clear
    return raised & grown(cv2.boxFilter(raised.view(np.uint8), -1, (3, 3), normalize=False) >= neighbours, 2)


def _groups(points_table: np.ndarray, is_noisy: bool) -> Iterator[np.ndarray]:
    """Masks of the points that hang together seen from above, largest first. Noise leaves gaps in a thin rim."""
    cells = tuple(((points_table[:, :2] + REACH_M) / CELL_M).astype(int).T)
    plan = np.zeros((int(2 * REACH_M / CELL_M) + 1,) * 2, bool)
    plan[cells] = True
    groups = cv2.connectedComponents(grown(plan, 4 if is_noisy else 2).view(np.uint8))[1][cells]
    counts = np.bincount(groups)
    for group in np.argsort(-counts, kind="stable")[: min(MOST_PARTS, np.count_nonzero(counts >= LEAST_POINTS))]:
        yield groups == group


def _could_move(points: Points, surveys: Sequence[Survey]) -> bool:
    lasts = np.array([view.clear.shape for view in surveys]) - 1
    at_border = (points.pixels % lasts[points.cameras] == 0).any(axis=1)
    # What runs out of every picture that shows it may be part of something larger.
    if len(points.table) < LEAST_POINTS or set(points.cameras) == set(points.cameras[at_border]):
        return False
    sides = cv2.minAreaRect(np.ascontiguousarray(points.table[:, :2]))[1]
    lowest, highest = points.table[:, 2].min(), points.table[:, 2].max()
    # From straight above no wall is seen, so only what is much higher than it is wide counts as hanging.
    stands = lowest < max(0.06, 2 * min(sides))
    narrowest = max(SIZES_M[0], 4 * points.noise_m.min())
    return bool(narrowest < min(sides) and max(sides) < SIZES_M[1] and highest < TALLEST_M and stands)
