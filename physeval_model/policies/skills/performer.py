"""What every skill has to work with: the arms, the cameras, the feel of the fingers, and the episode's errors."""

from collections.abc import Callable, Generator
from dataclasses import replace
from typing import TypeAlias, TypeVar

import numpy as np

from physeval_model.policies.arm import UP, Arm, Move, Point, Turn
from physeval_model.policies.playback import Playback
from physeval_model.policies.settings import Settings
from physeval_model.policies.sight import Seen, find
from physeval_model.policies.slips import Slip, slip
from physeval_model.robot.moves import hand_turn, level, nearest_turn
from physeval_model.robot.robot import Robot
from physeval_model.tasks.colours import Colour

Result = TypeVar("Result")
Moves: TypeAlias = Generator[Move | list[Move], None, Result]
"""A skill goes on when what it yielded has been played. The moves of a list are made together."""

GRASP_PITCH_RAD = np.radians(22)
"""A Piper's wrist cannot point straight down over all of the table."""
HOVER_M = 0.06
LOWEST_TIP_M, TABLE_GAP_M = 0.012, 0.005
"""The lowest that it aims, and the lowest that an error takes it."""
EMPTY_M = 0.008
"""Fingers that close further than this hold nothing."""
CARRY_M_S, CAREFUL_M_S = 0.35, 0.18
HOVER_S, HOME_S = 0.8, 0.9


class Performer:
    def __init__(self, robot: Robot, playback: Playback, settings: Settings, say: Callable[[str], None]) -> None:
        self._robot, self._playback, self.settings, self.say = robot, playback, settings, say
        self.arms = [Arm(robot, gripper, playback.observation.joints) for gripper in robot.grippers]

    def slip(self, stage: int, attempt: int = 0) -> Slip:
        return slip(self.settings.seed, self.settings.spread_m, stage, attempt)

    def nearest_arm(self, *things: Seen) -> Arm:
        feet = np.array([thing.foot for thing in things])
        return min(self.arms, key=lambda arm: float(np.linalg.norm(feet - arm.base, axis=1).max()))

    def look(self, camera: str, colours: list[Colour]) -> list[Seen | None]:
        observation = self._playback.observation
        view = observation.views([camera], self.settings.view_size)[camera]
        return [find(self._robot, observation, camera, colour, view) for colour in colours]

    def look_from_wrist(self, arm: Arm, colour: Colour) -> Seen | None:
        if not (self.settings.wrist_correction and arm.camera):
            return None
        if (seen := self.look(arm.camera, [colour])[0]) is None:
            self.say(f"The {arm.camera} camera does not see it.")
        return seen

    def look_closely(self, arm: Arm, thing: Seen, colour: Colour, pitch_rad: float = GRASP_PITCH_RAD) -> Moves[Seen]:
        """Hover with the fingers pointing at the thing, and find it again."""
        yaw_rad = grasp_yaw_rad(arm, thing)
        turn = hand_turn(yaw_rad, pitch_rad, yaw_rad)
        yield arm.swing(thing.foot + thing.rim_m * UP - HOVER_M * turn[:, 2], turn, arm.widest_m, HOVER_S)
        if (seen := self.look_from_wrist(arm, colour)) is None:
            return thing
        self.say(f"The {arm.camera} camera moves the aim by {1000 * np.linalg.norm(seen.foot - thing.foot):.0f} mm.")
        return seen

    def approach(
        self, thing: Seen, other: Seen, colours: list[Colour], pitch_rad: float = GRASP_PITCH_RAD
    ) -> Moves[tuple[Arm, Seen, Seen]]:
        """Choose an arm and look closely at the thing. Returns the arm, and both things as corrected."""
        arm = self.nearest_arm(thing, other)
        self.say(f"Found the {colours[0]} thing and the {colours[1]} one; using {arm.gripper.name}.")
        corrected = yield from self.look_closely(arm, thing, colours[0], pitch_rad)
        # The head camera is taken to be as wrong about the other as it was about the thing.
        return arm, corrected, replace(other, foot=other.foot + corrected.foot - thing.foot)

    def aim(self, grasp: Point, yaw_rad: float, pitch_rad: float, error: Slip, table_m: float) -> tuple[Point, Turn]:
        """Where the fingertips really go for this grasp, and how the hand is really turned."""
        # Across the line on which the fingers close, for along it they would sweep the thing in.
        tip = grasp + error.shift - self.settings.aim_error_m * level(yaw_rad)
        yaw_rad += error.turn_rad
        return above_table(tip, table_m), hand_turn(yaw_rad, pitch_rad, yaw_rad)

    def close(self, arm: Arm) -> Move:
        return arm.grip(0.0, self._opening_m(arm))

    def open(self, arm: Arm) -> Move:
        return arm.grip(arm.widest_m, self._opening_m(arm))

    def holds(self, arm: Arm) -> bool:
        if holding := (opening_m := self._opening_m(arm)) > EMPTY_M:
            self.say(f"The fingers stopped at {1000 * opening_m:.0f} mm: holding it.")
        else:
            self.say("The fingers closed on nothing.")
        return holding

    def _opening_m(self, arm: Arm) -> float:
        return float(self._playback.observation.joints[arm.gripper.joint])


def grasp_yaw_rad(arm: Arm, thing: Seen) -> float:
    outwards_rad = arm.outwards_rad(thing.foot)
    return outwards_rad if thing.is_round else nearest_turn(thing.yaw_rad, outwards_rad, np.pi / 2)


def above_table(tip: Point, table_m: float) -> Point:
    return np.append(tip[:2], max(tip[2], table_m + TABLE_GAP_M))
