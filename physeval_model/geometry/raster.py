"""The rasteriser's two kernels: visibility, then shading of the visible pixels alone.

Both work on rays rather than on projected corners. For a triangle a, b, c in the camera's frame,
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
def _weight(points: np.ndarray, p: int, q: int, intrinsics: Intrinsics) -> Linear:
    """−d·(p×q), which is positive inside a triangle that faces the camera."""
    fx, fy, cx, cy = intrinsics
    x = (points[p, 2] * points[q, 1] - points[p, 1] * points[q, 2]) / fx
    y = (points[p, 0] * points[q, 2] - points[p, 2] * points[q, 0]) / fy
    return x, y, points[p, 1] * points[q, 0] - points[p, 0] * points[q, 1] - x * cx - y * cy


@inlined
def _mix(wa: Linear, wb: Linear, wc: Linear, a: float, b: float, c: float) -> Linear:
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
    """Update `nearness`; return each pixel's face, each row's touched columns, and the vertices as the camera has them."""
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
        wa = _weight(points, b, c, intrinsics)
        x, y, z = points[a, 0] * fx + cx * points[a, 2], points[a, 1] * fy + cy * points[a, 2], points[a, 2]
        volume = wa[0] * x + wa[1] * y + wa[2] * z
        if volume <= 1e-18:
            continue
        wb, wc = _weight(points, c, a, intrinsics), _weight(points, a, b, intrinsics)
        plane = _mix(wa, wb, wc, 1 / volume, 1 / volume, 1 / volume)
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


@inlined
def _lerp(p: int, q: int, weight: int) -> int:
    """Blend two colours that have 16 bits a channel, by weight / 256."""
    return ((p * (256 - weight) + q * weight + 0x8000800080) >> 8) & 0xFF00FF00FF


@inlined
def _texel(atlas: np.ndarray, index: int) -> int:
    """Red, blue and green at bits 0, 16 and 32."""
    word = np.int64(atlas[np.uint64(index)])
    return (word | word << 24) & 0xFF00FF00FF


@kernel
def shade(
    seen: np.ndarray,
    spans: np.ndarray,
    points: np.ndarray,
    surface: tuple[np.ndarray, ...],
    light: tuple[np.ndarray, ...],
    intrinsics: Intrinsics,
    rgb: np.ndarray,
) -> None:
    """Colour each run of pixels that show one face: a bilinear texture times light interpolated from the corners."""
    faces, bodies, normals, texels, textures, atlas = surface
    ambient, directions, gains = light
    corner_gains, lit = np.empty((len(faces), 3, 3), np.float32), np.zeros(len(faces), np.bool_)
    unlit = len(gains) == 0 and (ambient == 1).all()
    for row in range(len(seen)):
        end, out = spans[row, 0], rgb[row]
        while end < spans[row, 1]:
            first, face = end, seen[row, end]
            while end < spans[row, 1] and seen[row, np.uint64(end)] == face:
                end += 1
            if face < 0:
                continue
            if not lit[face]:
                lit[face] = True
                for corner in range(3):
                    for channel in range(3):
                        corner_gains[face, corner, channel] = ambient[channel]
                    for lamp in range(len(gains)):
                        facing = 0.0
                        for axis in range(3):
                            facing += normals[face, corner, axis] * directions[bodies[face], lamp, axis]
                        for channel in range(3):
                            corner_gains[face, corner, channel] += max(facing, 0.0) * gains[lamp, channel]
            a, b, c = faces[face, 0], faces[face, 1], faces[face, 2]
            wa, wb = _weight(points, b, c, intrinsics), _weight(points, c, a, intrinsics)
            wc = _weight(points, a, b, intrinsics)
            total = _mix(wa, wb, wc, 1.0, 1.0, 1.0)
            red = _mix(wa, wb, wc, corner_gains[face, 0, 0], corner_gains[face, 1, 0], corner_gains[face, 2, 0])
            green = _mix(wa, wb, wc, corner_gains[face, 0, 1], corner_gains[face, 1, 1], corner_gains[face, 2, 1])
            blue = _mix(wa, wb, wc, corner_gains[face, 0, 2], corner_gains[face, 1, 2], corner_gains[face, 2, 2])
            u = _mix(wa, wb, wc, texels[face, 0, 0], texels[face, 1, 0], texels[face, 2, 0])
            v = _mix(wa, wb, wc, texels[face, 0, 1], texels[face, 1, 1], texels[face, 2, 1])
            origin, rows, columns = textures[face, 0], textures[face, 1], textures[face, 2]
            colour = _texel(atlas, origin)
            last_x, last_y = 256.0 * (columns - 1) - 1, 256.0 * (rows - 1) - 1
            for column in range(first, end):
                scale = 1 / (total[0] * column + total[1] * row + total[2])
                if rows > 1:
                    x = int(min(max((u[0] * column + u[1] * row + u[2]) * scale * 256, 0.0), last_x))
                    y = int(min(max((v[0] * column + v[1] * row + v[2]) * scale * 256, 0.0), last_y))
                    at = origin + (y >> 8) * columns + (x >> 8)
                    upper = _lerp(_texel(atlas, at), _texel(atlas, at + 1), x & 255)
                    lower = _lerp(_texel(atlas, at + columns), _texel(atlas, at + columns + 1), x & 255)
                    colour = _lerp(upper, lower, y & 255)
                r, g, b = colour & 255, colour >> 32, colour >> 16 & 255
                if not unlit:
                    r = min(int(r * (red[0] * column + red[1] * row + red[2]) * scale + 0.5), 255)
                    g = min(int(g * (green[0] * column + green[1] * row + green[2]) * scale + 0.5), 255)
                    b = min(int(b * (blue[0] * column + blue[1] * row + blue[2]) * scale + 0.5), 255)
                pixel = np.uint64(column)
                out[pixel, 0], out[pixel, 1], out[pixel, 2] = r, g, b
