"""What no hand holds falls, slides off what is steep, and tips over an edge that its middle is beyond."""

import cv2
import numpy as np
from jaxtyping import Float

from physeval_model.evaluation.rules.pushing import far_edge
from physeval_model.evaluation.rules.tabletop import LEVEL, UP, Tabletop, leftwards, length, shifted, turned, unit
from physeval_model.evaluation.rules.touches import TABLE, Touches

FALL_M = 0.005
"""In one step: no more than a wall is thick."""
STEPS_A_STRIDE = 12
MOST_STEPS = 150
"""A part that is wedged would go on rocking."""
TOUCH_M = 0.0007
STILL_M = 0.0001
BALL_COSINE = 0.98
STANDING_COSINE = 0.999


def settle(top: Tabletop) -> None:
    for part in sorted(top.loose):
        for _ in range(STEPS_A_STRIDE):
            top.loose[part] += 1
            if top.holders(part) or top.loose[part] > MOST_STEPS or not _fall(top, part):
                del top.loose[part]
                break


def spill(top: Tabletop) -> None:
    """A vessel that is tilted far enough loses one ball a stride, over the lowest point of its lip."""
    for vessel in top.parts:
        T, balls = top.Ts[vessel], [ball for ball in top.pile(vessel)[1:] if top.bodies.is_ball[ball]]
        if balls and T[2, 2] < np.cos(top.thresholds.spill_rad):
            ball = min(balls, key=lambda ball: top.Ts[ball, 2, 3])
            mouth, (radius_m, _, half_height_m) = T[:3, 2], top.bodies.points[vessel].max(axis=0)
            down, ball_m = unit(mouth * mouth[2] - UP), top.bodies.radii[ball]
            across = unit(leftwards(mouth))
            lip = T[:3, 3] + mouth * (half_height_m + ball_m) + down * (radius_m - ball_m)
            aside = across * (across @ (top.Ts[ball, :3, 3] - T[:3, 3]))
            top.Ts[ball, :3, 3] = lip + aside + unit(mouth * LEVEL) * top.thresholds.throw_m
            del top.under[ball]
            top.loose[ball] = 0


def _fall(top: Tabletop, part: int) -> bool:
    """Take one step. False once the part is at rest."""
    pile, is_ball = top.pile(part), top.bodies.is_ball[part]
    others = [TABLE, *(body for body in range(len(top.Ts)) if body not in pile)]
    near = top.bodies.touches([part], others, FALL_M)
    top.under.pop(part, None)
    bears = near.normals[:, 2] > (BALL_COSINE if is_ball else top.thresholds.slope_cosine)
    walls = ~bears & (near.normals[:, 2] > -0.5) & (near.gaps < -TOUCH_M)
    heights = np.where(bears, near.gaps / np.maximum(near.normals[:, 2], 0.1), FALL_M)
    drop_m = min(max(heights.min(initial=FALL_M), -FALL_M), FALL_M)
    if abs(drop_m) > STILL_M:
        wall = near.where(walls)
        aside = -unit(wall.normal() * LEVEL) * wall.gaps.min(initial=0)
        top.move(part, shifted(aside - UP * drop_m))
        return True

    bearing = heights < np.where(near.others == TABLE, 2 * STILL_M, TOUCH_M)
    props = top.props[part] = set(near.others[bearing].tolist())
    if len(props) == 1 and (under := min(props)) in top.parts:
        top.under[part] = under
    if is_ball:
        # A ball in a vessel stays where it is until it is spilled.
        top.props[part] = props - {top.under.get(part, TABLE)}
        return False
    return _tip(top, part, near, near.points[bearing])


def _tip(top: Tabletop, part: int, near: Touches, bearing: Float[np.ndarray, "point 3"]) -> bool:
    middle = top.Ts[part, :3, 3]
    pivot = _pivot(bearing, middle)
    if pivot is None or length(overhang := (middle - pivot) * LEVEL) < top.thresholds.overhang_m:
        return False
    way, levers = unit(overhang), near.points - pivot
    velocities = levers[:, 2:] * way - (levers @ way)[:, None] * UP
    closing = -(velocities * near.normals).sum(axis=1)
    angle = FALL_M / (top.bodies.radii[part] + length(middle - pivot))
    angles = np.where(closing > FALL_M, (near.gaps + TOUCH_M / 2) / np.maximum(closing, FALL_M), np.inf)
    first = angles.argmin()
    if angles[first] > angle / 20:
        top.move(part, turned(leftwards(way) * min(angle, angles[first]), pivot))
        return True
    top.props[part].add(other := int(near.others[first]))
    return other in top.parts and _knock(top, other, near.points[first], -near.normals[first])


def _knock(top: Tabletop, part: int, point: np.ndarray, way: np.ndarray) -> bool:
    """Whether a standing part that is struck at this point goes over."""
    if top.holders(part) or top.bodies.is_ball[part] or top.Ts[part, 2, 2] < STANDING_COSINE:
        return False
    edge = far_edge(top, part, way)
    if goes := edge.leverage(point) > top.thresholds.knock_ratio:
        top.move(part, edge.toppled(top.Ts[part, :3, 3]))
        top.loose[part] = 0
    return goes


def _pivot(bearing: Float[np.ndarray, "point 3"], middle: np.ndarray) -> Float[np.ndarray, " 3"] | None:
    """Seen from above, the point of their outline that is nearest to the middle. None if they surround it."""
    plan = (1000 * (bearing - middle)[:, :2]).astype(np.float32)
    hull = cv2.convexHull(plan, returnPoints=False)[:, 0]
    if len(hull) > 2 and cv2.pointPolygonTest(plan[hull], (0, 0), False) >= 0:
        return None
    corners = bearing[hull]
    edges = np.roll(corners, -1, axis=0) - corners
    shares = ((middle - corners) * edges) @ LEVEL / (np.square(edges) @ LEVEL + 1e-12)
    nearest = corners + np.clip(shares, 0, 1)[:, None] * edges
    return nearest[(np.square(nearest - middle) @ LEVEL).argmin()]
