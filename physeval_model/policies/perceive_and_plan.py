"""A policy that finds things by their colour, corrects itself from the wrist, and then picks and places, or pushes."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial.transform import Rotation

from physeval_model.errors import InputError
from physeval_model.policies.arm import Arm, Moves, Point, Turn
from physeval_model.policies.policy import Policy
from physeval_model.policies.sight import Seen, find
from physeval_model.robot.moves import hand_turn
from physeval_model.robot.robot import Robot
from physeval_model.tasks import Task, read_task
from physeval_model.world import Chunk, Observation

UP = np.array([0.0, 0.0, 1.0])
GRASP_PITCH_RAD, PUSH_PITCH_RAD = np.radians(22), np.radians(12)
"""A Piper's wrist cannot point straight down over all of the table."""
HOVER_M, CLEARANCE_M, DROP_M = 0.06, 0.05, 0.002
LOWEST_TIP_M = 0.012
EMPTY_M = 0.008
"""Fingers that close further than this hold nothing."""
PUSH_OPENING_M, RUN_UP_M = 0.015, 0.02
CARRY_M_S, CAREFUL_M_S, PUSH_M_S = 0.35, 0.18, 0.09
MAX_AIM_ERROR_M = 0.1


@dataclass(frozen=True)
class Settings:
    aim_error_m: float = 0.0
    """Added after the correction: a grasp falls this far short of the thing, and a push passes this far beside it."""
    wrist_correction: bool = True
    grasps: int = 2
    pushes: int = 3
    """The most that it tries of each."""

    def __post_init__(self) -> None:
        if not abs(self.aim_error_m) <= MAX_AIM_ERROR_M:
            raise InputError(
                f"The aim error is {100 * self.aim_error_m:g} cm; it must be within ±{100 * MAX_AIM_ERROR_M:g} cm."
            )


class PerceiveAndPlan(Policy):
    """It knows the robot and the task's goal, and sees only images and joints. `say` hears what it does, and why."""

    def __init__(
        self, robot: Robot, task: str | Task, settings: Settings | None = None, say: Callable[[str], None] | None = None
    ) -> None:
        self._robot, self._goal = robot, read_task(task).goal
        self._settings, self._say = settings or Settings(), say or (lambda _: None)
        heads = [name for name, mounted in robot.cameras.items() if mounted.fixed]
        if not heads or not robot.grippers:
            raise InputError(
                f"The policy needs a gripper and a camera that no joint moves; {robot.profile_path} has no "
                f"{'gripper' if heads else 'such camera'}."
            )
        self._head = heads[0]
        self._moves: Moves[None] | None = None

    def act(self, observation: Observation) -> Chunk | None:
        try:
            if self._moves is None:
                self._moves = self._episode(observation)
                return next(self._moves)
            return self._moves.send(observation)
        except StopIteration:
            return None

    def _episode(self, observation: Observation) -> Moves[None]:
        robot, goal = self._robot, self._goal
        thing, target = (find(robot, observation, self._head, colour) for colour in (goal.thing, goal.target))
        if thing is None or target is None:
            self._say(f"The {self._head} camera sees nothing {goal.target if thing else goal.thing}.")
            return
        arms = [Arm(robot, gripper, observation) for gripper in robot.grippers]
        feet = np.array([thing.foot, target.foot])
        arm = min(arms, key=lambda arm: float(np.linalg.norm(feet - arm.base, axis=1).max()))
        self._say(f"Found the {goal.thing} thing and the {goal.target} one; using {arm.gripper.name}.")
        corrected = yield from self._look_closely(arm, thing)
        # The head camera is taken to be as wrong about the target as it was about the thing.
        target = replace(target, foot=target.foot + corrected.foot - thing.foot)
        skill = self._pick_and_place if goal.relation == "onto" else self._push
        yield from skill(arm, corrected, target)
        yield from arm.go_home(0.9)

    def _look_closely(self, arm: Arm, thing: Seen) -> Moves[Seen]:
        """Hover with the fingers pointing at the thing, and find it again."""
        turn = _grasp_turn(arm, thing)
        yield from arm.swing(thing.foot + thing.height_m * UP - HOVER_M * turn[:, 2], turn, arm.widest_m, 0.8)
        if not (self._settings.wrist_correction and arm.camera):
            return thing
        if (seen := find(self._robot, arm.observation, arm.camera, self._goal.thing)) is None:
            self._say(f"The {arm.camera} camera does not see it.")
            return thing
        self._say(f"The {arm.camera} camera moves the aim by {1000 * np.linalg.norm(seen.foot - thing.foot):.0f} mm.")
        return seen

    def _pick_and_place(self, arm: Arm, thing: Seen, target: Seen) -> Moves[None]:
        for attempt in range(self._settings.grasps):
            if attempt:
                thing = yield from self._look_closely(arm, thing)
            turn, hold = _grasp_turn(arm, thing), max(LOWEST_TIP_M, 0.4 * thing.height_m) * UP
            # Across the line on which the fingers close, for along it they would sweep the thing in.
            ahead = np.cross(turn[:, 1], UP)
            grasp = thing.foot + hold - self._settings.aim_error_m * ahead
            above = grasp - (thing.height_m + 0.01) * turn[:, 2]
            yield from arm.line([above, grasp], turn, CAREFUL_M_S)
            yield from arm.grip(0.0)
            if arm.opening_m > EMPTY_M:
                self._say(f"The fingers stopped at {1000 * arm.opening_m:.0f} mm: holding it.")
                yield from _put(arm, turn, target.foot + (target.height_m + DROP_M) * UP + hold)
                return
            self._say("The fingers closed on nothing.")
            yield from arm.line([above], turn, CARRY_M_S)

    def _push(self, arm: Arm, thing: Seen, target: Seen) -> Moves[None]:
        for attempt in range(self._settings.pushes):
            if attempt:
                thing = yield from self._look_closely(arm, thing)
            way = (target.foot - thing.foot) * (1, 1, 0)
            if (distance_m := float(np.linalg.norm(way))) < 0.6 * self._goal.tolerance_m:
                return
            self._say(f"Pushing it {100 * distance_m:.1f} cm.")
            forwards, heading_rad = way / distance_m, float(np.arctan2(way[1], way[0]))
            outwards_rad = arm.outwards_rad(thing.foot + way / 2)
            # With the fingers side by side, the thing cannot turn away from the stroke.
            turn = hand_turn(_nearest(heading_rad, outwards_rad, np.pi), PUSH_PITCH_RAD, outwards_rad)
            middle = thing.foot + LOWEST_TIP_M * UP + self._settings.aim_error_m * np.cross(UP, forwards)
            clear = (thing.height_m + 0.02) * UP
            first = middle - (thing.reach_m(heading_rad) + 2 * RUN_UP_M) * forwards
            yield from arm.swing(first + clear, turn, PUSH_OPENING_M, 0.6)
            fingers = arm.finger_points(turn)
            lead_m = (fingers[fingers[:, 2] < max(thing.height_m - LOWEST_TIP_M, 0.005)] @ forwards).max()
            last = middle + way - (thing.sides_m.mean() / 2 + lead_m) * forwards
            yield from arm.line([first], turn, CAREFUL_M_S)
            yield from arm.line([last], turn, PUSH_M_S)
            back = last - RUN_UP_M * forwards
            yield from arm.line([back, back + clear], turn, CAREFUL_M_S)
            thing = replace(thing, foot=thing.foot + way)


def _put(arm: Arm, turn: Turn, release: Point) -> Moves[None]:
    """The hand turns only about the vertical, with the arm, so that the thing stays level."""
    swept_rad = arm.outwards_rad(release) - arm.outwards_rad(arm.tip)
    turn = Rotation.from_euler("z", swept_rad).as_matrix() @ turn
    height_m = max(arm.tip[2] + 0.02, release[2]) + CLEARANCE_M
    over = [np.append(point[:2], height_m) for point in (arm.tip, release)]
    yield from arm.line(over, turn, CARRY_M_S)
    yield from arm.line([release], turn, CAREFUL_M_S)
    yield from arm.grip(arm.widest_m)
    yield from arm.line([release - HOVER_M * turn[:, 2]], turn, CARRY_M_S)


def _grasp_turn(arm: Arm, thing: Seen) -> Turn:
    outwards_rad = arm.outwards_rad(thing.foot)
    yaw_rad = outwards_rad if thing.is_round else _nearest(thing.yaw_rad, outwards_rad, np.pi / 2)
    return hand_turn(yaw_rad, GRASP_PITCH_RAD, yaw_rad)


def _nearest(angle_rad: float, to_rad: float, period_rad: float) -> float:
    return angle_rad + period_rad * round((to_rad - angle_rad) / period_rad)
