"""Choosing what the network looks at: a crop is one hand and the parts nearest to it that might move."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int

from physeval_model.codecs.motion.patches import PATCHES, POINTS, Hands, Shapes
from physeval_model.codecs.motion.state import LONG_AT_REST, Attempt, State
from physeval_model.codecs.motion.touch import TABLE, Bodies, measure, place, place_hand
from physeval_model.geometry.fields import RANGE_M
from physeval_model.geometry.poses import invert, pose
from physeval_model.geometry.threads import kernel

SLOTS = 2
"""Parts in a crop. A hand with more parts around it gets more crops."""
NEAR_M = 0.015
TOUCHING_M = 0.004
GRASP_CLAIM_M = 0.02
"""A hand whose fingers are stopped at a part counts as this much nearer to it."""


class Crops(NamedTuple):
    rows: Int[np.ndarray, " crop"]
    hands: Int[np.ndarray, " crop"]
    other_hands: Int[np.ndarray, " crop"]
    """The nearest other gripper, or the same one if there is none."""
    leads: Bool[np.ndarray, " crop"]
    """Whether this is the crop that speaks for its hand."""
    parts: Int[np.ndarray, "crop slot"]
    """−1 in an empty slot."""
    decides: Bool[np.ndarray, "crop slot"]
    """Whether this crop speaks for the part. One that is near two hands is shown to both."""
    gaps_m: Float[np.ndarray, "crop slot 2"]
    """From each part to the hand, and to the other hand."""


def choose_crops(hands: Hands, shapes: Shapes, state: State, attempt: Attempt, Ts_hand: np.ndarray) -> Crops:
    """What is far from all that moves, and has long lain on something, is left out and stays as it is."""
    if not len(hands.openings):
        none = np.empty(0, np.int64)
        slots = none.reshape(0, SLOTS)
        return Crops(none, none, none, none > 0, slots, slots > 0, np.empty((0, SLOTS, 2)))
    gaps_m, heights_m, awake = _survey(hands, shapes, state, Ts_hand)
    tools = attempt.Ts_world_tool_now[..., :3, 3]
    to_centre_m = np.linalg.norm(state.Ts_world_part[:, None, :, :3, 3] - tools[:, :, None], axis=-1)
    behind = state.joints != state.servo
    grasps = behind[:, hands.openings, None] & (gaps_m < TOUCHING_M)
    remoteness = gaps_m + 0.05 * to_centre_m - GRASP_CLAIM_M * grasps
    owned = awake[:, None] & (remoteness.argmin(axis=1)[:, None] == np.arange(tools.shape[1])[:, None])
    shown = owned | (gaps_m < NEAR_M)

    stopped = (behind[:, None] & hands.arms).any(axis=-1) | behind[:, hands.openings]
    busy = stopped | (heights_m < NEAR_M) | (gaps_m < NEAR_M).any(axis=-1)
    counts = np.maximum(-(-shown.sum(axis=-1) // SLOTS), busy)
    rows, grippers, ranks = np.nonzero(counts[..., None] > np.arange(counts.max()))

    order = np.argsort(np.where(shown, remoteness, np.inf), axis=-1, kind="stable")
    order = np.where(np.take_along_axis(shown, order, axis=-1), order, -1)
    order = np.concatenate([order, np.full((*order.shape[:2], SLOTS), -1)], axis=-1)
    parts = order[rows[:, None], grippers[:, None], ranks[:, None] * SLOTS + np.arange(SLOTS)]
    apart_m = np.linalg.norm(tools[:, None] - tools[:, :, None], axis=-1) + 1e3 * np.eye(tools.shape[1])
    others = apart_m.argmin(axis=-1)[rows, grippers]
    both = np.column_stack([grippers, others])
    decides = (parts >= 0) & owned[rows[:, None], grippers[:, None], parts]
    gaps_m = gaps_m[rows[:, None, None], both[:, None], parts[..., None]]
    return Crops(rows, grippers, others, ranks == 0, parts, decides, gaps_m)


def pivots(shapes: Shapes, state: State, attempt: Attempt, crops: Crops) -> Float[np.ndarray, "crop slot 4 4"]:
    """`T_part_pivot`: the point about which a part's contact and motion are given.

    It is the part's middle, or on a long part the place nearest to the hand: a stick that turns between the fingers
    then moves as a block does, and no shift of its middle has to match the turn.
    """
    slots = crops.rows[:, None], crops.parts
    spans = np.vstack([shapes.spans, np.zeros(3)])[state.shapes[slots]]
    tools = invert(state.Ts_world_part[slots]) @ attempt.Ts_world_tool_now[crops.rows, crops.hands][:, None]
    return pose(np.eye(3), np.clip(tools[..., :3, 3], -spans, spans))


@kernel
def tag_neighbours(shapes: Shapes, state: State, row: int, centre: np.ndarray, radius: float, tags: np.ndarray) -> None:
    """Tag with 1 the parts that may reach into a sphere, and the rest with 0."""
    for part in range(len(tags)):
        shape, T = state.shapes[row, part], state.Ts_world_part[row, part]
        apart = np.sqrt((T[0, 3] - centre[0]) ** 2 + (T[1, 3] - centre[1]) ** 2 + (T[2, 3] - centre[2]) ** 2)
        tags[part] = shape >= 0 and apart < radius + shapes.radii[shape]


@kernel
def _survey(hands: Hands, shapes: Shapes, state: State, Ts_hand: np.ndarray) -> tuple[np.ndarray, ...]:
    """The least gap from each hand to each part and to the table, now or as attempted, and the parts that are awake."""
    batch, count = state.shapes.shape
    gaps, heights = np.full((batch, len(hands.points), count), RANGE_M), np.full((batch, len(hands.points)), RANGE_M)
    awake, tags, near = np.zeros((batch, count), np.bool_), np.zeros(count, np.int64), np.zeros(count, np.int64)
    points = np.empty((PATCHES * POINTS, 4))
    for row in range(batch):
        parts = Bodies(shapes.fields, state.shapes[row], tags, state.Ts_world_part[row], state.planes[row])
        for hand in range(len(hands.points)):
            for Ts in Ts_hand[row]:
                place_hand(hands.points[hand].reshape(-1, 3), hands.bodies[hand].reshape(-1), Ts, points)
                tags[:] = 0
                heights[row, hand] = min(heights[row, hand], measure(parts, TABLE, points)[0])
                tag_neighbours(shapes, state, row, points[0], 0.2, near)
                for part in range(count):
                    if near[part]:
                        tags[part] = 1
                        gaps[row, hand, part] = min(gaps[row, hand, part], measure(parts, 1, points)[0])
                        tags[part] = 0
        for part in range(count):
            shape, T = state.shapes[row, part], state.Ts_world_part[row, part]
            if shape < 0:
                continue
            stirring = state.rested[row, part] < LONG_AT_REST or gaps[row, :, part].min() < NEAR_M
            place(shapes.points[shape, :, :POINTS].copy().reshape(-1, 3), T, points)
            reach = NEAR_M + 2 * np.abs(state.part_motions[row, part, :3]).max()
            tag_neighbours(shapes, state, row, T[:3, 3].copy(), shapes.radii[shape] + reach, near)
            tags[:], near[part] = 0, 0
            support = measure(parts, TABLE, points)[0]
            for other in range(count):
                if near[other]:
                    tags[other] = 1
                    gap = measure(parts, 1, points)[0]
                    tags[other], support = 0, min(support, gap)
                    awake[row, other] |= stirring and gap < reach
            awake[row, part] |= stirring or support > TOUCHING_M
    return gaps, heights, awake
