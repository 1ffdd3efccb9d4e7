"""The teacher against the twin's truth, and the network against the teacher."""

from itertools import islice

import numpy as np
import pytest
import torch

from physeval_model.evaluation.cloning.demonstrations import demonstrate
from physeval_model.evaluation.cloning.imitation import imitate
from physeval_model.evaluation.cloning.teacher import Teacher
from physeval_model.policies.learned.eyes import pool
from physeval_model.policies.learned.network import Situation
from physeval_model.policies.learned.waypoints import Ending, joint_targets
from physeval_model.tasks import read_task
from physeval_model.twin.layout import read_layout
from physeval_model.twin.scenes import SCENES
from physeval_model.twin.starts import Stream, generator, random_start
from physeval_model.twin.world import TwinWorld


@pytest.fixture(scope="module")
def looks():
    return [look for number in range(12) for look in demonstrate("dual_arm", ["bar"], 0, number)[1]]


@pytest.mark.parametrize("task", SCENES)
def test_the_teacher_succeeds(robot, task):
    twin, start = TwinWorld(robot), random_start(robot, task, generator(Stream.VALIDATION, 0))
    teacher, (observation,) = Teacher(robot, read_task(task).goal, read_layout(start)), twin.reset([start], [0])
    target, ending = observation.joints, Ending.LOOK
    while ending == Ending.LOOK:
        plan = teacher.plan(observation)
        chunk = joint_targets(robot, target, plan)
        observation, target, ending = twin.step([chunk])[0][-1], chunk[-1], plan.ending
    assert twin.truth()[0].success


def test_the_pixels_that_belong_to_the_bar_are_the_blue_ones(looks):
    pixels, belongs = np.concatenate([k.pixels for k in looks]), np.concatenate([k.belongs[0] for k in looks])
    red, _, blue = pixels[:, 3:6].T
    assert np.mean((blue > 2 * red) == belongs) > 0.93


def test_training_brings_the_waypoints_to_the_teachers(looks):
    def error_m(network):
        errors = []
        for look in (look for look in looks if look.number == 0):
            pixels, zero = torch.tensor(look.pixels)[None], torch.tensor([0])
            sight = pool(pixels, network.eyes(pixels, zero), 64)
            proposal = network(Situation(zero, sight, sight, torch.tensor(look.hands).float()[None]))
            errors.append(proposal.waypoints[0, [0, 1], look.modes, 0, :3].numpy() - look.waypoints[:, 0, :3])
        return np.linalg.norm(errors, axis=-1).mean()

    first, last = (torch.no_grad()(error_m)(network) for network in islice(imitate(looks, [1.0], seed=0), 0, 301, 300))
    assert last < first / 2


def test_a_seed_fixes_the_demonstrations_and_the_weights(looks):
    again = demonstrate("dual_arm", ["bar"], 0, 0)[1]
    np.testing.assert_array_equal(again[-1].pixels, looks[len(again) - 1].pixels)
    first, second, other = (next(islice(imitate(looks, [1.0], seed), 2, None)).heads[0] for seed in (0, 0, 1))
    assert torch.equal(first, second)
    assert not torch.equal(first, other)
