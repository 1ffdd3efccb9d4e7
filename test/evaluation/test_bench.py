"""The baselines do the work that they are compared on."""

import numpy as np
import pytest

from physeval_model.evaluation import bench_network
from physeval_model.evaluation.bench_contact import ContactChunk, pykdtree_search, scipy_search
from physeval_model.imagination.world import ImaginedWorld
from physeval_model.recordings.start import read_start
from physeval_model.twin.demonstrator import attempt


@pytest.fixture(scope="module")
def episode(robot):
    start = read_start("place")
    return start, attempt(robot, start, "place", np.random.default_rng(0), sloppiness=0)


@pytest.mark.parametrize("search", [pykdtree_search, scipy_search])
def test_the_trees_make_the_same_contact_images(robot, episode, search):
    start, targets = episode
    grasp = np.diff(targets[:, [gripper.joint for gripper in robot.grippers]].sum(axis=1)).argmin()
    chunk = ContactChunk(robot, start, targets[[grasp - 8, grasp]], robot.select_cameras(None, None))
    assert len(chunk.scene) == 150_000
    assert sum(map(len, chunk.links.values())) == pytest.approx(56_000, abs=20)
    (ours,), (theirs,) = chunk.ours(keep=True), chunk.with_trees(search, keep=True)
    for kind in range(2):
        mine, other = (np.array([pair[kind] for pair in images.values()]) for images in (ours, theirs))
        near = (mine < 0.05) & np.isfinite(other)
        assert near.sum() > 200
        # Points on the robot's far side fall on pixels too, and are nearer to some things than its near side.
        assert np.median(np.abs(mine[near] - other[near])) < (0.003, 0.001)[kind]


def test_the_stock_model_predicts_as_many_numbers(robot, episode):
    world = ImaginedWorld(robot)
    ours, baselines = bench_network.contenders(world.model, bench_network.middle_call(world, *episode))
    assert baselines["network"][1]().sample.numel() == ours().numel()
