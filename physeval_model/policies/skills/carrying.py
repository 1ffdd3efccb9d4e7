"""Picking a thing up, and putting it onto or into another."""

import numpy as np
from scipy.spatial.transform import Rotation

from physeval_model.policies.arm import UP, Arm, Point, Turn
from physeval_model.policies.sight import Seen
from physeval_model.policies.skills.performer import (
    CAREFUL_M_S,
    CARRY_M_S,
    GRASP_PITCH_RAD,
    HOME_S,
    HOVER_M,
    LOWEST_TIP_M,
    Moves,
    Performer,
    grasp_yaw_rad,
)
from physeval_model.policies.slips import WIDE_TARGET
from physeval_model.tasks import Contained, Placed

CLEARANCE_M, DROP_M = 0.05, 0.002


def place(performer: Performer, goal: Placed, thing: Seen, target: Seen) -> Moves[None]:
    yield from _carry(performer, goal, thing, target, target.height_m, 1.0)


def drop(performer: Performer, goal: Contained, thing: Seen, bowl: Seen) -> Moves[None]:
    yield from _carry(performer, goal, thing, bowl, bowl.rim_m, WIDE_TARGET)


def _carry(
    performer: Performer, goal: Placed | Contained, thing: Seen, target: Seen, height_m: float, looseness: float
) -> Moves[None]:
    """Let the thing go with its underside at this height over the target."""
    arm, thing, target = yield from performer.approach(thing, target, goal.colours)
    for attempt in range(performer.settings.grasps):
        if attempt:
            thing = yield from performer.look_closely(arm, thing, goal.thing)
        hold = max(LOWEST_TIP_M, 0.4 * thing.height_m) * UP
        yaw_rad, error = grasp_yaw_rad(arm, thing), performer.slip(0, attempt)
        grasp, turn = performer.aim(thing.foot + hold, yaw_rad, GRASP_PITCH_RAD, error, thing.foot[2])
        above = grasp - (thing.height_m + 0.01) * turn[:, 2]
        yield arm.line([above, grasp], turn, CAREFUL_M_S)
        yield performer.close(arm)
        if performer.holds(arm):
            above_m = height_m + DROP_M + grasp[2] - thing.foot[2]
            release = target.foot + above_m * UP + performer.slip(1).release(looseness)
            yield from _put(performer, arm, turn, release)
            break
        yield arm.line([above], turn, CARRY_M_S)
    yield arm.go_home(HOME_S)


def _put(performer: Performer, arm: Arm, turn: Turn, release: Point) -> Moves[None]:
    """The hand turns only about the vertical, with the arm, so that the thing stays level."""
    swept_rad = arm.outwards_rad(release) - arm.outwards_rad(arm.tip)
    turn = Rotation.from_euler("z", swept_rad).as_matrix() @ turn
    height_m = max(arm.tip[2] + 0.02, release[2]) + CLEARANCE_M
    yield arm.line([np.append(point[:2], height_m) for point in (arm.tip, release)], turn, CARRY_M_S)
    yield arm.line([release], turn, CAREFUL_M_S)
    yield performer.open(arm)
    yield arm.line([release - HOVER_M * turn[:, 2]], turn, CARRY_M_S)
