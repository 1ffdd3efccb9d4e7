"""The rasteriser's second kernel: colouring the visible pixels alone, a run of one face at a time."""

import numpy as np

from physeval_model.geometry.raster import Intrinsics, Linear, corner_weight, mix
from physeval_model.geometry.threads import inlined, kernel

Ramp = tuple[np.float32, np.float32]
"""The value at a run's first pixel, and its change per pixel. Within a run, single precision is enough."""


@inlined
def _ramp(weights: tuple[Linear, Linear, Linear], a: float, b: float, c: float, row: int, first: int) -> Ramp:
    value = mix(weights[0], weights[1], weights[2], a, b, c)
    return np.float32(value[0] * first + value[1] * row + value[2]), np.float32(value[0])


@inlined
def _at(ramp: Ramp, pixel: int) -> np.floating:
    return ramp[0] + ramp[1] * np.float32(np.int32(pixel))


@inlined
def _lerp(p: np.uint32, q: np.uint32, weight: int) -> np.uint32:
    """Blend two colours by weight / 256, with red and blue in one product."""
    outer = np.uint32((p & 0xFF00FF) * (256 - weight) + (q & 0xFF00FF) * weight + 0x800080)
    green = np.uint32((p & 0xFF00) * (256 - weight) + (q & 0xFF00) * weight + 0x8000)
    return np.uint32((outer & 0xFF00FF00 | green & 0xFF0000) >> 8)


@inlined
def _sample(
    atlas: np.ndarray, texture: np.ndarray, u: Ramp, v: Ramp, total: Ramp, count: int, work: np.ndarray
) -> None:
    """Bilinear colours into `work[0]`. In three loops, so that all but the reading of texels is vectorised."""
    origin, rows, columns = texture[0], texture[1], texture[2]
    last_x, last_y = np.int32(256 * (columns - 1) - 1), np.int32(256 * (rows - 1) - 1)
    words, fractions, a, b, c, d = work[0], work[1], work[2], work[3], work[4], work[5]
    for i in range(count):
        scale = np.float32(256) / _at(total, i)
        x = min(max(np.int32(_at(u, i) * scale), np.int32(0)), last_x)
        y = min(max(np.int32(_at(v, i) * scale), np.int32(0)), last_y)
        words[i], fractions[i] = origin + (y >> 8) * columns + (x >> 8), (x & 255) | (y & 255) << 8
    below, one = np.uint64(columns), np.uint64(1)
    for i in range(count):
        at = np.uint64(words[i])
        a[i], b[i], c[i], d[i] = atlas[at], atlas[at + one], atlas[at + below], atlas[at + below + one]
    for i in range(count):
        x, y = fractions[i] & 255, fractions[i] >> 8
        words[i] = _lerp(_lerp(a[i], b[i], x), _lerp(c[i], d[i], x), y)


@inlined
def _lit(colour: np.integer, gain: np.floating) -> np.int32:
    return np.minimum(np.int32(np.float32(colour & 255) * gain + np.float32(0.5)), np.int32(255))


@inlined
def _light_corners(normals: np.ndarray, light: tuple[np.ndarray, ...], body: int, out: np.ndarray) -> None:
    ambient, directions, gains = light
    for corner in range(3):
        for channel in range(3):
            out[corner, channel] = ambient[channel]
        for lamp in range(len(gains)):
            facing = 0.0
            for axis in range(3):
                facing += normals[corner, axis] * directions[body, lamp, axis]
            for channel in range(3):
                out[corner, channel] += max(facing, 0.0) * gains[lamp, channel]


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
    """A bilinear texture, times light that is interpolated from the corners."""
    faces, bodies, normals, texels, textures, atlas = surface
    gains, lit = np.empty((len(faces), 3, 3), np.float32), np.zeros(len(faces), np.bool_)
    work, unlit = np.empty((6, seen.shape[1]), np.uint32), len(light[2]) == 0 and (light[0] == 1).all()
    colours = work[0]
    for row in range(len(seen)):
        end, out = spans[row, 0], rgb[row].reshape(-1)
        while end < spans[row, 1]:
            first, face = end, seen[row, end]
            while end < spans[row, 1] and seen[row, np.uint64(end)] == face:
                end += 1
            if face < 0:
                continue
            a, b, c = faces[face, 0], faces[face, 1], faces[face, 2]
            wa, wb = corner_weight(points, b, c, intrinsics), corner_weight(points, c, a, intrinsics)
            weights = wa, wb, corner_weight(points, a, b, intrinsics)
            total, run = _ramp(weights, 1.0, 1.0, 1.0, row, first), out[3 * first : 3 * end]
            plain, textured = atlas[textures[face, 0]], textures[face, 1] > 1
            if textured:
                u = _ramp(weights, texels[face, 0, 0], texels[face, 1, 0], texels[face, 2, 0], row, first)
                v = _ramp(weights, texels[face, 0, 1], texels[face, 1, 1], texels[face, 2, 1], row, first)
                _sample(atlas, textures[face], u, v, total, end - first, work)
                if unlit:
                    for i in range(end - first):
                        run[3 * i], run[3 * i + 1], run[3 * i + 2] = colours[i], colours[i] >> 8, colours[i] >> 16
                    continue
            if not lit[face]:
                lit[face] = True
                _light_corners(normals[face], light, bodies[face], gains[face])
            red = _ramp(weights, gains[face, 0, 0], gains[face, 1, 0], gains[face, 2, 0], row, first)
            green = _ramp(weights, gains[face, 0, 1], gains[face, 1, 1], gains[face, 2, 1], row, first)
            blue = _ramp(weights, gains[face, 0, 2], gains[face, 1, 2], gains[face, 2, 2], row, first)
            for i in range(end - first):
                colour, scale = np.int32(colours[i] if textured else plain), np.float32(1) / _at(total, i)
                run[3 * i] = _lit(colour, _at(red, i) * scale)
                run[3 * i + 1] = _lit(colour >> 8, _at(green, i) * scale)
                run[3 * i + 2] = _lit(colour >> 16, _at(blue, i) * scale)
