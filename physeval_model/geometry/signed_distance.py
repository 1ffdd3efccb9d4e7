"""Filling a grid with the signed distance to triangles. Lengths are in voxels."""

import numpy as np

from physeval_model.geometry.threads import inlined, kernel

Vector = tuple[float, float, float]


@inlined
def _dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@inlined
def _minus(a: Vector, b: Vector, factor: float = 1.0) -> Vector:
    return a[0] - factor * b[0], a[1] - factor * b[1], a[2] - factor * b[2]


@inlined
def _corners(triangles: np.ndarray, t: int) -> tuple[Vector, Vector, Vector]:
    return (
        (triangles[t, 0, 0], triangles[t, 0, 1], triangles[t, 0, 2]),
        (triangles[t, 1, 0], triangles[t, 1, 1], triangles[t, 1, 2]),
        (triangles[t, 2, 0], triangles[t, 2, 1], triangles[t, 2, 2]),
    )


@inlined
def _to_segment(p: Vector, edge: Vector) -> float:
    rest = _minus(p, edge, min(max(_dot(p, edge) / (_dot(edge, edge) + 1e-20), 0.0), 1.0))
    return _dot(rest, rest)


@inlined
def _squared_distance(triangles: np.ndarray, t: int, i: int, j: int, k: int) -> float:
    a, b, c = _corners(triangles, t)
    p, ab, ac = _minus((float(i), float(j), float(k)), a), _minus(b, a), _minus(c, a)
    bb, bc, cc, pb, pc = _dot(ab, ab), _dot(ab, ac), _dot(ac, ac), _dot(p, ab), _dot(p, ac)
    area, u, v = bb * cc - bc * bc, cc * pb - bc * pc, bb * pc - bc * pb
    if u > 0 and v > 0 and u + v < area:
        rest = _minus(_minus(p, ab, u / area), ac, v / area)
        return _dot(rest, rest)
    return min(_to_segment(p, ab), _to_segment(p, ac), _to_segment(_minus(p, ab), _minus(c, b)))


@inlined
def _bounds(triangles: np.ndarray, t: int, axis: int) -> range:
    a, b, c = triangles[t, 0, axis], triangles[t, 1, axis], triangles[t, 2, axis]
    return range(int(min(a, b, c)), int(max(a, b, c)) + 2)


@kernel
def signed_distances(triangles: np.ndarray, nx: int, ny: int, nz: int) -> np.ndarray:
    """Voxels beside a triangle measure it; sweeps then hand each voxel's nearest triangle to its neighbours."""
    squared, nearest = np.full((nx, ny, nz), np.inf, np.float32), np.full((nx, ny, nz), -1, np.int32)
    entries = np.zeros((nx, ny, nz), np.int16)
    for t in range(len(triangles)):
        a, b, c = _corners(triangles, t)
        area = (b[0] - a[0]) * (c[1] - a[1]) - (b[1] - a[1]) * (c[0] - a[0])
        for i in _bounds(triangles, t, 0):
            for j in _bounds(triangles, t, 1):
                for k in _bounds(triangles, t, 2):
                    d = _squared_distance(triangles, t, i, j, k)
                    if d < squared[i, j, k]:
                        squared[i, j, k], nearest[i, j, k] = d, t
                if area != 0:
                    u = ((i - a[0]) * (c[1] - a[1]) - (j - a[1]) * (c[0] - a[0])) / area
                    v = ((b[0] - a[0]) * (j - a[1]) - (b[1] - a[1]) * (i - a[0])) / area
                    if u >= 0 and v >= 0 and u + v <= 1:
                        entries[i, j, int(a[2] + u * (b[2] - a[2]) + v * (c[2] - a[2])) + 1] += 1 if area < 0 else -1

    for si, sj, sk in (1, 1, 1), (-1, -1, -1), (1, -1, 1), (-1, 1, -1), (1, 1, -1), (-1, -1, 1):
        for i in range(nx) if si > 0 else range(nx - 1, -1, -1):
            before_i = min(max(i - si, 0), nx - 1)
            for j in range(ny) if sj > 0 else range(ny - 1, -1, -1):
                before_j = min(max(j - sj, 0), ny - 1)
                for k in range(nz) if sk > 0 else range(nz - 1, -1, -1):
                    before_k = min(max(k - sk, 0), nz - 1)
                    tried = -1
                    for t in nearest[before_i, j, k], nearest[i, before_j, k], nearest[i, j, before_k]:
                        if t >= 0 and t != nearest[i, j, k] and t != tried:
                            tried, d = t, _squared_distance(triangles, t, i, j, k)
                            if d < squared[i, j, k]:
                                squared[i, j, k], nearest[i, j, k] = d, t

    # Inside is where a vertical line has entered more solids than it has left. Counting from both ends
    # keeps a hole in a mesh from turning the whole line inside out.
    distances = np.sqrt(squared)
    for i in range(nx):
        for j in range(ny):
            from_below, unmatched = 0, entries[i, j].sum()
            for k in range(nz):
                from_below += entries[i, j, k]
                if from_below > 0 and from_below > unmatched:
                    distances[i, j, k] *= -1
    return distances
