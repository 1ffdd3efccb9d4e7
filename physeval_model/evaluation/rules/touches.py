"""Where rigid bodies are near each other or the table, read from their distance fields."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int

from physeval_model.codecs.motion.touch import moved
from physeval_model.geometry.fields import Fields, distance
from physeval_model.geometry.mesh import Mesh, spread, surface_points
from physeval_model.geometry.threads import bare_kernel, inlined

TABLE = -1
POINTS = 400
MOST_TOUCHES = 2048


class Touches(NamedTuple):
    gaps: Float[np.ndarray, " touch"]
    """Negative where the two overlap."""
    points: Float[np.ndarray, "touch 3"]
    normals: Float[np.ndarray, "touch 3"]
    """The way that takes the body away from the other."""
    bodies: Int[np.ndarray, " touch"]
    others: Int[np.ndarray, " touch"]

    def where(self, chosen: np.ndarray) -> "Touches":
        return Touches(*(array[chosen] for array in self))

    def deepest(self, within_m: float) -> "Touches":
        return self.where(self.gaps < self.gaps.min() + within_m)

    def normal(self) -> Float[np.ndarray, " 3"]:
        """The mean over the overlap, in which the deepest points count most."""
        mean = np.square(np.minimum(self.gaps, 0)) @ self.normals
        return mean / (np.sqrt(mean @ mean) + 1e-30)


def outline(meshes: Sequence[Mesh]) -> Float[np.ndarray, "point 3"]:
    surface = surface_points(meshes, 10 * POINTS)
    return surface[spread(surface, POINTS)].astype(float)


class Bodies:
    """Bodies in place. A ball is read at its middle alone, so that it cannot straddle a thin wall."""

    def __init__(self, fields: Fields, points: np.ndarray, is_ball: np.ndarray, plane: np.ndarray) -> None:
        self.points, self.is_ball = points, is_ball
        self.Ts_world_body = np.tile(np.eye(4), (len(points), 1, 1))
        self.radii = np.linalg.norm(points, axis=-1).max(axis=1)
        probes = points * ~is_ball[:, None, None]
        self._arrays = *fields, probes, is_ball, self.radii, self.Ts_world_body, np.array(plane, float)
        self._rows = np.empty((MOST_TOUCHES, 9))

    def touches(self, bodies: Sequence[int], others: Sequence[int], within_m: float) -> Touches:
        rows = self._rows[: self._find(bodies, others, within_m, self._rows)].copy()
        return Touches(rows[:, 0], rows[:, 1:4], rows[:, 4:7], rows[:, 7].astype(int), rows[:, 8].astype(int))

    def are_near(self, bodies: Sequence[int], others: Sequence[int], within_m: float) -> bool:
        return self._find(bodies, others, within_m, self._rows[:1]) > 0

    def _find(self, bodies: Sequence[int], others: Sequence[int], within_m: float, rows: np.ndarray) -> int:
        return _find(*self._arrays, np.array(bodies, np.int64), np.array(others, np.int64), float(within_m), rows)


@bare_kernel
def _find(
    values: np.ndarray,
    frames: np.ndarray,
    shapes: np.ndarray,
    points: np.ndarray,
    is_ball: np.ndarray,
    radii: np.ndarray,
    Ts: np.ndarray,
    plane: np.ndarray,
    bodies: np.ndarray,
    others: np.ndarray,
    within_m: float,
    rows: np.ndarray,
) -> int:
    """Each body's points are read in the other's field, both ways round, until the rows are full."""
    fields, count = Fields(values, frames, shapes), 0
    for body in bodies:
        for other in others:
            for probe, solid, sign in ((body, other, 1.0), (other, body, -1.0)):
                if probe == TABLE or (solid != TABLE and is_ball[solid] and not is_ball[probe]):
                    continue
                T, bulk_m = Ts[probe], radii[probe] * is_ball[probe]
                if _apart(Ts, plane, radii, probe, solid) > within_m:
                    continue
                for i in range(1 if is_ball[probe] else points.shape[1]):
                    x, y, z = moved(T, points[probe, i, 0], points[probe, i, 1], points[probe, i, 2])
                    gap = _gap(fields, Ts, plane, solid, x, y, z) - bulk_m
                    if gap >= within_m:
                        continue
                    h, row = 0.0005, rows[count]
                    row[4] = _gap(fields, Ts, plane, solid, x + h, y, z) - _gap(fields, Ts, plane, solid, x - h, y, z)
                    row[5] = _gap(fields, Ts, plane, solid, x, y + h, z) - _gap(fields, Ts, plane, solid, x, y - h, z)
                    row[6] = _gap(fields, Ts, plane, solid, x, y, z + h) - _gap(fields, Ts, plane, solid, x, y, z - h)
                    scale = sign / (np.sqrt(row[4] ** 2 + row[5] ** 2 + row[6] ** 2) + 1e-12)
                    row[0], row[1], row[2], row[3], row[7], row[8] = gap, x, y, z, body, other
                    row[4], row[5], row[6] = scale * row[4], scale * row[5], scale * row[6]
                    count += 1
                    if count == len(rows):
                        return count
    return count


@inlined
def _gap(fields: Fields, Ts: np.ndarray, plane: np.ndarray, solid: int, x: float, y: float, z: float) -> float:
    if solid == TABLE:
        return plane[0] * x + plane[1] * y + plane[2] * z + plane[3]
    return distance(fields, solid, Ts[solid], x, y, z)


@inlined
def _apart(Ts: np.ndarray, plane: np.ndarray, radii: np.ndarray, probe: int, solid: int) -> float:
    """The least that the gap can be."""
    x, y, z = Ts[probe, 0, 3], Ts[probe, 1, 3], Ts[probe, 2, 3]
    if solid == TABLE:
        return plane[0] * x + plane[1] * y + plane[2] * z + plane[3] - radii[probe]
    between = np.sqrt((x - Ts[solid, 0, 3]) ** 2 + (y - Ts[solid, 1, 3]) ** 2 + (z - Ts[solid, 2, 3]) ** 2)
    return between - radii[probe] - radii[solid]
