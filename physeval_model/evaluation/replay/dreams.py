"""Playing commands open loop."""

from collections.abc import Sequence

import numpy as np

from physeval_model.evaluation.study.jobs import SETTLING_S
from physeval_model.robot.robot import Robot
from physeval_model.world import Chunk, Observation, Start, World


def dream(world: World, robot: Robot, start: Start, chunks: Sequence[Chunk], seed: int) -> list[list[Observation]]:
    """For each chunk, every moment from the start on. The last target is held, as at the end of a study's episode."""
    firsts = world.reset([start] * len(chunks), [seed] * len(chunks))
    settling = (0, round(SETTLING_S / robot.period_s)), (0, 0)
    runs = world.step([world.filled(np.pad(chunk, settling, mode="edge")) for chunk in chunks])
    return [[first, *run] for first, run in zip(firsts, runs, strict=True)]
