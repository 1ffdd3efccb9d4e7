"""How differently a policy acts on imagined frames than on recorded ones."""

from collections.abc import Sequence
from dataclasses import replace
from multiprocessing import Pipe
from typing import NamedTuple

import numpy as np

from physeval_model.evaluation.replay.recording import Shot
from physeval_model.evaluation.study.entrants import Entrant
from physeval_model.evaluation.study.hosting import Host
from physeval_model.evaluation.study.isolation import PolicyProcess, Stuck
from physeval_model.evaluation.study.jobs import Address, Setting
from physeval_model.evaluation.study.nursery import Nursery
from physeval_model.policies.policy import PolicyError
from physeval_model.robot.robot import Robot
from physeval_model.tasks import Task
from physeval_model.world import Chunk, Observation, Size, Start, View

KINDS = "imagined", "start", "recorded"
MOST_WAITS = 16
"""A policy that gathers a history is shown the same moment this often."""


class Gap(NamedTuple):
    """Means over the steps of two chunks, of the largest difference among the grippers or the joints."""

    tool_m: float
    opening_m: float
    joints_rad: float


class Viewer:
    """A policy in a process of its own, as in a study. Make it before torch has started any thread."""

    def __init__(self, robot: Robot, entrant: Entrant, setting: Setting, device: str, address: Address | None) -> None:
        self._robot, self._setting, self._address = robot, setting, address
        nursery = Nursery(lambda end: Host(end, robot, device).serve(), Pipe()[0])
        self._process = PolicyProcess(nursery, entrant, setting.load_timeout_s)
        self._stuck = ""

    def gaps(self, task: Task, seed: int, shot: Shot, imagined: Observation, start: Start) -> dict[str, Gap] | str:
        """From its actions on the recorded frames, for each of `KINDS`; or what went wrong."""
        if self._stuck:
            return self._stuck
        shown = shot, imagined, replace(shot, photographs=start.views), shot
        try:
            real, *others = (self._act(task, seed, shot, frames) for frames in shown)
        except PolicyError as error:
            self._stuck = str(error) if isinstance(error, Stuck) else ""
            return str(error)
        return {kind: gap(self._robot, real, other) for kind, other in zip(KINDS, others, strict=True)}

    def _act(self, task: Task, seed: int, shot: Shot, frames: Observation) -> Chunk:
        """It begins anew, so that nothing but the frames differs. If it gives no rows, the joints stay."""

        def draw(_: int, cameras: Sequence[str], size: Size | None) -> dict[str, View]:
            return frames.views(cameras, size)

        self._process.begin(task, seed, self._address)
        for turn in range(MOST_WAITS):
            # The answer is a first one, for which a server may still compile its network.
            asked = turn, shot.moment + turn, shot.joints
            chunk = self._process.ask("act", asked, self._setting.load_timeout_s, "load_timeout_s", draw)
            if chunk is None or len(chunk):
                break
        return shot.joints[None] if chunk is None or not len(chunk) else chunk


def gap(robot: Robot, first: Chunk, second: Chunk) -> Gap:
    """The shorter chunk holds its last target."""
    steps = max(len(first), len(second))
    both = np.array([np.pad(chunk, ((0, steps - len(chunk)), (0, 0)), mode="edge") for chunk in (first, second)], float)
    both = np.clip(both, robot.lower, robot.upper)
    tips = robot.tool_poses(robot.link_poses(both))[..., :3, 3]
    apart, openings = np.abs(both[0] - both[1]), [gripper.joint for gripper in robot.grippers]
    differences = np.linalg.norm(tips[0] - tips[1], axis=-1), apart[:, openings], np.delete(apart, openings, axis=1)
    return Gap(*(float(difference.max(axis=1, initial=0).mean()) for difference in differences))
