"""Closing the seen side of an object into a solid: its top as seen, and walls down to the table."""

import cv2
import fast_simplification
import numpy as np
from jaxtyping import Float
from scipy import ndimage
from scipy.spatial import Delaunay

from physeval_model.geometry.mesh import Mesh
from physeval_model.geometry.poses import pose

CELL_M = 0.002
MOST_FACES = 1200
FLAT_M = 0.0015
EDGE_M = 0.003
"""Points this near the outline may be on the wall."""
LOWEST_M = 0.002


def close_solid(points_table: Float[np.ndarray, "point 3"]) -> tuple[Mesh, Float[np.ndarray, "4 4"]]:
    """The mesh, and `T_table_part`: the middle of its bounding box, with x and y along the box."""
    centre, rotation = _box_frame(points_table[:, :2])
    points = (points_table - centre) @ rotation
    corner = points[:, :2].min(axis=0) - 4 * CELL_M
    cells = np.round((points[:, :2] - corner) / CELL_M).astype(int)
    tops = np.zeros(cells.max(axis=0) + 5)
    np.maximum.at(tops, tuple(cells.T), points[:, 2])
    # Holes are filled: the floor of a dish may be too low to tell from the table.
    footprint = ndimage.binary_fill_holes(ndimage.binary_closing(tops > 0, np.ones((5, 5))))
    outline = _outline(points[:, :2], footprint, corner)
    vertices, faces = _lofted(outline, points) or _relief(outline, _filled_tops(tops, footprint), footprint, corner)
    if len(faces) > MOST_FACES:
        vertices, faces = fast_simplification.simplify(vertices, faces, target_count=MOST_FACES)
    return _centred(vertices, faces, centre, rotation)


def upright_solid(outline: Float[np.ndarray, "corner 2"], height_m: float) -> tuple[Mesh, Float[np.ndarray, "4 4"]]:
    """As `close_solid`, for a flat top over an outline on the table."""
    centre, rotation = _box_frame(outline)
    outline = _anticlockwise((outline - centre[:2]) @ rotation[:2, :2])
    plan = outline if cv2.isContourConvex(outline.astype(np.float32)) else _subdivided(outline, 2 * CELL_M)
    return _centred(*_extruded(plan, len(plan), np.full(len(plan), height_m)), centre, rotation)


def _box_frame(plan: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    centre, _, degrees = cv2.minAreaRect(plan.astype(np.float32))
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    return np.array([*centre, 0]), np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]])


def _centred(vertices: np.ndarray, faces: np.ndarray, foot: np.ndarray, turn: np.ndarray) -> tuple[Mesh, np.ndarray]:
    middle = np.array([0, 0, vertices[:, 2].max() / 2])
    return Mesh.build(vertices - middle, faces, np.zeros(3)), pose(turn, middle + foot)


def _outline(points: np.ndarray, footprint: np.ndarray, corner: np.ndarray) -> np.ndarray:
    """Anticlockwise. The simplest of rectangle, convex hull and traced contour that fits."""
    hull = cv2.convexHull(points.astype(np.float32))[:, 0]
    area = cv2.contourArea(hull)
    # Not the very outermost points, which are those with the most noise.
    low, high = np.quantile(points, [0.004, 0.996], axis=0)
    if footprint.sum() * CELL_M**2 < 0.9 * area:
        contours = cv2.findContours(footprint.T.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0]
        outline = cv2.approxPolyDP(max(contours, key=len), 1.0, True)[:, 0] * CELL_M + corner
        outline = outline if len(outline) > 2 else hull
    elif area > 0.9 * np.ptp(points, axis=0).prod():
        outline = np.array([low, (high[0], low[1]), high, (low[0], high[1])])
    else:
        outline = cv2.approxPolyDP(hull * 1000, 0.2, True)[:, 0] / 1000
    return _anticlockwise(outline)


def _anticlockwise(outline: np.ndarray) -> np.ndarray:
    return outline[:: 1 if cv2.contourArea(outline.astype(np.float32), oriented=True) > 0 else -1].astype(float)


def _lofted(outline: np.ndarray, points: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
    """Rings of the outline, if height depends only on how far in a point is: true of boxes, cans, plates and bowls.

    Every ring is then measured on the side that shows, and holds for the side that does not.
    """
    if not cv2.isContourConvex(outline.astype(np.float32)):
        return None
    centre = (outline.min(axis=0) + outline.max(axis=0)) / 2
    normals = (np.roll(outline, -1, axis=0) - outline)[:, ::-1] * (1, -1)
    normals /= np.linalg.norm(normals, axis=1, keepdims=True)
    reaches = ((outline - centre) * normals).sum(axis=1)
    if (radius := reaches.min()) < 2 * EDGE_M:
        return None
    insets = radius * (1 - ((points[:, :2] - centre) @ (normals / reaches[:, None]).T).max(axis=1))
    inner, heights = insets > EDGE_M, points[:, 2]
    rings = ((insets[inner] - EDGE_M) / FLAT_M).astype(int)
    if not len(seen := np.flatnonzero(np.bincount(rings) >= 8)) or inner.all():
        return None
    profile = np.column_stack([EDGE_M + (seen + 0.5) * FLAT_M, ndimage.median(heights[inner], rings, seen)])
    errors = np.abs(heights[inner] - np.interp(insets[inner], *profile.T))
    if np.mean(errors < 2 * FLAT_M) < 0.9:
        return None
    rim, level = np.quantile(heights[~inner], 0.85), np.median(heights[inner])
    ends = [(0, rim), (EDGE_M, rim)] if rim > profile[0, 1] + FLAT_M else [(0, profile[0, 1])]
    profile = np.vstack([ends, profile, (radius, profile[-1, 1])])
    profile[np.abs(profile[:, 1] - level) < FLAT_M, 1] = level
    profile = cv2.approxPolyDP(profile.astype(np.float32) * 1000, 0.6, False)[:, 0] / 1000
    profile = np.vstack([(radius, 0), (0, 0), np.maximum(profile, (0, LOWEST_M))])

    plans = centre + (outline - centre) * (1 - profile[:, :1, None] / radius)
    vertices = np.dstack([plans, np.broadcast_to(profile[:, 1:], plans.shape[:2])]).reshape(-1, 3)
    index = np.arange(len(vertices)).reshape(plans.shape[:2])
    index[[0, -1]] = index[[0, -1], :1]  # the first and the last ring are single points
    a, d = index[:-1], index[1:]
    b, c = np.roll(a, -1, axis=1), np.roll(d, -1, axis=1)
    faces = np.stack([a, b, c, a, c, d], axis=-1).reshape(-1, 3)
    used, faces = np.unique(faces[(faces != np.roll(faces, 1, axis=1)).all(axis=1)], return_inverse=True)
    return vertices[used], faces.reshape(-1, 3)


def _relief(
    outline: np.ndarray, tops: np.ndarray, footprint: np.ndarray, corner: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """A height field over the outline, for any other shape."""
    inner = np.argwhere(ndimage.binary_erosion(footprint)) * CELL_M + corner
    inner, outline = inner[_depth_inside(outline, inner) > CELL_M / 2], _subdivided(outline, 2 * CELL_M)
    plan = np.concatenate([outline, inner])
    heights = ndimage.map_coordinates(tops, ((plan - corner) / CELL_M).T, order=1, mode="nearest")
    return _extruded(plan, len(outline), np.maximum(heights, LOWEST_M))


def _filled_tops(tops: np.ndarray, footprint: np.ndarray) -> np.ndarray:
    """The top's height in every cell. Cells at the edge hold points of the wall, so they follow the inside or a rim."""
    known = ndimage.binary_erosion(footprint, np.ones((3, 3))) & (tops > 0)
    known = known if known.any() else tops > 0
    nearest = ndimage.distance_transform_edt(~known, return_distances=False, return_indices=True)
    inside, rim = ndimage.median_filter(tops[tuple(nearest)], 3), ndimage.maximum_filter(tops, 5)
    at_edge = ~ndimage.binary_erosion(footprint, np.ones((3, 3)))
    return ndimage.gaussian_filter(np.where(at_edge & (rim > inside + 2 * FLAT_M), rim, inside), 0.6)


def _depth_inside(outline: np.ndarray, points: np.ndarray) -> np.ndarray:
    contour = outline.astype(np.float32)
    return np.array([cv2.pointPolygonTest(contour, point, True) for point in points.tolist()])


def _subdivided(outline: np.ndarray, longest_m: float) -> np.ndarray:
    edges = zip(outline, np.roll(outline, -1, axis=0), strict=True)
    return np.concatenate([np.linspace(a, b, 1 + int(np.linalg.norm(b - a) / longest_m), False) for a, b in edges])


def _extruded(plan: np.ndarray, rim: int, heights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A closed mesh over a plan whose first `rim` points are its outline."""
    top, bottom = (Delaunay(points).simplices for points in (plan, plan[:rim]))
    if not cv2.isContourConvex(plan[:rim].astype(np.float32)):
        top, bottom = (f[_depth_inside(plan[:rim], plan[f].mean(axis=1)) > 0] for f in (top, bottom))
    here, following, under = np.arange(rim), np.roll(np.arange(rim), -1), len(plan)
    walls = np.column_stack([here, here + under, following + under, here, following + under, following])
    vertices = np.column_stack([np.concatenate([plan, plan[:rim]]), np.append(heights, np.zeros(rim))])
    return vertices, np.concatenate([top, bottom[:, ::-1] + under, walls.reshape(-1, 3)])
