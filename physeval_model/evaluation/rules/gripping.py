"""Fingers that close on a part square it, centre it and stop at its width. It then goes with the hand."""

import numpy as np

from physeval_model.evaluation.rules.tabletop import LEVEL, UP, Hand, Tabletop, leftwards, length, shifted, turned, unit
from physeval_model.evaluation.rules.touches import Touches
from physeval_model.geometry.poses import invert

SQUARE_RAD = 0.01
"""Nearer than this, a part is flat against the fingers."""


def pinch(top: Tabletop, hand: Hand, near: Touches) -> bool:
    """Whether both fingers of a closing hand have met one part."""
    across, roles = hand.T_world_tool[:3, 1], top.roles[near.bodies]
    facing = (near.normals @ across) * (2 * roles - 1) > top.thresholds.pinch_cosine
    for part in top.parts:
        sides = [near.where(facing & (near.others == part) & (roles == role)) for role in (0, 1)]
        if not all(len(side.gaps) for side in sides):
            continue
        first_m, second_m = (side.gaps.min() + top.thresholds.skin_m for side in sides)
        if first_m + second_m > 0:
            continue
        hand.opening_m -= first_m + second_m
        top.place(hand)
        if not top.holders(part):
            top.move(part, shifted(across * LEVEL * (second_m - first_m) / 2))
            if _square(top, part, across, sum(side.points[side.gaps.argmin()] for side in sides) / 2):
                return True
        hand.load = part
        top.under.pop(part, None)
        _fasten(top, part)
        return True
    return False


def release(top: Tabletop, hand: Hand) -> None:
    if (part := hand.load) is not None:
        hand.load, top.loose[part] = None, 0
        _fasten(top, part)


def carry(top: Tabletop, part: int) -> None:
    """A part in two hands keeps to the line between them."""
    holders = top.holders(part)
    first, last = holders[0], holders[-1]
    T_world_part = first.T_world_tool @ first.T_tool_load
    if last is not first:
        origin = first.T_world_tool[:3, 3]
        was, now = (T_world_part @ invert(last.T_tool_load))[:3, 3] - origin, last.T_world_tool[:3, 3] - origin
        if abs(stretch_m := length(now) - length(was)) > top.thresholds.tear_m:
            release(top, first)
            return
        swing = turned(np.cross(unit(was), unit(now)), origin)
        T_world_part = shifted(unit(now) * stretch_m / 2) @ swing @ T_world_part
    top.move(part, T_world_part @ np.linalg.inv(top.Ts[part]))


def _fasten(top: Tabletop, part: int) -> None:
    for hand in top.holders(part):
        hand.T_tool_load = invert(hand.T_world_tool) @ top.Ts[part]


def _square(top: Tabletop, part: int, across: np.ndarray, pivot: np.ndarray) -> bool:
    """Whether the part turned. Its own axes are those of its bounding box."""
    axes = top.Ts[part, :3, :3].T
    axis = axes[np.abs(axes @ across).argmax()]
    angle = np.arctan(leftwards(axis) @ across / ((axis * LEVEL) @ across + 1e-30))
    if turns := bool(SQUARE_RAD < abs(angle) < top.thresholds.square_rad):
        top.move(part, turned(UP * angle, pivot))
    return turns
