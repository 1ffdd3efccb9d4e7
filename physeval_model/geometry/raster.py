"""The rasteriser. Its lanes are first 16 triangles, then 16 rows of one triangle, then 16 pixels of one row."""

import numpy as np

from physeval_model.geometry.lane_memory import item, load, load_where, prefetch, store, store_where
from physeval_model.geometry.lanes import (
    WIDTH,
    bits,
    ceiling,
    floats,
    floor,
    indices,
    ints,
    lowest_bit,
    maximum,
    minimum,
    where,
)
from physeval_model.geometry.outlines import (
    BOUNDS,
    BOX,
    FRUSTUM,
    NEAR_M,
    NEARNESS,
    OUTLINE_LENGTH,
    VIEW_LENGTH,
    Intrinsics,
    dot,
    look_from,
    outline,
    triple,
)
from physeval_model.geometry.packs import NORMALS, ROWS, Packs
from physeval_model.geometry.shading import SHADES_LENGTH, Surface, linear, prepare, shade, turn_lamps
from physeval_model.geometry.threads import inner, kernel


@kernel
def rasterise(
    packs: Packs,
    surface: Surface,
    Ts_world_body: np.ndarray,
    shown: np.ndarray,
    lamps: np.ndarray,
    T_world_camera: np.ndarray,
    intrinsics: Intrinsics,
    nearness: np.ndarray,
    seen: np.ndarray,
    rgba: np.ndarray,
) -> None:
    """Update `nearness`, and with it each pixel's face and colour, unless `seen` or `rgba` is empty."""
    (triangles, faces, spheres, bodies), (height, width) = packs, nearness.shape
    view, shape = np.empty(VIEW_LENGTH, np.float32), np.empty(OUTLINE_LENGTH, np.float32)
    shades, turned = np.empty(SHADES_LENGTH, np.float32), np.empty(lamps.shape, np.float32)
    room = WIDTH * (height + 1)
    places, starts = np.empty((3, room), np.int32), np.empty((2, room), np.float32)
    lit = len(lamps) > 1 or not lamps[0, 3] == lamps[0, 4] == lamps[0, 5] == 1
    body = lamps_body = -1
    for pack in range(len(bodies)):
        if not shown[bodies[pack]]:
            continue
        if bodies[pack] != body:
            body = bodies[pack]
            look_from(T_world_camera, Ts_world_body[body], intrinsics, (width, height), view)
        x, y, z = triple(view, FRUSTUM)
        if bits(dot(x, y, z, spheres, 4 * pack, load(view, FRUSTUM + 3 * WIDTH)) < -item(spheres, 4 * pack + 3)):
            continue
        # An intricate robot is larger than the cache, and the CPU does not foresee reads that skip half of each pack.
        for row in range(0, NORMALS, WIDTH):
            prefetch(triangles, (pack + 3) * ROWS + row)
        count = _spans(
            outline(triangles, pack * ROWS, view, intrinsics, (width, height), shape), shape, width, places, starts
        )
        texture = surface.textures[pack, 0], surface.textures[pack, 1], surface.textures[pack, 2], lit
        prepared = False
        for block in range(0, count, WIDTH):
            waiting = bits((load(places, room + block) > 0) & (indices() < count - block))
            while waiting:
                span, waiting = block + lowest_bit(waiting), waiting & waiting - 1
                at, left, lane = (
                    np.int64(item(places, span)),
                    np.int64(item(places, room + span)),
                    item(places, 2 * room + span),
                )
                columns, row = floats(indices()) + item(starts, span), item(starts, room + span)
                while left > 0:
                    near, inside = linear(shape, NEARNESS + lane, columns, row), indices() < left
                    nearer = inside & (near > load_where(nearness, at, inside)) & (near < 1 / NEAR_M)
                    store_where(nearness, at, near, nearer)
                    if seen.size:
                        store_where(seen, at, item(faces, WIDTH * pack + lane), nearer)
                    if rgba.size and bits(nearer):
                        if not prepared:
                            if lamps_body != body:
                                turn_lamps(lamps, Ts_world_body[body], turned)
                            colours, prepared, lamps_body = load(surface.colours, WIDTH * pack), True, body
                            prepare(triangles, pack * ROWS, shape, colours, texture[1] > 1, turned, shades)
                        store_where(rgba, at, shade(shades, lane, columns, row, texture, surface.atlas), nearer)
                    at, left, columns = at + WIDTH, left - WIDTH, columns + WIDTH


@inner
def _spans(covering: int, shape: np.ndarray, width: int, places: np.ndarray, starts: np.ndarray) -> int:
    """List every row of these triangles, and count them.

    `places` gets each one's first pixel, length and lane, and `starts` its first column and its row in the box.
    """
    count, room = 0, places.shape[1]
    while covering:
        lane, covering = lowest_bit(covering), covering & covering - 1
        corner = np.int64(item(shape, BOX + lane)) + np.int64(item(shape, BOX + WIDTH + lane)) * width
        last, left = item(shape, BOX + 2 * WIDTH + lane), np.int64(item(shape, BOX + 3 * WIDTH + lane)) + 1
        rows = floats(indices())
        while left > 0:
            low, high = floats(0), floats(last)
            for at in range(BOUNDS, BOUNDS + 12 * WIDTH, 4 * WIDTH):
                low = maximum(rows * item(shape, at + lane) + item(shape, at + WIDTH + lane), low)
                high = minimum(rows * item(shape, at + 2 * WIDTH + lane) + item(shape, at + 3 * WIDTH + lane), high)
            first = ceiling(minimum(low, last + 1))
            store(places, count, ints(rows) * width + ints(first) + corner)
            store(places, room + count, ints(floor(maximum(high, -1)) - first) + 1)
            store(places, 2 * room + count, lane)
            store(starts, count, first)
            store(starts, room + count, rows)
            count, left, rows = count + min(int(left), WIDTH), left - WIDTH, rows + WIDTH
    return count


@kernel
def reciprocals(values: np.ndarray, out: np.ndarray) -> None:
    for at in range(0, values.size, WIDTH):
        inside = indices() < values.size - at
        some = load_where(values, at, inside)
        store_where(out, at, where(some > 0, 1 / some, 0), inside)
