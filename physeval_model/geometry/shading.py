"""The colours of a pack's pixels: a bilinear texture or a plain colour, times light interpolated from the corners."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int, UInt32

from physeval_model.geometry.lane_memory import gather_pairs, item, load, store
from physeval_model.geometry.lanes import WIDTH, Lanes, floats, ints, maximum, minimum
from physeval_model.geometry.outlines import WEIGHTS, dot, put, triple
from physeval_model.geometry.packs import NORMALS, TEXELS
from physeval_model.geometry.threads import inner

TOTAL, RED, GREEN, BLUE, TEXEL_X, TEXEL_Y, SHADES_LENGTH = (3 * WIDTH * row for row in range(7))
"""The rows of lanes in a pack's shades. Each is linear in the pixel, and is divided by the total of the weights."""
OPAQUE = -(1 << 24)


class Surface(NamedTuple):
    colours: UInt32[np.ndarray, "pack lane"]
    textures: Int[np.ndarray, "pack 3"]
    """Each one's place in the atlas, height and width. A pack with a texture of one row has `colours` instead."""
    atlas: UInt32[np.ndarray, " texel"]


@inner
def turn_lamps(lamps: Float[np.ndarray, "lamp 6"], T_world_body: np.ndarray, out: np.ndarray) -> None:
    """Each row is a direction and its gains. The first is the ambient light, whose direction is not read."""
    for lamp in range(len(lamps)):
        for axis in range(3):
            out[lamp, axis], out[lamp, 3 + axis] = 0, lamps[lamp, 3 + axis]
            for row in range(3):
                out[lamp, axis] += lamps[lamp, row] * T_world_body[row, axis]


@inner
def _channels(words: Lanes) -> tuple[Lanes, Lanes, Lanes]:
    return floats(words & 255), floats(words >> 8 & 255), floats(words >> 16 & 255)


@inner
def _add(shades: np.ndarray, at: int, weight: tuple, value: Lanes) -> None:
    across, down, first = triple(shades, at)
    put(shades, at, across + weight[0] * value, down + weight[1] * value, first + weight[2] * value)


@inner
def prepare(
    triangles: np.ndarray,
    at: int,
    outline: np.ndarray,
    colours: Lanes,
    textured: bool,
    lamps: np.ndarray,
    shades: Lanes,
) -> None:
    """Light the corners of the pack that begins `at`, and spread their values over its triangles."""
    for row in range(0, SHADES_LENGTH, WIDTH):
        store(shades, row, 0.0)
    own = (floats(1), floats(1), floats(1)) if textured else _channels(colours)
    for corner in range(3):
        x, y, z = triple(triangles, at + NORMALS + 3 * WIDTH * corner)
        red, green, blue = floats(item(lamps, 3)), floats(item(lamps, 4)), floats(item(lamps, 5))
        for lamp in range(6, lamps.size, 6):
            facing = maximum(dot(x, y, z, lamps, lamp, 0.0), 0)
            red, green = red + facing * item(lamps, lamp + 3), green + facing * item(lamps, lamp + 4)
            blue += facing * item(lamps, lamp + 5)
        weight = triple(outline, WEIGHTS + 3 * WIDTH * corner)
        _add(shades, TOTAL, weight, floats(1))
        _add(shades, RED, weight, red * own[0])
        _add(shades, GREEN, weight, green * own[1])
        _add(shades, BLUE, weight, blue * own[2])
        if textured:
            _add(shades, TEXEL_X, weight, 256 * load(triangles, at + TEXELS + 2 * WIDTH * corner))
            _add(shades, TEXEL_Y, weight, 256 * load(triangles, at + TEXELS + 2 * WIDTH * corner + WIDTH))


@inner
def linear(rows: np.ndarray, at: int, columns: Lanes, row: float) -> Lanes:
    return columns * item(rows, at) + (item(rows, at + WIDTH) * row + item(rows, at + 2 * WIDTH))


@inner
def _whole(value: Lanes, most: int) -> Lanes:
    return ints(minimum(maximum(value, 0), most))


@inner
def _blend(p: Lanes, q: Lanes, weight: Lanes) -> Lanes:
    """Two colours by weight / 256, with red and blue in one product."""
    outer, green = p & 0xFF00FF, p & 0xFF00
    outer = (outer << 8) + ((q & 0xFF00FF) - outer) * weight + 0x800080
    green = (green << 8) + ((q & 0xFF00) - green) * weight + 0x8000
    return outer >> 8 & 0xFF00FF | green >> 8 & 0xFF00


@inner
def shade(shades: np.ndarray, lane: int, columns: Lanes, row: float, texture: tuple, atlas: np.ndarray) -> Lanes:
    """RGBA words. `texture` is as in `Surface`, and then whether there is any light to apply."""
    origin, height, width, lit = texture
    scale, own = 1 / linear(shades, TOTAL + lane, columns, row), (floats(1), floats(1), floats(1))
    if height > 1:
        x = _whole(linear(shades, TEXEL_X + lane, columns, row) * scale, 256 * (width - 1) - 1)
        y = _whole(linear(shades, TEXEL_Y + lane, columns, row) * scale, 256 * (height - 1) - 1)
        at = origin + (y >> 8) * width + (x >> 8)
        (a, b), (c, d) = gather_pairs(atlas, at), gather_pairs(atlas, at + width)
        words = _blend(_blend(a, b, x & 255), _blend(c, d, x & 255), y & 255)
        if not lit:
            return words | OPAQUE
        own = _channels(words)
    red = _whole(linear(shades, RED + lane, columns, row) * scale * own[0] + 0.5, 255)
    green = _whole(linear(shades, GREEN + lane, columns, row) * scale * own[1] + 0.5, 255)
    blue = _whole(linear(shades, BLUE + lane, columns, row) * scale * own[2] + 0.5, 255)
    return red | green << 8 | blue << 16 | OPAQUE
