"""Fingers that close on a part square it, centre it and stop at its width. It then goes with the hand."""

import numpy as np

from physeval_model.evaluation.rules.pushing import slide
from physeval_model.evaluation.rules.tabletop import LEVEL, UP, Hand, Tabletop, leftwards, length, shifted, turned, unit
from physeval_model.evaluation.rules.touches import TABLE, Touches
from physeval_model.geometry.poses import invert, transform

SQUARE_RAD = 0.01
"""Nearer than this, a part is flat against the fingers."""
PAD_M = 0.02
"""About the size of a fingertip."""
DROOP_STEP_RAD = 0.1


def pinch(top: Tabletop, hand: Hand, near: Touches) -> bool:
    """Whether both fingers of a closing hand have met one part."""
    across, roles = hand.T_world_tool[:3, 1], top.roles[near.bodies]
    for part in np.unique(near.others).tolist():
        sides = [near.where((near.others == part) & (roles == role)) for role in (0, 1)]
        if not all(len(side.gaps) for side in sides):
            continue
        first_m, second_m = (side.gaps.min() for side in sides)
        first, second = (unit(side.deepest(top.thresholds.flat_m).normals.sum(axis=0)) @ across for side in sides)
        if first_m + second_m > 0 or min(-first, second) < top.thresholds.pinch_cosine:
            continue
        if (bite_m := min(_bite_m(top, part, side) for side in sides)) < top.thresholds.bite_m:
            continue
        hand.opening_m -= first_m + second_m
        top.place(hand)
        if not top.holders(part):
            pads = np.array([side.points[side.gaps.argmin()] for side in sides])
            top.move(part, slide(top, part, pads, across * LEVEL * (second_m - first_m) / 2))
            # Squared to one hand, a long part would swing out of the other.
            others = [link for other in top.hands if other is not hand for link in other.links]
            if not top.bodies.are_near(others, [part], PAD_M) and _square(top, part, across, pads.mean(axis=0)):
                return True
        hand.load, hand.bite_m, hand.droop_rad = part, bite_m, 0.0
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


def droop(top: Tabletop, hand: Hand) -> None:
    """A part that one hand holds lightly, and far from its middle, turns down about the fingers."""
    if (part := hand.load) is None or len(top.holders(part)) > 1 or hand.droop_rad >= top.thresholds.droop_rad:
        return
    across, pivot = hand.T_world_tool[:3, 1], hand.T_world_tool[:3, 3]
    lever_m = -leftwards(across) @ (top.Ts[part, :3, 3] - pivot)
    if abs(lever_m) > max(top.thresholds.droop_ratio * hand.bite_m, PAD_M):
        swing = turned(across * np.sign(lever_m) * DROOP_STEP_RAD, pivot)
        before = top.Ts[part].copy()
        top.Ts[part] = swing @ before
        blocked = top.bodies.are_near([part], [TABLE, *top.besides(top.pile(part))], 0)
        top.Ts[part] = before
        if not blocked:
            top.move(part, swing)
            hand.droop_rad += DROOP_STEP_RAD
            _fasten(top, part)


def _bite_m(top: Tabletop, part: int, pad: Touches) -> float:
    lowest, surface = pad.points[pad.points[:, 2].argmin()], transform(top.Ts[part], top.bodies.points[part])
    return float(surface[np.square(surface - lowest) @ LEVEL < PAD_M**2, 2].max(initial=lowest[2]) - lowest[2])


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
