"""One validation trial: the same start and actions in the twin and in the imagined world."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from physeval_model.evaluation.judge import judge
from physeval_model.evaluation.pictures import PictureErrors, compare_pictures
from physeval_model.imagination.world import ImaginedWorld
from physeval_model.robot.robot import Robot
from physeval_model.tasks import Task, read_task
from physeval_model.twin.demonstrator import attempt
from physeval_model.twin.layout import read_layout
from physeval_model.twin.starts import Stream, generator, make_start, shifted
from physeval_model.twin.world import TwinWorld
from physeval_model.world import Chunk, Observation, Start

CLOSE_M = 0.01
JITTER_M = 0.001
SEED_BLOCK = 2**32
"""Episode n of seed s begins from the twin's start s × this + n, so that no two seeds share a start."""


@dataclass(frozen=True)
class Setup:
    profile: str
    description: str | None
    model: str
    seed: int
    pictured: int
    """The episodes of each task whose frames are compared too."""


@dataclass(frozen=True)
class Trial:
    task: str
    number: int
    truth: bool
    imagined: bool
    """The judge's verdict on the last imagined frames."""
    shuffled: bool
    """The same, when the model is given another episode's actions."""
    judged_twin: bool
    """The judge's verdict on the twin's own last frames."""
    jittered: bool
    """The twin's truth, with the thing's start moved by 1 mm."""
    close: bool
    """Whether 1 cm, at the start or at the end, would turn the truth around."""
    pictures: list[PictureErrors]


@cache
def open_worlds(setup: Setup) -> tuple[TwinWorld, ImaginedWorld]:
    robot = Robot(setup.profile, setup.description)
    return TwinWorld(robot), ImaginedWorld(robot, setup.model)


def run_trials(setup: Setup, task_name: str, numbers: Sequence[int]) -> list[Trial]:
    """For the shuffled control, each episode takes the actions of the one before it in `numbers`."""
    twin, imagined = open_worlds(setup)
    robot, task = twin.robot, read_task(task_name)
    starts = [make_start(robot, task, setup.seed * SEED_BLOCK + number) for number in numbers]
    rngs = [generator(Stream.VALIDATION, setup.seed, zlib.crc32(task.name.encode()), number) for number in numbers]
    actions = [imagined.filled(attempt(robot, start, task, rng)) for start, rng in zip(starts, rngs, strict=True)]

    imagined.reset(2 * [replace(start, instruction=task.instruction) for start in starts], [*numbers, *numbers])
    dreams = imagined.step([*actions, actions[-1], *actions[:-1]])

    def verdict(run: list[Observation]) -> bool:
        return judge(robot, task, run[-1].views(), run[-1].joints).success

    trials = []
    for index, (number, start, chunk, rng) in enumerate(zip(numbers, starts, actions, rngs, strict=True)):
        twin.reset([start], [0])
        (real,), (truth,) = twin.step([chunk]), twin.truth()
        turn = rng.uniform(0, 2 * np.pi)
        jittered = _outcome(twin, task, start, chunk, JITTER_M * np.array([np.cos(turn), np.sin(turn)]))
        shifts = CLOSE_M * np.array([(1, 0), (-1, 0), (0, 1), (0, -1)])
        close = abs(truth.margin_m) < CLOSE_M or any(
            _outcome(twin, task, start, chunk, s) != truth.success for s in shifts
        )
        verdicts = verdict(dreams[index]), verdict(dreams[len(numbers) + index]), verdict(real)
        pictures = compare_pictures(start, real, dreams[index]) if number < setup.pictured else []
        trials.append(Trial(task.name, number, truth.success, *verdicts, jittered, close, pictures))
    return trials


def _outcome(twin: TwinWorld, task: Task, start: Start, actions: Chunk, shift_m: np.ndarray) -> bool:
    """The twin's truth when the task's thing, or what holds it, begins somewhere else."""
    name = getattr(task.goal, "out_of", None) or task.goal.thing
    twin.reset([shifted(start, np.outer([thing.name == name for thing in read_layout(start).things], shift_m))], [0])
    twin.step([actions])
    return twin.truth()[0].success
