"""Aimless and policy-like play: what a world model must predict and no demonstrator would do."""

from collections.abc import Iterator

import numpy as np
from numpy.random import Generator

from physeval_model.robot.gripper import Gripper
from physeval_model.robot.moves import level
from physeval_model.tasks import read_task
from physeval_model.twin import skills
from physeval_model.twin.demonstrator import perform, working_gripper
from physeval_model.twin.habits import Habits
from physeval_model.twin.layout import UP, Thing
from physeval_model.twin.script import Hand, Script
from physeval_model.twin.simulation import Simulation
from physeval_model.twin.skills import error_m, sideways
from physeval_model.twin.workspace import arm_base
from physeval_model.world import Chunk

DURATION_S = 4.0, 9.0
"""No new game begins after a time in this range."""
FROM_TASK_SHARE = 0.45
"""Play that begins as an attempt at the task, and breaks off."""
WITHIN_REACH_M = 0.16, 0.5


def play(simulation: Simulation, rng: Generator) -> Iterator[Chunk]:
    """Chunks of targets. The caller runs each before asking for the next, which is aimed at where things then are."""
    robot, habits = simulation.robot, Habits.random(rng)
    gripper, joints = working_gripper(robot, simulation.layout), simulation.now().joints
    steps_left = rng.uniform(*DURATION_S) / robot.period_s
    player = _Player(simulation, gripper, rng)
    if rng.random() < FROM_TASK_SHARE:
        targets = perform(robot, simulation.layout, joints, read_task(simulation.layout.task), rng, sloppiness=0.5)
        habits = habits._replace(fidget_rad=0)
        targets = habits.applied(robot, gripper, targets[: round(len(targets) * rng.uniform(0.4, 1.2))], rng)
        yield targets
        joints, steps_left = targets[-1], steps_left / 2
    while steps_left > 0:
        script = Script(robot, gripper, joints, pace=rng.uniform(0.7, 1.7))
        player.take_turn(script)
        targets = habits.applied(robot, gripper, script.targets(), rng)
        yield targets
        joints, steps_left = targets[-1], steps_left - len(targets)
    script = Script(robot, gripper, joints)
    if rng.random() < 0.6:
        script.go_home(rng.uniform(0.7, 1.2))
    script.wait(rng.uniform(0.3, 1.0))
    yield script.targets()


class _Player:
    def __init__(self, simulation: Simulation, gripper: Gripper, rng: Generator) -> None:
        self._simulation, self._rng = simulation, rng
        self._base, self._heading_rad = arm_base(simulation.robot, gripper)
        self._picked: tuple[Thing, Hand, float] | None = None

    def take_turn(self, script: Script) -> None:
        rng, simulation = self._rng, self._simulation
        picked, self._picked = self._picked, None
        # A policy often goes on as if its grasp had worked.
        if picked and (simulation.touching(picked[0].name) or rng.random() < 0.2):
            return self._carry(script, *picked)
        near = [(thing, T) for thing, T in self._things() if self._is_near(T[:3, 3])]
        graspable = [
            (thing, T) for thing, T in near if thing.shape not in ("plate", "bowl", "ball") or rng.random() < 0.2
        ]
        again = [(thing, T) for thing, T in graspable if picked and thing is picked[0]]
        if again or (graspable and rng.random() < 0.45):
            return self._pick(script, *(again or graspable)[rng.integers(len(again or graspable))])
        if not near or rng.random() < 0.12:
            return self._wander(script)
        game = (self._press, self._sweep, self._shove)[rng.integers(3)]
        return game(script, *near[rng.integers(len(near))])

    def _pick(self, script: Script, thing: Thing, T_world_thing: np.ndarray) -> None:
        rng = self._rng
        error = sideways(rng, 0.35) + UP * error_m(rng, 0.2) * rng.choice([-1, 1])
        if rng.random() < 0.3:
            # Partly closed, or left on the table to be dragged.
            hand, above_m = skills.straddle(script, thing, T_world_thing, error, rng)
            script.grip(rng.uniform(0, 0.055))
        else:
            hand, above_m = skills.pick(script, thing, T_world_thing, error, rng)
        self._picked = thing, hand, above_m

    def _carry(self, script: Script, thing: Thing, hand: Hand, above_m: float) -> None:
        rng, spot = self._rng, self._somewhere(thing)
        if script.position[2] < above_m + 0.02 and rng.random() < 0.7:
            script.line(spot + UP * (script.position[2] + rng.uniform(-0.005, 0.01)), hand, rng.uniform(0.8, 1.8))
        elif rng.random() < 0.45:
            turned = hand._replace(yaw_rad=hand.yaw_rad + rng.uniform(-0.8, 0.8), lean_rad=script.azimuth(spot))
            script.line(spot + UP * (above_m + rng.uniform(0.03, 0.15)), turned, rng.uniform(0.7, 1.4), 0.04 * UP)
            hand = turned
        else:
            script.line(script.position + 0.02 * UP, hand, rng.uniform(0.2, 0.4))
            script.wait(rng.uniform(0.5, 4) * (rng.random() < 0.35))
            top_m = max((T[2, 3] + t.half_extent_m(T, UP) for t, T in self._under(spot, thing)), default=0.0)
            return skills.put(script, hand, spot + UP * (top_m + above_m + rng.uniform(-0.015, 0.02)), rng)
        script.wait(rng.uniform(0.5, 4) * (rng.random() < 0.35))
        script.grip(script.widest_m * rng.uniform(0.65, 1))
        script.line(script.position * (1, 1, 0) + UP * max(0.11, script.position[2]), hand, rng.uniform(0.4, 0.7))

    def _press(self, script: Script, thing: Thing, T_world_thing: np.ndarray) -> None:
        """Lean on the thing or the table, and perhaps drag."""
        rng, top = self._rng, self._somewhere(None)
        if rng.random() < 0.65:
            top = T_world_thing[:3, 3] + UP * thing.half_extent_m(T_world_thing, UP) + sideways(rng, 0.5)
        hand = self._any_hand(script, top)
        script.swing(top + UP * rng.uniform(0.04, 0.08), hand, rng.uniform(0.7, 1.1), self._any_opening(script))
        script.line(top - UP * rng.uniform(0.002, 0.03), hand, rng.uniform(0.4, 0.9))
        script.wait(rng.uniform(0.1, 1.0))
        if rng.random() < 0.4:
            script.line(script.position + 2 * sideways(rng, 1), hand, rng.uniform(0.5, 1.2))
        if rng.random() < 0.3:
            script.grip(self._any_opening(script))
        script.line(script.position * (1, 1, 0) + UP * (top[2] + 0.07), hand, rng.uniform(0.4, 0.7))

    def _sweep(self, script: Script, thing: Thing, T_world_thing: np.ndarray) -> None:
        """Move sideways through the thing, or just past it."""
        rng, direction = self._rng, level(self._rng.uniform(-np.pi, np.pi))
        top_m = T_world_thing[2, 3] + thing.half_extent_m(T_world_thing, UP)
        through = T_world_thing[:3, 3] * (1, 1, 0) + sideways(rng, 0.6) + UP * rng.uniform(0.004, top_m + 0.008)
        first = through - direction * (thing.half_extent_m(T_world_thing, direction) + rng.uniform(0.04, 0.08))
        hand = self._any_hand(script, through)
        script.swing(first + UP * rng.uniform(0.05, 0.09), hand, rng.uniform(0.7, 1.1), self._any_opening(script))
        script.line(first, hand, rng.uniform(0.3, 0.6))
        script.line(through + direction * rng.uniform(-0.02, 0.08), hand, rng.uniform(0.6, 1.8))
        script.line(script.position + UP * rng.uniform(0.05, 0.1), hand, rng.uniform(0.3, 0.6))

    def _shove(self, script: Script, thing: Thing, T_world_thing: np.ndarray) -> None:
        errors = sideways(self._rng, 0.3), sideways(self._rng, 0.3)
        goal, opening_m = self._somewhere(thing), self._any_opening(script) / 2
        skills.push(script, thing, T_world_thing, goal, errors, opening_m, self._rng)

    def _wander(self, script: Script) -> None:
        rng = self._rng
        for _ in range(rng.integers(1, 4)):
            spot = self._somewhere(None) + UP * rng.uniform(0.02, 0.25)
            script.swing(spot, self._any_hand(script, spot), rng.uniform(0.5, 1.2), self._any_opening(script))
            script.wait(rng.exponential(0.5))

    def _things(self) -> list[tuple[Thing, np.ndarray]]:
        return list(zip(self._simulation.layout.bodies, self._simulation.now().Ts_world_body, strict=True))

    def _under(self, spot: np.ndarray, held: Thing) -> list[tuple[Thing, np.ndarray]]:
        others = [(thing, T) for thing, T in self._things() if thing is not held]
        return [(t, T) for t, T in others if np.linalg.norm(T[:2, 3] - spot[:2]) < t.half_size_m[0] + 0.02]

    def _is_near(self, point: np.ndarray) -> bool:
        return bool(WITHIN_REACH_M[0] < np.linalg.norm(point[:2] - self._base) < WITHIN_REACH_M[1] and point[2] > 0)

    def _somewhere(self, apart_from: Thing | None) -> np.ndarray:
        """A point on the table, often at another thing."""
        rng = self._rng
        others = [T[:3, 3] for thing, T in self._things() if thing is not apart_from and self._is_near(T[:3, 3])]
        if others and rng.random() < 0.55:
            return others[rng.integers(len(others))] * (1, 1, 0) + sideways(rng, 0.6) * rng.uniform(0.5, 2)
        return np.append(self._base, 0) + rng.uniform(0.22, 0.44) * level(self._heading_rad + rng.uniform(-0.7, 0.7))

    def _any_hand(self, script: Script, point: np.ndarray) -> Hand:
        yaw, pitch, lean = self._rng.uniform((-1.4, 0, -0.4), (1.4, 0.8, 0.4))
        return Hand(script.azimuth(point) + yaw, pitch, script.azimuth(point) + lean)

    def _any_opening(self, script: Script) -> float:
        return script.widest_m * float(np.clip(self._rng.uniform(-0.5, 1.4), 0, 1))
