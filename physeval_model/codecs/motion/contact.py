"""The contact control of each token: its patch's readings against each thing that it might touch."""

import numpy as np

from physeval_model.codecs.motion.crops import SLOTS, TOUCHING_M, Crops, tag_neighbours
from physeval_model.codecs.motion.patches import DENSE_POINTS, LEVER_M, PATCHES, POINTS, Hands, Shapes
from physeval_model.codecs.motion.state import State
from physeval_model.codecs.motion.touch import READING, TABLE, Bodies, add_press, place, place_hand, read, write_vector
from physeval_model.geometry.threads import inlined, kernel

TOKENS = (1 + SLOTS) * PATCHES
TOUCHES = 6
"""Robot-to-scene on a hand: each slot and all else. Scene-to-gripper on a part: each finger and the palm.
Each is read twice, now and as attempted."""
SUPPORT = TOUCHES * READING
"""Parts only, from here: table and neighbours, now and if carried; the other hand; what is under the middle."""
NEIGHBOUR = SUPPORT + 6 * READING
"""The nearest neighbour's last shift, at the patch."""
PRESS = NEIGHBOUR + 3
"""How a part is pressed by the hand, and by what it lies on; how a hand presses each slot."""
COAST = PRESS + 12
"""A part against the table, then its neighbours, if it went on moving as it last did."""
OTHER_GRIP = COAST + 2 * READING
"""Whether the other hand is squeezing the part, and whether it will be."""
LEVER = OTHER_GRIP + 2
CONTACT_CHANNELS = LEVER + 1
PARTS = TABLE - 1


@inlined
def _middle(points: np.ndarray, out: np.ndarray) -> None:
    for axis in range(3):
        total = 0.0
        for i in range(len(points)):
            total += points[i, axis]
        out[axis] = total / len(points)


@kernel
def read_crops(
    hands: Hands,
    shapes: Shapes,
    state: State,
    Ts_hand: np.ndarray,
    crops: Crops,
    tools: np.ndarray,
    pivots: np.ndarray,
    Ts_carried: np.ndarray,
    Ts_coasted: np.ndarray,
    other_grips: np.ndarray,
    frames: np.ndarray,
    swapped: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Contact channels, and three places in the world for each token: its middle now, as attempted, and its corner.

    `Ts_hand` places the hands' bodies now and as attempted, `Ts_carried` each slot's part if the hand took it along,
    and `Ts_coasted` if it kept its speed.
    """
    contact = np.zeros((len(frames), TOKENS, CONTACT_CHANNELS), np.float32)
    places = np.zeros((len(frames), TOKENS, 3, 3))
    points, dense = np.empty((POINTS, 4)), np.empty((DENSE_POINTS, 4))
    tags, hand_bodies = np.empty(state.shapes.shape[1], np.int64), np.arange(len(hands.tags))
    for crop in range(len(frames)):
        row, hand, frame = crops.rows[crop], crops.hands[crop], frames[crop]
        plane = state.planes[row]
        parts = Bodies(shapes.fields, state.shapes[row], tags, state.Ts_world_part[row], plane)
        now = Bodies(hands.fields, hand_bodies, hands.tags, Ts_hand[row, 0], plane)
        later = Bodies(hands.fields, hand_bodies, hands.tags, Ts_hand[row, 1], plane)

        tag_neighbours(shapes, state, row, tools[crop], 0.2, tags)
        for slot in range(SLOTS):
            if crops.parts[crop, slot] >= 0:
                tags[crops.parts[crop, slot]] = 2 << slot
        for patch in range(PATCHES):
            for time in range(2):
                place_hand(hands.points[hand, patch], hands.bodies[hand, patch], Ts_hand[row, time], points)
                _middle(points, places[crop, patch, time])
                out = contact[crop, patch]
                read(parts, 1 | TABLE, points, tools[crop], frame, out[(2 * SLOTS + time) * READING :])
                for slot in range(SLOTS):
                    reading = out[(2 * slot + time) * READING :]
                    read(parts, 2 << slot, points, pivots[crop, slot], frame, reading)
                    add_press(reading, -1.0 * time, out[PRESS + 6 * slot :])
            places[crop, patch, 2] = places[crop, patch, 0]

        for slot in range(SLOTS):
            part = crops.parts[crop, slot]
            if part < 0:
                continue
            shape, T = state.shapes[row, part], state.Ts_world_part[row, part]
            origin, skin = pivots[crop, slot], dense if shapes.spans[shape].any() else points
            tag_neighbours(shapes, state, row, T[:3, 3].copy(), shapes.radii[shape] + 0.05, tags)
            tags[part], lowest = 0, np.inf
            first = (1 + slot) * PATCHES
            for patch in range(PATCHES):
                out, where = contact[crop, first + patch], places[crop, first + patch]
                place(shapes.points[shape, patch, :POINTS], Ts_carried[crop, slot], points)
                _middle(points, where[1])
                read(parts, TABLE, points, origin, frame, out[SUPPORT:])
                read(parts, PARTS, points, origin, frame, out[SUPPORT + READING :])
                place(shapes.points[shape, patch, :POINTS], Ts_coasted[crop, slot], points)
                read(parts, TABLE, points, origin, frame, out[COAST:])
                read(parts, PARTS, points, origin, frame, out[COAST + READING :])
                out[LEVER] = shapes.levers[shape] / LEVER_M - 1
                place(shapes.points[shape, patch, :POINTS], T, points)
                _middle(points, where[0])
                where[2], lowest = points[0, :3], min(lowest, points[:, 2].min())
                read(parts, TABLE, points, origin, frame, out[SUPPORT + 2 * READING :])
                neighbour = read(parts, PARTS, points, origin, frame, out[SUPPORT + 3 * READING :])
                if neighbour >= 0:
                    turns = shapes.levers[state.shapes[row, neighbour]] > 0
                    motion, centre = state.part_motions[row, neighbour], state.Ts_world_part[row, neighbour, :3, 3]
                    shift = 200 * (motion[:3] + turns * np.cross(motion[3:], where[0] - centre))
                    write_vector(frame, shift[0], shift[1], shift[2], out, NEIGHBOUR)
                place(shapes.points[shape, patch, : len(skin)], T, skin)
                for role in range(3):
                    mask = 1 << (3 * hand + (1 - role if swapped[crop] and role < 2 else role))
                    read(now, mask, skin, origin, frame, out[2 * role * READING :])
                    read(later, mask, skin, origin, frame, out[(2 * role + 1) * READING :])
                    add_press(out[(2 * role + 1) * READING :], 1.0, out[PRESS:])
                add_press(out[SUPPORT + 2 * READING :], 1.0, out[PRESS + 6 :])
                add_press(out[SUPPORT + 3 * READING :], 1.0, out[PRESS + 6 :])
                if crops.other_hands[crop] != hand:
                    read(later, 7 << 3 * crops.other_hands[crop], skin, origin, frame, out[SUPPORT + 4 * READING :])
                    out[OTHER_GRIP:LEVER] = other_grips[crop] * (crops.gaps_m[crop, slot, 1] < TOUCHING_M)
            # Whether a part stays up depends on what is under its middle, where no patch need have a point.
            points[0, 0], points[0, 1], points[0, 2] = T[0, 3], T[1, 3], lowest
            under = contact[crop, first, SUPPORT + 5 * READING : NEIGHBOUR]
            read(parts, PARTS, points[:1], origin, frame, under)
            contact[crop, first + 1 : first + PATCHES, SUPPORT + 5 * READING : NEIGHBOUR] = under
    return contact, places
