"""How often to train on each moment: most of an episode is spent far from any contact."""

import numpy as np
from jaxtyping import Bool, Float, Int

from physeval_model.codecs.motion.patches import Shapes
from physeval_model.codecs.motion.replay import EXACT, FINGER_TRACKING_M, LOST, Replay, size_m
from physeval_model.geometry.poses import difference, invert

FALLING_M, SLIPPING_M = 0.004, 0.00045
"""In a stride."""
STALLED_SHARE, PLAY_SHARE = 0.4, 0.4
"""What a stalled arm or aimless play does to a thing is mostly chaos, and is not what decides a task."""
CLENCH_INTEREST, ONSET_INTEREST = 12, 3
"""Added where fingers close on against a part, and where a part begins to move. Both are brief, and decide much."""
LOST_SHARE = 0.02


def interest_of(
    replay: Replay,
    shapes: Shapes,
    tools: Float[np.ndarray, "moment gripper 4 4"],
    openings_m: Float[np.ndarray, "moment gripper"],
    stalled: Bool[np.ndarray, "moment gripper"],
    squeezing: Bool[np.ndarray, "moment gripper"],
    rested: Int[np.ndarray, "moment part"],
    moving: Bool[np.ndarray, "moment part"],
    before: Int[np.ndarray, " moment"],
) -> Float[np.ndarray, " moment"]:
    """`before` is the moment a stride earlier."""
    parts, levers_m, stalled = replay.Ts_world_part, shapes.levers, stalled.any(axis=1)
    in_hand = invert(tools)[:, :, None] @ parts[:, None]
    loose = moving & (size_m(difference(in_hand, in_hand[before]), levers_m) > SLIPPING_M).all(axis=1)
    loose &= replay.known == EXACT
    near = (np.linalg.norm(in_hand[..., :3, 3], axis=-1) < 0.07 + shapes.spans.sum(axis=1)).any(axis=1)
    closed_m = openings_m[before] - openings_m
    grasping = near.any(axis=1) & (np.abs(closed_m) > FINGER_TRACKING_M).any(axis=1)
    looseness = (loose * np.where(shapes.is_ball, 1, 3)).max(axis=1)
    interest = 0.03 + 0.5 * near.any(axis=1) + looseness + stalled + 2 * grasping
    interest += 2 * (squeezing.sum(axis=1) > 1)
    # A moment with many parts makes many crops.
    interest *= min(1, 3 / len(levers_m))
    # A fall is over in a few strides, and often decides the outcome.
    interest += 5 * (loose & (parts[..., 2, 3] < parts[before][..., 2, 3] - FALLING_M)).any(axis=1)
    interest += CLENCH_INTEREST * (squeezing & (closed_m > 0.001)).any(axis=1)
    interest += ONSET_INTEREST * ((rested == 0) & (rested[before] > 2)).any(axis=1)
    interest *= np.where((near & (replay.known == LOST)).any(axis=1), LOST_SHARE, 1)
    return interest * np.where(stalled, STALLED_SHARE, 1) * (PLAY_SHARE if replay.aimless else 1)
