"""The teacher that the policy imitates. At each look it reads the twin's state, and plans from wherever things are.

The demonstrator would not do: it never looks again, and its random habits would be noise in the labels.
"""

from collections.abc import Callable, Iterator
from typing import TypeAlias

import numpy as np
from jaxtyping import Float

from physeval_model.policies.learned.waypoints import (
    OPENING,
    SECONDS,
    TIP,
    WAYPOINTS,
    YAW,
    Ending,
    Plan,
    hand_states,
)
from physeval_model.robot.moves import level, nearest_turn
from physeval_model.robot.robot import Robot
from physeval_model.tasks import Goal, Held
from physeval_model.twin.layout import PLATE_FLOOR_M, UP, Layout
from physeval_model.twin.workspace import arm_base
from physeval_model.twin.world import TwinObservation

FLAT = np.array([1.0, 1.0, 0.0])
PITCH_RAD, LONG_PITCH_RAD, POUR_PITCH_RAD, POUR_ROLL_RAD = np.radians((17, 33, 67, 140))
HOVER_M, INSET_M = 0.08, 0.032

Step: TypeAlias = tuple[np.ndarray, np.ndarray, float, float]
"""A tip, a turn, an opening and the seconds to get there."""


class Teacher:
    def __init__(self, robot: Robot, goal: Goal, layout: Layout) -> None:
        self._robot, self._layout = robot, layout
        self.bases = np.array([np.append(arm_base(robot, gripper)[0], 0) for gripper in robot.grippers])
        self.open_m = float(robot.upper[robot.grippers[0].joint])
        names = [getattr(goal, "out_of", None) or goal.thing, *goal.colours[1:2]]
        self.things = [layout.thing(name) for name in names]
        """What the keypoints stand for."""
        middle = np.mean([thing.position_m for thing in self.things], axis=0)
        self.hand = int(np.linalg.norm(self.bases - middle, axis=1).argmin())
        self.holder = [g.name for g in robot.grippers].index(goal.by[0]) if isinstance(goal, Held) else self.hand
        self._plans = LESSONS[layout.task](self)

    def plan(self, observation: TwinObservation) -> Plan:
        moved = dict(zip((body.name for body in self._layout.bodies), observation.Ts_world_body, strict=True))
        self.poses = [moved.get(thing.name, thing.T_world_thing) for thing in self.things]
        self.hands = hand_states(self._robot, observation.joints)
        return next(self._plans)

    def middle(self, thing: int) -> Float[np.ndarray, " 3"]:
        return self.poses[thing][:3, 3]

    def reach_m(self, thing: int, direction: np.ndarray) -> float:
        return self.things[thing].half_extent_m(self.poses[thing], direction)

    def azimuth(self, hand: int, point: np.ndarray) -> float:
        return _heading(point - self.bases[hand])


def _heading(vector: np.ndarray) -> float:
    return float(np.arctan2(vector[1], vector[0]))


def _turn(yaw: float, lean: float | None = None, pitch: float = PITCH_RAD) -> np.ndarray:
    return np.append(yaw, pitch * level(yaw if lean is None else lean)[:2])


def _path(*steps: Step) -> Float[np.ndarray, "waypoint 8"]:
    """The last step is repeated in no time."""
    rows = np.array([np.hstack(step) for step in steps])
    return np.vstack([rows, *[np.append(rows[-1, :SECONDS], 0)] * (WAYPOINTS - len(rows))])


def _grasp(t: Teacher, near_rad: float) -> tuple[np.ndarray, np.ndarray]:
    """The tip and the turn that fit the thing, with the yaw nearest to this one."""
    tip = t.middle(0) - 0.25 * t.reach_m(0, UP) * UP
    if t.things[0].shape != "block":
        return tip, _turn(near_rad)
    edge = t.poses[0][:3, np.abs(t.poses[0][2, :3]).argmin()]
    return tip, _turn(nearest_turn(_heading(edge), near_rad, np.pi / 2))


def _in_hand(t: Teacher, hand: int) -> np.ndarray:
    """From the thing to the tip. It is bounded, because a missed grasp is no reason to aim far away."""
    return np.clip(t.hands[hand, TIP] - t.middle(0), -0.025, 0.025)


def _carry(t: Teacher) -> Iterator[Plan]:
    hand, target = t.hand, t.things[1]
    tip, turn = _grasp(t, t.azimuth(hand, t.middle(0)))
    yield Plan({hand: _path((tip + HOVER_M * UP, turn, t.open_m, 1.0))})

    tip, turn = _grasp(t, t.hands[hand, YAW])
    carried = _turn(turn[0] + t.azimuth(hand, t.middle(1)) - t.azimuth(hand, tip))
    above = t.middle(1) * FLAT + (target.size_m[2] + 0.06) * UP
    yield Plan(
        {
            hand: _path(
                (tip, turn, t.open_m, 0.7),
                (tip, turn, 0, 0.5),
                (tip * FLAT + above[2] * UP, turn, 0, 0.5),
                (above, carried, 0, 0.9),
            )
        }
    )

    support_m = {"plate": PLATE_FLOOR_M, "block": target.size_m[2]}.get(target.shape, target.size_m[2] - 0.015)
    release = t.middle(1) * FLAT + (support_m + t.reach_m(0, UP) + 0.004) * UP + _in_hand(t, hand)
    turn = t.hands[hand, YAW:OPENING]
    steps = (release, turn, 0, 0.6), (release, turn, t.open_m, 0.5), (release + HOVER_M * UP, turn, t.open_m, 0.5)
    yield Plan({hand: _path(*steps)}, Ending.PARK)


def _push(t: Teacher) -> Iterator[Plan]:
    hand, apart_m, height = t.hand, 0.016, 0.012 * UP
    yaw = outwards = t.azimuth(hand, (t.middle(0) + t.middle(1)) / 2)

    def stroke(room_m: float, share: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Its two ends and the hand's turn, to push the thing this share of the way."""
        way = (t.middle(1) - t.middle(0)) * FLAT
        forwards = way / (np.linalg.norm(way) + 1e-9)
        touching = t.middle(0) * FLAT - forwards * (t.things[0].half_size_m[:2].mean() + 0.014) + height
        turn = _turn(nearest_turn(_heading(way), yaw, np.pi), outwards, pitch=0.15)
        return touching - room_m * forwards, touching + share * way, turn

    behind, _, turn = stroke(0.03, 0)
    yield Plan({hand: _path((behind + HOVER_M * UP, turn, apart_m, 1.1))})

    yaw = t.hands[hand, YAW]
    behind, end, turn = stroke(0.03, 0.55)
    yield Plan({hand: _path((behind, turn, apart_m, 0.7), (end, turn, apart_m, 1.4))})

    behind, end, turn = stroke(0.015, 1)
    back = end + 0.02 * (behind - end) / np.linalg.norm(behind - end)
    steps = (behind, 0.4), (end, 1.3), (back, 0.3), (back + HOVER_M * UP, 0.4)
    yield Plan({hand: _path(*((tip, turn, apart_m, seconds) for tip, seconds in steps))}, Ending.PARK)


def _topple(t: Teacher) -> Iterator[Plan]:
    hand, outwards = t.hand, t.azimuth(t.hand, t.middle(0))
    top = 2 * t.reach_m(0, UP) * UP

    def stroke(near_rad: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Across the line to the neighbour, and a little away from it."""
        away = _heading(t.middle(0) - t.middle(1))
        heading = nearest_turn(away + np.pi / 2, near_rad, np.pi)
        heading += 0.2 * np.sign(np.sin(away - heading))
        middle = t.middle(0) * FLAT
        return middle - 0.06 * level(heading), middle + 0.025 * level(heading), _turn(heading, outwards)

    behind, _, turn = stroke(outwards)
    yield Plan({hand: _path((behind + top + 0.04 * UP, turn, 0, 1.1))})

    behind, end, turn = stroke(t.hands[hand, YAW])
    steps = (behind + 0.8 * top, 0.5), (end + 0.8 * top, 1.1), (end + top + 0.05 * UP, 0.5)
    yield Plan({hand: _path(*((tip, turn, 0, seconds) for tip, seconds in steps))}, Ending.PARK)


def _pour(t: Teacher) -> Iterator[Plan]:
    hand = t.hand

    def grasp() -> tuple[np.ndarray, np.ndarray]:
        outwards = t.azimuth(hand, t.middle(0))
        return t.middle(0) + 0.013 * level(outwards) - 0.002 * UP, _turn(outwards, pitch=POUR_PITCH_RAD)

    tip, turn = grasp()
    yield Plan({hand: _path((tip + 0.06 * UP - 0.03 * level(turn[0]), turn, t.open_m, 1.0))})

    tip, turn = grasp()
    lifted, outwards = tip + 0.05 * UP, t.azimuth(hand, t.middle(1))
    upright = _turn(outwards, pitch=POUR_PITCH_RAD)
    # The balls leave at the lip, and fly on a little.
    aside = 0.03 * level(outwards) - 0.02 * level(outwards + np.pi / 2) + 0.068 * UP
    steps: tuple[Step, ...] = (tip, turn, t.open_m, 0.6), (tip, turn, 0, 0.4), (lifted, turn, 0, 0.4)
    yield Plan({hand: _path(*steps, (t.middle(1) * FLAT + aside, upright, 0, 0.8))})

    over, tipped = t.middle(1) * FLAT + aside, np.add(upright, (POUR_ROLL_RAD, 0, 0))
    steps = (over, upright, 0, 0.2), (over, tipped, 0, 1.3), (over, tipped, 0, 0.4)
    yield Plan({hand: _path(*steps, (over + 0.01 * UP, upright, 0, 0.7))})

    steps = (lifted, turn, 0, 0.7), (tip, turn, 0, 0.4), (tip, turn, t.open_m, 0.3)
    yield Plan({hand: _path(*steps, (tip + 0.07 * UP, turn, t.open_m, 0.4))}, Ending.PARK)


def _end(t: Teacher, hand: int) -> tuple[np.ndarray, np.ndarray]:
    """The tip and the turn that take a long thing by this hand's end."""
    along, middle = t.poses[0][:3, 0], t.middle(0)
    along = along * np.sign(along @ (middle - t.bases[hand]))
    tip = middle - (t.things[0].half_size_m[0] - INSET_M) * along - 0.005 * UP
    return tip, _turn(_heading(along), pitch=LONG_PITCH_RAD)


def _over_end(t: Teacher, hand: int) -> np.ndarray:
    tip, turn = _end(t, hand)
    return _path((tip + 0.065 * UP - 0.03 * level(turn[0]), turn, t.open_m, 1.0))


def _take_end(t: Teacher, hand: int, rise_m: float) -> list[Step]:
    tip, turn = _end(t, hand)
    return [(tip, turn, t.open_m, 0.7), (tip, turn, 0, 0.5), (tip + rise_m * UP, turn, 0, 0.3 + 8 * rise_m)]


def _lift(t: Teacher) -> Iterator[Plan]:
    yield Plan({hand: _over_end(t, hand) for hand in range(2)})
    yield Plan({hand: _path(*_take_end(t, hand, 0.09)) for hand in range(2)}, Ending.HOLD)


def _hand_over(t: Teacher) -> Iterator[Plan]:
    giver, taker = 1 - t.holder, t.holder
    yield Plan({giver: _over_end(t, giver)})

    across = _heading(t.bases[taker] - t.bases[giver])
    ahead = level(nearest_turn(across + np.pi / 2, t.azimuth(giver, t.middle(0)), np.pi))
    offered = t.bases.mean(axis=0) + 0.2 * ahead - 0.06 * level(across) + 0.095 * UP
    yield Plan({giver: _path(*_take_end(t, giver, 0.05), (offered, _turn(across, pitch=LONG_PITCH_RAD), 0, 1.1))})
    yield Plan({taker: _over_end(t, taker)})

    around, shut, _ = _take_end(t, taker, 0)
    tip, turn = t.hands[giver, TIP], t.hands[giver, YAW:OPENING]
    giving = (tip, turn, 0, 0.7), (tip, turn, 0, 0.5), (tip, turn, t.open_m, 0.5)
    away = tip + 0.08 * UP - 0.1 * level(across), turn, t.open_m, 0.7
    yield Plan({giver: _path(*giving, away), taker: _path(around, shut, shut, shut)}, Ending.HOLD)


LESSONS: dict[str, Callable[[Teacher], Iterator[Plan]]] = {
    "place": _carry,
    "stack": _carry,
    "push": _push,
    "bowl": _carry,
    "handover": _hand_over,
    "bar": _lift,
    "topple": _topple,
    "pour": _pour,
}
