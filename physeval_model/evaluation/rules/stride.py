"""One stride of one episode: the hands move in short steps, and then loose parts fall."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
from jaxtyping import Float

from physeval_model.evaluation.rules.falling import settle, spill
from physeval_model.evaluation.rules.gripping import carry, droop, pinch, release
from physeval_model.evaluation.rules.pushing import push, shove
from physeval_model.evaluation.rules.tabletop import LEVEL, UP, Hand, Tabletop, length, unit
from physeval_model.evaluation.rules.touches import TABLE, Touches

STEP_M = 0.002
"""The furthest that a hand moves at once, near anything: less than a finger or a wall is thick."""
MOST_STEPS = 16
HAND_M = 0.08
"""The lever by which a hand's turn counts as travel."""
IDLE_M = 1e-6


class _Move(NamedTuple):
    hand: Hand
    begin: Float[np.ndarray, "4 4"]
    end: Float[np.ndarray, "4 4"]
    turn: Float[np.ndarray, " 3"]
    opening_m: float
    """What the fingers are to gain."""
    travel_m: float


def take_stride(top: Tabletop, Ts_world_free: np.ndarray, openings_m: Sequence[float]) -> None:
    """Move each hand towards where its servo pulls it."""
    moves = [_plan(top, *goal) for goal in zip(top.hands, Ts_world_free, openings_m, strict=True)]
    moves = [move for move in moves if move.travel_m > IDLE_M]
    blocked = [top.bodies.are_near(*_sides(top, move.hand), move.travel_m) for move in moves]
    furthest_m = max((move.travel_m for move, near in zip(moves, blocked, strict=True) if near), default=IDLE_M)
    steps = min(math.ceil(furthest_m / STEP_M), MOST_STEPS)
    for step in range(1, steps + 1):
        strokes = [_advance(top, move, step, steps) for move in moves]
        for part in sorted({move.hand.load for move in moves if move.hand.load is not None}):
            carry(top, part)
        for move, stroke, near in zip(moves, strokes, blocked, strict=True):
            if near:
                _meet(top, move.hand, stroke, closing=move.opening_m < -IDLE_M and move.hand.load is None)
    top.disturb([link for move in moves for link in move.hand.links])
    for hand in top.hands:
        droop(top, hand)
    spill(top)
    settle(top)


def _plan(top: Tabletop, hand: Hand, end: np.ndarray, opening_m: float) -> _Move:
    if opening_m > hand.opening_m:
        release(top, hand)
    begin, gain_m = hand.T_world_free, opening_m - hand.opening_m if hand.load is None else 0.0
    turn = cv2.Rodrigues(end[:3, :3] @ begin[:3, :3].T)[0][:, 0]
    behind_m = min(length(begin[:3, 3] - hand.T_world_tool[:3, 3]), 2 * STEP_M)
    travel_m = max(length(end[:3, 3] - begin[:3, 3]), behind_m) + HAND_M * length(turn) + abs(gain_m) / 2
    return _Move(hand, begin, end, turn, gain_m, travel_m)


def _advance(top: Tabletop, move: _Move, step: int, steps: int) -> Float[np.ndarray, " 3"]:
    """Take one step as if nothing were in the way, and return how the tool shifted."""
    hand, free = move.hand, move.end
    if step < steps:
        free = move.begin + step / steps * (move.end - move.begin)
        free[:3, :3] = cv2.Rodrigues(step / steps * move.turn)[0] @ move.begin[:3, :3]
    # A hand that was held back catches up no faster than it steps.
    before, most_m = hand.T_world_tool[:3, 3], move.travel_m / steps + IDLE_M
    hand.T_world_free, hand.T_world_tool = free, free.copy()
    goal = free[:3, 3]
    if (held_up_m := before[2] - most_m - goal[2]) > 0:
        goal = goal + top.thresholds.splay * held_up_m * unit((goal - hand.base) * LEVEL)
    hand.T_world_tool[:3, 3] = np.minimum(np.maximum(goal, before - most_m), before + most_m)
    if hand.load is None:
        hand.opening_m += move.opening_m / steps
    top.place(hand)
    return hand.T_world_tool[:3, 3] - before


def _sides(top: Tabletop, hand: Hand) -> tuple[list[int], list[int]]:
    """The bodies that go with a hand, and those that they may meet."""
    if hand.load is None:
        return hand.links, [TABLE, *top.parts]
    return [*hand.links, hand.load], [TABLE, *top.besides(top.pile(hand.load))]


def _meet(top: Tabletop, hand: Hand, stroke: np.ndarray, closing: bool) -> None:
    """A hand grips what it closes on, is stopped by what it presses on and drags that along, and pushes the rest."""
    pinched = closing and pinch(top, hand, top.bodies.touches(hand.links, top.parts, STEP_M))
    own, around = _sides(top, hand)
    around = [TABLE] if pinched else around
    if not top.bodies.are_near(own, around, -IDLE_M):
        return
    overlap = top.bodies.touches(own, around, -IDLE_M)
    if stops := _stops(top, overlap):
        other, retreat = max(stops, key=lambda stop: length(stop[1]))
        hand.T_world_tool[:3, 3] += retreat
        top.place(hand)
        if hand.load is not None:
            carry(top, hand.load)
        if other != TABLE and not top.holders(other) and length(stroke * LEVEL) > IDLE_M:
            shove(top, other, overlap.where(overlap.others == other), stroke * LEVEL)
        overlap = top.bodies.touches(own, around, -IDLE_M)
    for part in np.unique(overlap.others).tolist():
        if part != TABLE and not top.holders(part):
            push(top, part, overlap.where(overlap.others == part), stroke)


def _stops(top: Tabletop, overlap: Touches) -> list[tuple[int, np.ndarray]]:
    """What does not give way, and how the hand must retreat from it: the table, a part's top, another hand's load."""
    stops = []
    for body, other in sorted(set(zip(overlap.bodies.tolist(), overlap.others.tolist(), strict=True))):
        pair = overlap.where((overlap.bodies == body) & (overlap.others == other))
        normal, depth_m = pair.normal(), -pair.gaps.min()
        if normal[2] > top.thresholds.press_cosine:
            stops.append((other, UP * depth_m / normal[2]))
        elif top.holders(other):
            stops.append((other, normal * depth_m))
    return stops
