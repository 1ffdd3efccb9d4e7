"""The demonstrator's attempts in the twin, played once for all the tests that need them."""

from functools import cache

import numpy as np

from physeval_model.twin.demonstrator import attempt
from physeval_model.twin.starts import random_start
from physeval_model.twin.world import TwinWorld

SEEDS = range(10)


@cache
def ending(robot, task, seed, **manner):
    """The last moment, and the twin's truth."""
    rng, world = np.random.default_rng(seed), TwinWorld(robot)
    start = random_start(robot, task, rng)
    world.reset([start], [0])
    assert not world.truth()[0].success
    last = world.step([attempt(robot, start, task, rng, **manner)])[0][-1]
    return last, world.truth()[0]
