"""The demonstrator's routine for each kind of goal."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from physeval_model.robot.moves import level, nearest_turn
from physeval_model.tasks import Contained, Held, Placed, Toppled
from physeval_model.twin import skills
from physeval_model.twin.layout import PLATE_FLOOR_M, UP, Layout, Thing
from physeval_model.twin.script import Hand, Script
from physeval_model.twin.skills import error_m, sideways

LONG_PITCH_RAD = np.radians((28, 38))
"""Of a hand at the end of a long thing. It leans away from the other hand."""
POUR_PITCH_RAD, POUR_ROLL_RAD = np.radians((62, 72)), np.radians((130, 150))


class Slips(NamedTuple):
    """The chance of each error of 1–4 cm."""

    aim: float
    height: float
    release: float
    drop: float


class Errors(NamedTuple):
    """How far off the first grasp or stroke is, and how far off the second move."""

    aim: np.ndarray
    release: np.ndarray
    slips: Slips

    @staticmethod
    def random(slips: Slips, rng: Generator) -> "Errors":
        height_m = error_m(rng, slips.height) * (1 if rng.random() < 0.7 else -1)
        return Errors(sideways(rng, slips.aim) + UP * height_m, sideways(rng, slips.release), slips)


def place(script: Script, layout: Layout, goal: Placed | Contained, errors: Errors, rng: Generator) -> None:
    thing, target = layout.thing(goal.thing), layout.thing(goal.target)
    spot, release = np.array(target.position_m), errors.release
    hand, above_m = skills.pick(script, thing, thing.T_world_thing, errors.aim, rng)
    support_m = PLATE_FLOOR_M if target.shape == "plate" else target.size_m[2]
    drop_m = rng.uniform(0.001, 0.005) + error_m(rng, errors.slips.drop) * (1 if rng.random() < 0.8 else -0.5)
    if isinstance(goal, Contained):
        # A bowl forgives much.
        release, drop_m = 2.4 * release, drop_m + rng.uniform(-0.01, 0.015)
    spot[2] = support_m + max(above_m + errors.aim[2], 0.005) + drop_m
    skills.put(script, hand, spot + release + rng.normal(0, 0.0015, 3) * (1, 1, 0), rng)


def push(script: Script, layout: Layout, goal: Placed, errors: Errors, rng: Generator) -> None:
    thing, spot = layout.thing(goal.thing), np.array(layout.thing(goal.target).position_m)
    opening_m = 0.0 if rng.random() < 0.3 else rng.uniform(0.008, 0.022)
    skills.push(script, thing, thing.T_world_thing, spot, (errors.aim, errors.release), opening_m, rng)


def topple(script: Script, layout: Layout, goal: Toppled, errors: Errors, rng: Generator) -> None:
    """Push near the top, across the line to the neighbour and a little away from it."""
    thing = layout.thing(goal.thing)
    middle = np.array(thing.position_m)
    apart = middle - layout.thing(goal.spare).position_m
    away, outwards = float(np.arctan2(apart[1], apart[0])), script.azimuth(middle)
    heading = nearest_turn(away + np.pi / 2, outwards, np.pi)
    heading += rng.uniform(0, 0.35) * np.sign(np.sin(away - heading))
    if rng.random() < errors.slips.release:
        heading = away + rng.choice([0, np.pi, np.pi]) + rng.normal(0, 0.5)
    forwards = level(heading)
    hand = Hand(nearest_turn(heading, outwards, np.pi) + rng.normal(0, 0.1), rng.uniform(0.25, 0.55), outwards)
    touch = middle * (1, 1, rng.uniform(1.4, 1.7)) + errors.aim - UP * 2 * error_m(rng, errors.slips.drop)
    touch[2] = max(touch[2], 0.01)
    reach_m = thing.half_extent_m(thing.T_world_thing, forwards)
    first = touch - forwards * (reach_m + rng.uniform(0.04, 0.055))
    last = touch + forwards * (rng.uniform(0.01, 0.03) - 1.3 * error_m(rng, errors.slips.drop))
    clear = UP * (thing.size_m[2] + 0.04)
    script.swing(first * (1, 1, 0) + clear, hand, rng.uniform(0.9, 1.2), rng.uniform(0, 0.012))
    script.line(first, hand, rng.uniform(0.4, 0.7))
    script.line(last, hand, rng.uniform(0.7, 1.5))
    script.wait(rng.uniform(0.05, 0.3))
    script.line(last * (1, 1, 0) + clear, hand, rng.uniform(0.4, 0.6))


def pour(script: Script, layout: Layout, goal: Contained, errors: Errors, rng: Generator) -> None:
    """Take the cup with a hand that is nearly level, roll it over the target, and put it back."""
    cup, spot = layout.thing(goal.out_of or goal.thing), np.array(layout.thing(goal.target).position_m) * (1, 1, 0)
    yaw, pitch = script.azimuth(np.array(cup.position_m)) + rng.normal(0, 0.08), rng.uniform(*POUR_PITCH_RAD)
    hand = Hand(yaw, pitch, yaw)
    grasp = cup.position_m + rng.uniform(0.01, 0.018) * hand.rotation()[:, 2] + UP * rng.uniform(0, 0.005)
    grasp += errors.aim * (1, 1, 0.6) + rng.normal(0, 0.001, 3)
    back = 0.06 * UP - rng.uniform(0, 0.04) * level(yaw)
    script.swing(grasp + back, hand, rng.uniform(0.9, 1.2), script.widest_m)
    script.line(grasp, hand, rng.uniform(0.5, 0.8))
    script.grip(0.0)
    lifted = grasp + UP * rng.uniform(0.04, 0.06)
    script.line(lifted, hand, rng.uniform(0.4, 0.6))

    yaw = script.azimuth(spot)
    upright = Hand(yaw, pitch, yaw)
    roll = rng.uniform(*POUR_ROLL_RAD) - 24 * error_m(rng, errors.slips.drop)
    tipped = upright._replace(roll_rad=roll * rng.choice([-1, 1]))
    # The balls leave at the lip, and fly on a little.
    mouth = tipped.rotation() @ upright.rotation().T @ UP
    over = spot - 0.035 * mouth * (1, 1, 0) + 0.012 * level(yaw) + 2.2 * errors.release
    over += UP * (rng.uniform(0.06, 0.075) + error_m(rng, errors.slips.drop))
    script.turn(over, upright, rng.uniform(0.7, 1.0))
    script.turn(over, tipped, rng.uniform(1.0, 1.6))
    script.wait(rng.uniform(0.3, 0.7))
    script.turn(over + 0.01 * UP, upright, rng.uniform(0.6, 0.9))
    script.turn(lifted, hand, rng.uniform(0.6, 0.9))
    script.line(grasp + UP * rng.uniform(0, 0.003), hand, rng.uniform(0.35, 0.5))
    script.grip(script.widest_m)
    script.line(grasp + back, hand, rng.uniform(0.35, 0.5))


def hand_over(giver: Script, taker: Script, layout: Layout, goal: Held, errors: Errors, rng: Generator) -> None:
    """Each hand takes the end of the stick that is nearer to its own arm."""
    stick = layout.thing(goal.thing)
    hand, grasp, inset_m = _take_end(giver, stick, errors.aim, errors.slips, rng)
    giver.line(grasp + UP * rng.uniform(0.05, 0.07), hand, rng.uniform(0.4, 0.6))
    across = taker.base - giver.base
    yaw = float(np.arctan2(across[1], across[0]))
    outwards = level(nearest_turn(yaw + np.pi / 2, giver.azimuth(grasp), np.pi))
    middle = np.append((giver.base + taker.base) / 2, rng.uniform(0.085, 0.11)) + rng.uniform(0.16, 0.24) * outwards
    yaw += rng.normal(0, 0.08)
    half = (stick.half_size_m.max() - inset_m) * level(yaw)
    giver.turn(middle - half, Hand(yaw, hand.pitch_rad, yaw), rng.uniform(0.9, 1.3))

    yaw += np.pi + _askew_rad(rng, errors.slips)
    other = Hand(yaw, rng.uniform(*LONG_PITCH_RAD), yaw)
    end = middle + half + errors.release * 1.3 + UP * error_m(rng, errors.slips.drop) * rng.choice([-0.5, 1])
    above = end - rng.uniform(0.06, 0.08) * other.rotation()[:, 2]
    taker.wait(rng.uniform(0.5, 2))
    taker.swing(above, other, rng.uniform(0.9, 1.2), taker.widest_m)
    Script.meet(giver, taker)
    taker.line(end, other, rng.uniform(0.5, 0.8))
    # A giver may let go too soon, or not at all.
    hasty, clinging = rng.random(2) < errors.slips.drop / 4
    if hasty:
        Script.meet(giver, taker)
    taker.grip(0.0)
    if not hasty:
        Script.meet(giver, taker)
    giver.grip(giver.widest_m * (not clinging))
    giver.line(giver.position + UP * rng.uniform(0.05, 0.07) - half / 2, giver.hand, rng.uniform(0.4, 0.6))
    Script.meet(giver, taker)
    taker.line(end + half * rng.uniform(0, 1) + UP * rng.uniform(0, 0.02), other, rng.uniform(0.5, 0.9))
    giver.go_home(rng.uniform(0.7, 1.0))


def lift(scripts: list[Script], layout: Layout, goal: Held, errors: Errors, rng: Generator) -> None:
    bar, rise = layout.thing(goal.thing), UP * (goal.height_m + rng.uniform(0.02, 0.04))
    aims = rng.permutation([errors.aim, errors.release])
    grasps = [_take_end(script, bar, aim, errors.slips, rng)[:2] for script, aim in zip(scripts, aims, strict=False)]
    Script.meet(*scripts)
    seconds, drift = rng.uniform(0.8, 1.4), rng.normal(0, 0.01, 3) * (1, 1, 0)
    for script, (hand, grasp) in zip(scripts, grasps, strict=True):
        script.wait(10 * error_m(rng, errors.slips.drop))
        script.line(grasp + rise + drift - 1.3 * UP * error_m(rng, errors.slips.drop), hand, seconds)


def _askew_rad(rng: Generator, slips: Slips) -> float:
    """How far a hand is turned from a long thing. Closing fingers then swing that round."""
    return float(rng.normal(0, 0.03 + 0.18 * (rng.random() < 1.5 * slips.aim)))


def _take_end(
    script: Script, thing: Thing, error: np.ndarray, slips: Slips, rng: Generator
) -> tuple[Hand, np.ndarray, float]:
    """Grasp a long thing near the end that is nearer to the arm. Returns the hand, the aim, and how far in that is."""
    middle, inset_m = np.array(thing.position_m), rng.uniform(0.025, 0.04)
    yaw = nearest_turn(thing.yaw_rad, script.azimuth(middle), np.pi)
    grasp = middle - (thing.half_size_m[0] - inset_m) * level(yaw) - UP * rng.uniform(0.003, 0.007)
    yaw += _askew_rad(rng, slips)
    hand = Hand(yaw, rng.uniform(*LONG_PITCH_RAD), yaw)
    skills.lower(script, hand, grasp + error + rng.normal(0, 0.001, 3), error, rng)
    script.grip(0.0)
    return hand, grasp + error, inset_m
