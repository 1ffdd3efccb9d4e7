"""What is pushed from the side slides and turns, or tips if it is pushed high for its width."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from physeval_model.evaluation.rules.tabletop import LEVEL, UP, Tabletop, leftwards, length, shifted, turned, unit
from physeval_model.evaluation.rules.touches import Touches
from physeval_model.geometry.poses import transform

BASE_M = 0.003
NARROWEST_M = 0.002
PAST_BALANCE_RAD = 0.05


class Edge(NamedTuple):
    """The edge of a part's base that it would tip over."""

    way: Float[np.ndarray, " 3"]
    pivot: Float[np.ndarray, " 3"]
    half_width_m: float

    def leverage(self, point: np.ndarray) -> float:
        return float(point[2] - self.pivot[2]) / self.half_width_m

    def tipped(self, angle_rad: float) -> Float[np.ndarray, "4 4"]:
        return turned(leftwards(self.way) * angle_rad, self.pivot)

    def toppled(self, middle: np.ndarray) -> Float[np.ndarray, "4 4"]:
        """The motion that takes the part just past its balance."""
        return self.tipped(np.arctan2(1, self.leverage(middle)) + PAST_BALANCE_RAD)


def far_edge(top: Tabletop, part: int, way: np.ndarray) -> Edge:
    T, points = top.Ts[part], top.bodies.points[part]
    axes = T[:3, :3].T
    along = axes @ way * (np.abs(axes[:, 2]) < np.abs(axes[:, 2]).max())
    nearest = np.abs(along).argmax()
    way = unit(axes[nearest] * LEVEL * np.sign(along[nearest]))
    surface = transform(T, points)
    base = surface[surface[:, 2] < surface[:, 2].min() + BASE_M]
    pivot = base[(base @ way).argmax()]
    return Edge(way, pivot, max(float((pivot - T[:3, 3]) @ way), NARROWEST_M))


def push(top: Tabletop, part: int, overlap: Touches, stroke: np.ndarray, pushers: tuple[int, ...] = ()) -> None:
    """Move a part out of what overlaps it, which has just moved by `stroke`. It pushes others in turn."""
    normal, depth_m = overlap.normal(), -overlap.gaps.min()
    top.loose[part] = 0
    if normal[2] < -top.thresholds.press_cosine or length(normal * LEVEL) < 0.1:
        return
    way, slip_m = -unit(normal * LEVEL), top.thresholds.stick * depth_m
    sideways_m = min(max(stroke @ leftwards(way), -slip_m), slip_m)
    shove(top, part, overlap, way * depth_m + leftwards(way) * sideways_m, pushers)


def shove(top: Tabletop, part: int, overlap: Touches, shift: np.ndarray, pushers: tuple[int, ...] = ()) -> None:
    """Move a part so that the deepest points of an overlap shift this much."""
    points, middle = overlap.deepest(top.thresholds.flat_m).points, top.Ts[part, :3, 3]
    lowest, edge = points[points[:, 2].argmin()], far_edge(top, part, shift)
    if overlap.normal()[2] > top.thresholds.press_cosine:
        inset_m = max((edge.pivot - points.mean(axis=0)) @ edge.way, NARROWEST_M)
        tips = lowest[2] - edge.pivot[2] > top.thresholds.roll_ratio * inset_m
    else:
        tips = edge.leverage(lowest) > top.thresholds.tip_ratio
    if top.bodies.is_ball[part]:
        motion = shifted(shift)
    elif not tips:
        motion = slide(top, part, points, shift)
    elif 0 < (edge.pivot - middle) @ edge.way < top.thresholds.teeter_m:
        motion = edge.toppled(middle)
    else:
        motion = edge.tipped(length(shift) / max(lowest[2] - edge.pivot[2], top.bodies.radii[part] / 2))
    top.move(part, motion, without=pushers)
    top.loose[part] = 0

    pushers = (*pushers, part)
    free = [other for other in top.besides([*pushers, *top.pile(part)]) if not top.holders(other)]
    if free and top.bodies.are_near([part], free, 0):
        met = top.bodies.touches([part], free, 0)
        met = met.where(np.abs(met.normals[:, 2]) < top.thresholds.press_cosine)
        for other in np.unique(met.others).tolist():
            push(top, other, met.where(met.others == other), shift, pushers)


def slide(top: Tabletop, part: int, points: np.ndarray, shift: np.ndarray) -> Float[np.ndarray, "4 4"]:
    """The quasi-static motion in which the pushed point moves by `shift`, on an ellipsoidal limit surface."""
    middle = top.Ts[part, :3, 3]
    levers = (points - middle) * LEVEL
    moments = -levers @ leftwards(shift)
    # A push on both sides of the middle does not turn.
    if moments.min() < 0 < moments.max():
        return shifted(shift)
    lever = levers[np.abs(moments).argmin()]
    extents = np.abs(top.bodies.points[part]).max(axis=0)
    radius_m = length(extents * np.sqrt(np.maximum(1 - top.Ts[part, 2, :3] ** 2, 0)))
    angle = leftwards(lever) @ shift / ((top.thresholds.gyration * radius_m) ** 2 + lever @ lever)
    return shifted(shift - angle * leftwards(lever)) @ turned(UP * angle, middle)
