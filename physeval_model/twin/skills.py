"""Picking, putting and pushing, aimed from the things' true poses."""

import numpy as np
from numpy.random import Generator

from physeval_model.robot.moves import level, nearest_turn
from physeval_model.twin.layout import UP, Thing
from physeval_model.twin.script import Hand, Script

ERROR_M = 0.01, 0.04
MAX_PITCH_RAD = np.radians(35)


def error_m(rng: Generator, chance: float) -> float:
    return float(rng.uniform(*ERROR_M) * (rng.random() < chance))


def sideways(rng: Generator, chance: float) -> np.ndarray:
    return error_m(rng, chance) * level(rng.uniform(-np.pi, np.pi))


def lower(script: Script, hand: Hand, grasp: np.ndarray, error: np.ndarray, rng: Generator) -> None:
    """Bring the open fingers to `grasp`, which is off by `error`, from above or along the hand."""
    back = -hand.rotation()[:, 2] if rng.random() < 0.5 else UP
    opening_m = script.widest_m * min(1, rng.uniform(0.9, 1.2))
    script.swing(grasp + back * (rng.uniform(0.06, 0.09) - min(error[2], 0)), hand, rng.uniform(0.8, 1.1), opening_m)
    script.line(grasp, hand, rng.uniform(0.5, 0.8))
    script.wait(rng.uniform(0.04, 0.15))


def straddle(
    script: Script, thing: Thing, T_world_thing: np.ndarray, error: np.ndarray, rng: Generator
) -> tuple[Hand, float]:
    """Lower the open fingers around the thing. Returns the hand's turn, and the height aimed at above the underside."""
    middle = T_world_thing[:3, 3]
    outwards = script.azimuth(middle)
    if thing.is_oblong:
        lying = np.flatnonzero(np.abs(T_world_thing[2, :3]) < 0.8)
        longest = lying[thing.half_size_m[lying].argmax()]
        # What is too long for the fingers is taken across, anywhere along it.
        too_long = thing.size_m[longest] > script.widest_m
        across = too_long or thing.shape != "block"
        edge = T_world_thing[:3, longest if across else np.abs(T_world_thing[2, :3]).argmin()]
        yaw = nearest_turn(np.arctan2(edge[1], edge[0]), outwards + rng.normal(0, 0.15), np.pi / (2 - across))
        yaw += rng.normal(0, 0.08)
        if too_long:
            middle = middle + edge * thing.half_size_m[longest] * rng.uniform(-0.9, 0.9)
    else:
        yaw = outwards + rng.uniform(-0.7, 0.7)
    hand = Hand(yaw, rng.uniform(0, MAX_PITCH_RAD), yaw)
    half_height = thing.half_extent_m(T_world_thing, UP)
    above_m = max(0.01, half_height * rng.uniform(0.5, 1.0))
    if thing.shape in ("plate", "bowl"):
        middle = middle + level(yaw + rng.choice([-1, 1]) * np.pi / 2) * (thing.half_size_m[0] - 0.01)
    grasp = middle + (above_m - half_height) * UP + rng.normal(0, 0.0015, 3) + error
    lower(script, hand, grasp, error, rng)
    return hand, above_m


def pick(
    script: Script, thing: Thing, T_world_thing: np.ndarray, error: np.ndarray, rng: Generator
) -> tuple[Hand, float]:
    """Straddle, grasp and lift."""
    hand, above_m = straddle(script, thing, T_world_thing, error, rng)
    width_m = 2 * thing.half_extent_m(T_world_thing, level(hand.yaw_rad + np.pi / 2))
    script.grip(0.0 if rng.random() < 0.6 else max(0.0, width_m - rng.uniform(0.008, 0.025)))
    script.line(script.position + UP * (rng.uniform(0.06, 0.1) - min(error[2], 0)), hand, rng.uniform(0.4, 0.6))
    return hand, above_m


def put(script: Script, hand: Hand, release: np.ndarray, rng: Generator) -> None:
    """Carry the fingertips to `release`, open, and rise."""
    turn = script.azimuth(release) - script.azimuth(script.position)
    yaw = hand.yaw_rad + turn * rng.uniform(0.6, 1) + rng.normal(0, 0.15)
    hand = Hand(yaw, hand.pitch_rad, yaw)
    above = release + UP * rng.uniform(0.035, 0.06)
    script.line(above, hand, rng.uniform(0.7, 1.1), bow=rng.uniform((-0.02, -0.02, 0), (0.02, 0.02, 0.04)))
    script.line(release, hand, rng.uniform(0.4, 0.6))
    script.wait(rng.uniform(0.04, 0.15))
    script.grip(script.widest_m * min(1, rng.uniform(0.9, 1.2)))
    script.line(release + UP * rng.uniform(0.06, 0.08), hand, rng.uniform(0.35, 0.5))


def push(
    script: Script,
    thing: Thing,
    T_world_thing: np.ndarray,
    goal: np.ndarray,
    errors: tuple[np.ndarray, np.ndarray],
    opening_m: float,
    rng: Generator,
) -> None:
    """Push the thing's middle towards `goal`. The errors displace the two ends of the stroke."""
    middle = T_world_thing[:3, 3]
    heading = float(np.arctan2(goal[1] - middle[1], goal[0] - middle[0]))
    forwards, outwards = level(heading), script.azimuth((middle + goal) / 2)
    yaw = nearest_turn(heading, outwards, np.pi) + rng.normal(0, 0.08)
    hand = Hand(yaw, rng.uniform(0, MAX_PITCH_RAD), outwards)
    clearance_m = rng.uniform(0.006, 0.012) + 0.015 * np.sin(hand.pitch_rad)
    height = UP * (min(clearance_m, 1.2 * middle[2]) + errors[0][2])
    # A pitched hand overhangs its fingertips on the side of the arm's base.
    overhang_m = 0.03 * np.tan(hand.pitch_rad) * max(0.0, -np.cos(heading - outwards))
    behind_m = thing.half_extent_m(T_world_thing, forwards) + 0.03 + 2 * overhang_m + rng.uniform(0, 0.015)
    first = (middle - forwards * behind_m + errors[0]) * (1, 1, 0) + height
    last = (goal - forwards * (thing.half_size_m[:2].mean() + 0.014 + overhang_m) + errors[1]) * (1, 1, 0) + height
    script.swing(first + UP * rng.uniform(0.06, 0.09), hand, rng.uniform(0.9, 1.2), opening_m)
    script.line(first, hand, rng.uniform(0.5, 0.8))
    script.line(last, hand, rng.uniform(1.6, 2.6), bow=rng.normal(0, 0.003) * level(heading + np.pi / 2))
    script.wait(rng.uniform(0.05, 0.2))
    script.line(last - forwards * 0.02, hand, rng.uniform(0.25, 0.4))
    script.line(script.position + UP * rng.uniform(0.06, 0.08), hand, rng.uniform(0.35, 0.5))
