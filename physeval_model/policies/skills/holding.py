"""Taking a long thing by its ends: lifting it with both arms, or handing it over. Both end holding it."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from physeval_model.policies.arm import UP, Arm, Move, Point
from physeval_model.policies.sight import Seen
from physeval_model.policies.skills.performer import (
    CAREFUL_M_S,
    CARRY_M_S,
    HOME_S,
    HOVER_M,
    HOVER_S,
    Moves,
    Performer,
)
from physeval_model.robot.moves import hand_turn, level, nearest_turn
from physeval_model.tasks import Held

PITCH_RAD = np.radians(33)
"""Each hand leans away from the other."""
INSET_M, DEPTH_SHARE = 0.032, 0.65
"""How far inside the end the fingertips go, and how far down the thing's side."""
SPARE_HEIGHT_M = 0.03
MEETING_AHEAD_M, MEETING_HEIGHT_M = 0.2, 0.09
LIFT_M_S, STEADY_S = 0.12, 0.2


class End(NamedTuple):
    top: Point
    yaw_rad: float
    """Towards the other end."""


def lift(performer: Performer, goal: Held, bar: Seen) -> Moves[None]:
    arms = [arm for arm in performer.arms if arm.gripper.name in goal.by]
    performer.say(f"Found the {goal.thing} thing; using {' and '.join(goal.by)}.")
    if (yield from _take(performer, goal, bar, {arm: _end(bar, arm.outwards_rad(bar.foot)) for arm in arms})):
        rise = max(goal.height_m + SPARE_HEIGHT_M + performer.slip(len(performer.arms)).shift[2], 0) * UP
        yield [arm.line([arm.tip + rise], arm.turn, LIFT_M_S) for arm in arms]
        yield [arm.wait(STEADY_S) for arm in arms]


def hand_over(performer: Performer, goal: Held, stick: Seen) -> Moves[None]:
    """With one arm, or a thing that has no room for two hands, it is a lift."""
    (taker,) = (arm for arm in performer.arms if arm.gripper.name in goal.by)
    giver = next((arm for arm in performer.arms if arm is not taker), None)
    if giver is None or (span_m := stick.sides_m.max() - 2 * INSET_M) < 2 * INSET_M:
        yield from lift(performer, goal, stick)
        return
    performer.say(f"Found the {goal.thing} thing; using {giver.gripper.name}, and then {taker.gripper.name}.")
    if not (yield from _take(performer, goal, stick, {giver: _end(stick, giver.outwards_rad(stick.foot))})):
        return
    yaw_rad = giver.outwards_rad(taker.base)
    ahead = level(nearest_turn(yaw_rad + np.pi / 2, giver.outwards_rad(stick.foot), np.pi))
    height_m = max(MEETING_HEIGHT_M, goal.height_m + SPARE_HEIGHT_M + stick.height_m / 2)
    middle = np.append((giver.base + taker.base)[:2] / 2, stick.foot[2] + height_m) + MEETING_AHEAD_M * ahead
    half = span_m / 2 * level(yaw_rad)
    yield giver.line([giver.tip + HOVER_M * UP], giver.turn, CARRY_M_S)
    yield giver.line([middle - half], hand_turn(yaw_rad, PITCH_RAD, yaw_rad), CARRY_M_S, 0.8)
    offered = End(middle + half + DEPTH_SHARE * stick.height_m * UP, yaw_rad + np.pi)
    if (yield from _take(performer, goal, stick, {taker: offered})):
        yield performer.open(giver)
        yield giver.line([giver.tip + HOVER_M * UP - half / 2], giver.turn, CARRY_M_S)
        yield giver.go_home(HOME_S)


def _take(performer: Performer, goal: Held, thing: Seen, expected: Mapping[Arm, End]) -> Moves[bool]:
    """Each arm looks at its end and grasps it, and tries again if it misses. Returns whether all hold."""
    ends = dict(expected)
    for attempt in range(performer.settings.grasps):
        yield [_hover(arm, end, HOVER_S / 3 if attempt else HOVER_S) for arm, end in ends.items()]
        descents = {}
        for arm, end in ends.items():
            if seen := performer.look_from_wrist(arm, goal.thing):
                end = ends[arm] = _end(seen, end.yaw_rad)
            error = performer.slip(performer.arms.index(arm), attempt)
            side = end.top - DEPTH_SHARE * thing.height_m * UP
            grasp, turn = performer.aim(side, end.yaw_rad, PITCH_RAD, error, thing.foot[2])
            descents[arm] = arm.line([grasp - (thing.height_m + 0.015) * turn[:, 2], grasp], turn, CAREFUL_M_S)
        yield list(descents.values())
        yield [performer.close(arm) for arm in ends]
        if not (ends := {arm: end for arm, end in ends.items() if not performer.holds(arm)}):
            return True
        yield [arm.retrace(descents[arm]) for arm in ends]
    yield [arm.go_home(HOME_S) for arm in ends]
    return False


def _end(thing: Seen, heading_rad: float) -> End:
    return End(*thing.end(heading_rad, INSET_M))


def _hover(arm: Arm, end: End, seconds: float) -> Move:
    turn = hand_turn(end.yaw_rad, PITCH_RAD, end.yaw_rad)
    return arm.swing(end.top - HOVER_M * turn[:, 2], turn, arm.widest_m, seconds)
