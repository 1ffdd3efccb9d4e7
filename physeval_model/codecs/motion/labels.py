"""The true latent: what takes the network's own reference to the recording's next moment."""

import numpy as np

from physeval_model.codecs.codec import Latent
from physeval_model.codecs.motion import latent as lt
from physeval_model.codecs.motion.crops import SLOTS, TOUCHING_M
from physeval_model.codecs.motion.encoding import Encoded, into_frames
from physeval_model.codecs.motion.patches import Hands, Shapes
from physeval_model.codecs.motion.replay import ARM_LEVER_M, EXACT, LOST, size_m
from physeval_model.codecs.motion.state import Attempt, State
from physeval_model.codecs.motion.takes import STILL_M, Takes
from physeval_model.geometry.poses import difference, invert

ASTRAY_M = 0.0012
"""A body that the recording leaves as it is, but that the reference has further off than this, must be put right."""
ASKEW_RAD = 0.04
LARGEST_AMOUNT = 20
BORNE_M = 0.05
"""This near a hand, a part may ride in or on what the hand holds."""


def true_latent(
    hands: Hands, shapes: Shapes, state: State, attempt: Attempt, encoded: Encoded, now: Takes, then: Takes
) -> Latent:
    """Gates say what the recording did. Amounts also undo the reference's error, as far as that can be seen."""
    crops, frames = encoded.crops, encoded.frames
    bodies = np.zeros((len(frames), 1 + SLOTS, lt.LATENT_CHANNELS))
    hand, parts, at = bodies[:, 0], bodies[:, 1:], (crops.rows, crops.hands)

    free = ~((then.joints != then.servo)[crops.rows] & hands.arms[crops.hands]).any(axis=1)
    tool = then.Ts_world_tool[at]
    stopped = size_m(difference(tool, now.Ts_world_tool[at]), ARM_LEVER_M) < STILL_M
    stopped &= size_m(difference(tool, attempt.Ts_world_tool_now[at]), ARM_LEVER_M) < ASTRAY_M
    hand[:, lt.ARM_GATE] = np.column_stack([free, stopped & ~free, ~free & ~stopped])
    deflection = difference(tool, attempt.Ts_world_tool[at])
    hand[:, lt.DEFLECTION] = into_frames(frames, deflection[:, None])[:, 0] / lt.ARM_UNIT

    joint = crops.rows, hands.openings[crops.hands]
    opening = then.joints[joint]
    free = opening == then.servo[joint]
    stopped = (np.abs(opening - now.joints[joint]) < STILL_M) & (np.abs(opening - state.joints[joint]) < ASTRAY_M)
    hand[:, lt.FINGER_GATE] = np.column_stack([free, stopped & ~free, ~free & ~stopped])
    hand[:, lt.SHORTFALL] = (opening - attempt.joints[joint])[:, None] / lt.FINGER_UNIT
    hand *= crops.leads[:, None]

    slots = crops.rows[:, None], crops.parts
    moments = state.Ts_world_part, now.Ts_world_part, then.Ts_world_part
    own, before, after = (Ts[slots] @ encoded.Ts_part_pivot for Ts in moments)
    back = now.Ts_world_tool @ invert(then.Ts_world_tool)
    uncarried, by_other = (back[crops.rows, h][:, None] @ after for h in (crops.hands, crops.other_hands))
    levers_m, is_ball = shapes.levers[state.shapes[slots]], shapes.is_ball[state.shapes[slots]]
    moved_m, slipped_m, other_m = (size_m(difference(T, before), levers_m) for T in (after, uncarried, by_other))
    touched, touched_by_other = np.moveaxis(crops.gaps_m < TOUCHING_M, -1, 0)
    touched = touched | ((crops.gaps_m[..., 0] < BORNE_M) & (moved_m > STILL_M) & (slipped_m < moved_m / 2))
    held = touched & (slipped_m < 2 * STILL_M) & (slipped_m < moved_m + STILL_M / 3)
    held_by_other = touched_by_other & (other_m < 2 * STILL_M) & (other_m < moved_m + STILL_M / 3)
    held_by_other &= (crops.other_hands != crops.hands)[:, None]
    drift = difference(after, own)
    # Height and tilt show in the gaps to the support; an error along the table shows nowhere.
    settled = size_m(drift * (0, 0, 1, 1, 1, 0), levers_m) < ASTRAY_M
    # So does a ball that has sunk into what carries it, and a long part that lies askew between squeezing fingers.
    error = difference(before, own)
    sunk = is_ball & (np.abs(error[..., 2]) > ASTRAY_M)
    askew = np.abs(np.sum(error[..., 3:] * tool[:, None, :3, 2], axis=-1)) > ASKEW_RAD
    askew &= shapes.spans[state.shapes[slots]].any(axis=-1) & touched & ~free[:, None]
    held, held_by_other = held & ~sunk & ~askew, held_by_other & ~askew
    still = (moved_m < STILL_M) & (settled | held) & ~askew
    rest = ~(still | held | held_by_other)
    sliding, loose = rest & touched & (slipped_m < 1.3 * moved_m), rest & (~touched | (moved_m <= 1.3 * slipped_m))
    parts[..., lt.PART_GATE] = np.stack([still, held, held_by_other, sliding, loose], axis=-1)
    scales = (~is_ball[..., None] | (np.arange(6) < 3)) / lt.PART_UNIT
    parts[..., lt.SLIP] = into_frames(frames, difference(uncarried, own)) * scales
    parts[..., lt.DRIFT] = into_frames(frames, drift) * scales
    # With no gate, a body costs nothing. Beside a part that is lost, no other body can be explained either.
    known = np.minimum(now.known, then.known)[slots]
    parts *= ((crops.parts >= 0) & (known == EXACT))[..., None]
    bodies[((crops.parts >= 0) & (known == LOST)).any(axis=1)] = 0
    return lt.spread_over_tokens(np.clip(bodies, -LARGEST_AMOUNT, LARGEST_AMOUNT))
