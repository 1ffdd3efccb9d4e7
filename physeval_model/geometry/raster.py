"""The rasteriser's first kernel: which face each pixel shows.

It works on rays rather than on projected corners. For a triangle a, b, c in the camera's frame,
the ray d = (x, y, 1) meets it with weights d·(b×c), d·(c×a), d·(a×b). Those are linear in the pixel,
so each row's span is solved directly, interpolation is perspective-correct, and nothing needs clipping.
"""

import numpy as np

from physeval_model.geometry.threads import inlined, kernel

NEAR_M = 0.01

Intrinsics = tuple[float, float, float, float]
Linear = tuple[float, float, float]
"""The value at a pixel is [0] × column + [1] × row + [2]."""


@inlined
def corner_weight(points: np.ndarray, p: int, q: int, intrinsics: Intrinsics) -> Linear:
    """−d·(p×q), which is positive inside a triangle that faces the camera."""
    fx, fy, cx, cy = intrinsics
    x = (points[p, 2] * points[q, 1] - points[p, 1] * points[q, 2]) / fx
    y = (points[p, 0] * points[q, 2] - points[p, 2] * points[q, 0]) / fy
    return x, y, points[p, 1] * points[q, 0] - points[p, 0] * points[q, 1] - x * cx - y * cy


@inlined
def mix(wa: Linear, wb: Linear, wc: Linear, a: float, b: float, c: float) -> Linear:
    return wa[0] * a + wb[0] * b + wc[0] * c, wa[1] * a + wb[1] * b + wc[1] * c, wa[2] * a + wb[2] * b + wc[2] * c


@inlined
def _narrow(weight: Linear, row: int, left: float, right: float) -> tuple[float, float]:
    """The part of a span where the weight is not negative. It overlaps its neighbour's by a hair, against cracks."""
    at_zero = weight[1] * row + weight[2]
    if weight[0] > 0:
        return max(left, -at_zero / weight[0] - 1e-4), right
    if weight[0] < 0:
        return left, min(right, -at_zero / weight[0] + 1e-4)
    return left, right if at_zero >= 0 else -1.0


@kernel
def rasterise(
    vertices: np.ndarray,
    bodies: np.ndarray,
    faces: np.ndarray,
    Ts: np.ndarray,
    shown: np.ndarray,
    intrinsics: Intrinsics,
    nearness: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Update `nearness`. Return each pixel's face, each row's touched columns, and the vertices in the camera."""
    fx, fy, cx, cy = intrinsics
    height, width = nearness.shape
    points = np.empty((len(vertices), 5))
    outside = np.empty(len(vertices), np.uint8)
    for v in range(len(vertices)):
        b, x, y, z = bodies[v], vertices[v, 0], vertices[v, 1], vertices[v, 2]
        for axis in range(3):
            points[v, axis] = Ts[b, axis, 0] * x + Ts[b, axis, 1] * y + Ts[b, axis, 2] * z + Ts[b, axis, 3]
        depth = points[v, 2]
        u, w = fx * points[v, 0] + cx * depth, fy * points[v, 1] + cy * depth
        outside[v] = (u < 0) + 2 * (u > (width - 1) * depth) + 4 * (w < 0) + 8 * (w > (height - 1) * depth)
        outside[v] |= 16 * (depth < NEAR_M) + 32 * (not shown[b])
        points[v, 3], points[v, 4] = u / max(depth, NEAR_M), w / max(depth, NEAR_M)

    seen = np.full((height, width), -1, np.int32)
    spans = np.zeros((height, 2), np.int64)
    spans[:, 0] = width
    for face in range(len(faces)):
        a, b, c = faces[face, 0], faces[face, 1], faces[face, 2]
        if outside[a] & outside[b] & outside[c]:
            continue
        top, bottom = 0, height - 1
        if not (outside[a] | outside[b] | outside[c]) & 16:
            top = int(np.ceil(max(min(points[a, 4], points[b, 4], points[c, 4]), 0.0)))
            bottom = int(min(max(points[a, 4], points[b, 4], points[c, 4]), height - 1.0))
            if top > bottom:
                continue
        wa = corner_weight(points, b, c, intrinsics)
        x, y, z = points[a, 0] * fx + cx * points[a, 2], points[a, 1] * fy + cy * points[a, 2], points[a, 2]
        volume = wa[0] * x + wa[1] * y + wa[2] * z
        if volume <= 1e-18:
            continue
        wb, wc = corner_weight(points, c, a, intrinsics), corner_weight(points, a, b, intrinsics)
        plane = mix(wa, wb, wc, 1 / volume, 1 / volume, 1 / volume)
        for row in range(top, bottom + 1):
            left, right = _narrow(wa, row, 0.0, width - 1.0)
            left, right = _narrow(wb, row, left, right)
            left, right = _narrow(wc, row, left, right)
            if left > right:
                continue
            first, end = int(np.ceil(left)), int(right) + 1
            spans[row, 0], spans[row, 1] = min(spans[row, 0], first), max(spans[row, 1], end)
            start, slope = np.float32(plane[0] * first + plane[1] * row + plane[2]), np.float32(plane[0])
            near_row, seen_row = nearness[row, first:end], seen[row, first:end]
            for i in range(end - first):
                near = start + slope * np.float32(i)
                if near_row[i] < near < np.float32(1 / NEAR_M):
                    near_row[i], seen_row[i] = near, face
    return seen, spans, points
