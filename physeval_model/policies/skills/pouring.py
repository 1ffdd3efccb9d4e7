"""Taking a cup with a hand that is nearly level, rolling it over the target, and putting it back."""

import numpy as np
from scipy.spatial.transform import Rotation

from physeval_model.policies.arm import UP, Arm
from physeval_model.policies.sight import Seen
from physeval_model.policies.skills.performer import CAREFUL_M_S, CARRY_M_S, HOME_S, Moves, Performer
from physeval_model.policies.slips import WIDE_TARGET
from physeval_model.robot.moves import hand_turn, level
from physeval_model.tasks import Contained

PITCH_RAD, ROLL_RAD = np.radians(66), np.radians(140)
PAST_MIDDLE_M = 0.014
"""Of the fingertips, so that the pads and not their ends hold the cup."""
LIFT_M, POUR_HEIGHT_M = 0.05, 0.066
HAND_GAP_M = 0.005
"""A level hand needs this much more room above the table."""
FLIGHT_M = 0.035
"""Things leave at the lip, and fly on a little."""
ROLL_S, DRAIN_S = 1.3, 0.4


def pour(performer: Performer, goal: Contained, cup: Seen, target: Seen) -> Moves[None]:
    colour = goal.out_of or goal.thing
    arm, cup, target = yield from performer.approach(cup, target, [colour, goal.target], PITCH_RAD)
    for attempt in range(performer.settings.grasps):
        if attempt:
            cup = yield from performer.look_closely(arm, cup, colour, PITCH_RAD)
        yaw_rad, error = arm.outwards_rad(cup.foot), performer.slip(0, attempt)
        middle = cup.foot + 0.55 * cup.rim_m * UP + PAST_MIDDLE_M * hand_turn(yaw_rad, PITCH_RAD, yaw_rad)[:, 2]
        grasp, turn = performer.aim(middle, yaw_rad, PITCH_RAD, error, cup.foot[2] + HAND_GAP_M)
        yield (descent := arm.line([grasp], turn, CAREFUL_M_S))
        yield performer.close(arm)
        if holding := performer.holds(arm):
            yield from _empty(performer, arm, target)
        yield performer.open(arm)
        yield arm.retrace(descent)
        if holding:
            break
    yield arm.go_home(HOME_S)


def _empty(performer: Performer, arm: Arm, target: Seen) -> Moves[None]:
    """It ends with the cup where it was."""
    yaw_rad, slip = arm.outwards_rad(target.foot), performer.slip(1)
    upright = hand_turn(yaw_rad, PITCH_RAD, yaw_rad)
    # The mouth tips the way that the cup has come.
    roll_rad = np.copysign(ROLL_RAD + slip.turn_rad, -np.sin(yaw_rad - arm.outwards_rad(arm.tip)))
    tipped = upright @ Rotation.from_euler("z", roll_rad).as_matrix()
    mouth = tipped @ upright.T @ UP
    over = target.foot + POUR_HEIGHT_M * UP - FLIGHT_M * mouth * (1, 1, 0) + PAST_MIDDLE_M * level(yaw_rad)
    over += slip.release(WIDE_TARGET)
    performer.say("Pouring.")
    yield (lift := arm.line([arm.tip + LIFT_M * UP], arm.turn, CARRY_M_S))
    yield (carry := arm.line([over], upright, CARRY_M_S))
    yield (roll := arm.line([over], tipped, CARRY_M_S, ROLL_S))
    yield arm.wait(DRAIN_S)
    for move in (roll, carry, lift):
        yield arm.retrace(move)
