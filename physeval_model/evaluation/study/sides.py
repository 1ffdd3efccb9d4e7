"""The world behind each side of a study. MuJoCo and the network are loaded only by the sides that need them."""

from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from physeval_model.digests import digest
from physeval_model.errors import InputError
from physeval_model.evaluation.study.identity import path_digest
from physeval_model.evaluation.study.jobs import Setting, Side
from physeval_model.robot.robot import Robot
from physeval_model.world import Start, World

if TYPE_CHECKING:
    from physeval_model.imagination.world import ImaginedWorld

PASS_TOKENS = {"cpu": 96, "cuda": 768}
"""As many as cost little more than one does."""


class Worlds:
    def __init__(self, robot: Robot, setting: Setting, device: str) -> None:
        self._robot, self._setting, self._device = robot, setting, device

    def open(self, side: Side, start: Start) -> tuple[World, Start]:
        """A side's world, and the start as that world may know it."""
        if side in ("twin", "jittered"):
            from physeval_model.twin.world import TwinWorld

            return TwinWorld(self._robot), jittered(start) if side == "jittered" else start
        return self._rules if side == "rules" else self.imagined, replace(start, layout=None)

    @cached_property
    def _rules(self) -> World:
        from physeval_model.evaluation.rules import RulesWorld

        return RulesWorld(self._robot)

    @cached_property
    def imagined(self) -> "ImaginedWorld":
        from physeval_model.imagination.world import ImaginedWorld

        model, steps = self._setting.model, self._setting.sampling_steps
        world = ImaginedWorld(self._robot, model, self._device, PASS_TOKENS[self._device], steps)
        if path_digest(self._setting.model) != self._setting.model_digest:
            raise InputError(f"{self._setting.model} is not what it was when this run began. Run again.")
        return world


def jittered(start: Start) -> Start:
    """Each thing is moved its own way, but what lies in a container goes with it."""
    from physeval_model.evaluation.trials import JITTER_M
    from physeval_model.twin.layout import read_layout
    from physeval_model.twin.starts import shifted

    positions = [list(thing.position_m) for thing in read_layout(start).things]
    turns = np.random.default_rng(int(digest(positions), 16)).uniform(0, 2 * np.pi, len(positions))
    return shifted(start, JITTER_M * np.column_stack([np.cos(turns), np.sin(turns)]))
