import numpy as np
import pytest

from physeval_model.imagination.world import ImaginedWorld
from physeval_model.recordings.start import read_start


@pytest.fixture(scope="package")
def swing(robot):
    """An imagined episode of 33 observations, in which the left arm turns until the last."""
    world = ImaginedWorld(robot)
    (first,) = world.reset([read_start("place")], [0])
    targets = np.tile(first.joints, (32, 1))
    targets[:, world.joint_names.index("left_joint1")] += np.linspace(0, 0.9, 32)
    return [first, *world.step([targets])[0]]
