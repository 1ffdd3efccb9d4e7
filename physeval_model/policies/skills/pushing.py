"""Pushing a thing along the table, or over."""

from dataclasses import replace

import numpy as np

from physeval_model.policies.arm import UP, Arm, Point, Turn
from physeval_model.policies.sight import Seen
from physeval_model.policies.skills.performer import (
    CAREFUL_M_S,
    CARRY_M_S,
    HOME_S,
    LOWEST_TIP_M,
    Moves,
    Performer,
    above_table,
)
from physeval_model.robot.moves import hand_turn, level, nearest_turn
from physeval_model.tasks import Placed, Toppled

PUSH_PITCH_RAD, TOPPLE_PITCH_RAD = np.radians(12), np.radians(22)
PUSH_OPENING_M, RUN_UP_M = 0.015, 0.02
PUSH_M_S = 0.09
PUSH_SLIP = 0.5
"""The hand has just been over the thing, so a stroke is aimed better than the mark is judged."""
TOPPLE_HEIGHT_SHARE, TOPPLE_PAST_M = 0.78, 0.025
VEER_RAD = 0.2
"""Away from the thing that is to be spared."""
TOPPLE_SLIP = 3.0
"""The direction of a fall is judged this much more loosely than the turn of a hand."""


def push(performer: Performer, goal: Placed, thing: Seen, target: Seen) -> Moves[None]:
    arm, thing, target = yield from performer.approach(thing, target, goal.colours)
    spot = target.foot + performer.slip(1).shift
    for attempt in range(performer.settings.pushes):
        if attempt:
            thing = yield from performer.look_closely(arm, thing, goal.thing)
        way = (spot - thing.foot) * (1, 1, 0)
        if (distance_m := float(np.linalg.norm(way))) < 0.6 * goal.tolerance_m:
            break
        performer.say(f"Pushing it {100 * distance_m:.1f} cm.")
        forwards, heading_rad = way / distance_m, float(np.arctan2(way[1], way[0]))
        outwards_rad, error = arm.outwards_rad(thing.foot + way / 2), performer.slip(0, attempt)
        # With the fingers side by side, the thing cannot turn away from the stroke.
        turn = hand_turn(nearest_turn(heading_rad, outwards_rad, np.pi) + error.turn_rad, PUSH_PITCH_RAD, outwards_rad)
        middle = _beside(performer, thing, LOWEST_TIP_M * UP + PUSH_SLIP * error.shift, forwards)
        clear = (thing.height_m + 0.02) * UP
        first = middle - (thing.reach_m(heading_rad) + 2 * RUN_UP_M) * forwards
        yield arm.swing(first + clear, turn, PUSH_OPENING_M, 0.6)
        fingers = arm.finger_points(turn)
        lead_m = (fingers[fingers[:, 2] < max(thing.height_m - LOWEST_TIP_M, 0.005)] @ forwards).max()
        last = middle + way - (thing.sides_m.mean() / 2 + lead_m) * forwards
        yield from _stroke(arm, turn, first, last)
        back = last - RUN_UP_M * forwards
        yield arm.line([back, back + clear], turn, CAREFUL_M_S)
        thing = replace(thing, foot=thing.foot + way)
    yield arm.go_home(HOME_S)


def topple(performer: Performer, goal: Toppled, thing: Seen, spare: Seen) -> Moves[None]:
    """Push near the top, across the line to the neighbour and a little away from it."""
    arm, thing, spare = yield from performer.approach(thing, spare, goal.colours)
    standing_m = thing.rim_m
    for attempt in range(performer.settings.pushes):
        if attempt:
            before, thing = thing, (yield from performer.look_closely(arm, thing, goal.thing))
            if thing is before or thing.rim_m < 0.8 * standing_m:
                break
        performer.say("Pushing it over.")
        apart, outwards_rad, error = thing.foot - spare.foot, arm.outwards_rad(thing.foot), performer.slip(0, attempt)
        away_rad = float(np.arctan2(apart[1], apart[0]))
        heading_rad = nearest_turn(away_rad + np.pi / 2, outwards_rad, np.pi)
        heading_rad += VEER_RAD * np.sign(np.sin(away_rad - heading_rad)) + TOPPLE_SLIP * error.turn_rad
        forwards = level(heading_rad)
        turn = hand_turn(nearest_turn(heading_rad, outwards_rad, np.pi), TOPPLE_PITCH_RAD, outwards_rad)
        touch = _beside(performer, thing, TOPPLE_HEIGHT_SHARE * standing_m * UP + error.shift, forwards)
        first = touch - (thing.reach_m(heading_rad) + 2 * RUN_UP_M) * forwards
        last = touch + TOPPLE_PAST_M * forwards
        clear = max(thing.foot[2] + max(standing_m, spare.rim_m) + 0.03 - touch[2], 0) * UP
        yield arm.swing(first + clear, turn, PUSH_OPENING_M, 0.6)
        yield from _stroke(arm, turn, first, last)
        yield arm.line([last + clear], turn, CARRY_M_S)
    yield arm.go_home(HOME_S)


def _beside(performer: Performer, thing: Seen, offset: Point, forwards: Point) -> Point:
    """The point in the thing that a stroke passes through, or beside it if the aim is off."""
    return above_table(thing.foot + offset + performer.settings.aim_error_m * np.cross(UP, forwards), thing.foot[2])


def _stroke(arm: Arm, turn: Turn, first: Point, last: Point) -> Moves[None]:
    yield arm.line([first], turn, CAREFUL_M_S)
    yield arm.line([last], turn, PUSH_M_S)
