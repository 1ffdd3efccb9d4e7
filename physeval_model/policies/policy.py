"""What a policy is, and one episode of it in a world, without ROS."""

from abc import ABC, abstractmethod

import numpy as np

from physeval_model.world import Chunk, Observation, Start, World


class Policy(ABC):
    """It lives for one episode."""

    @abstractmethod
    def act(self, observation: Observation) -> Chunk | None:
        """The next targets, no rows to wait for another frame, or None when it has finished.

        It is called again once a frame has gone by for each row. The robot may be later than that.
        """


def play(policy: Policy, world: World, start: Start, seed: int = 0) -> list[Observation]:
    """Run the policy until it has finished, and return every moment."""
    observations = world.reset([start], [seed])
    target = observations[0].joints
    while (chunk := policy.act(observations[-1])) is not None:
        target = chunk[-1] if len(chunk) else target
        filling = np.tile(target, (-len(chunk) % world.stride if len(chunk) else world.stride, 1))
        observations += world.step([np.concatenate([chunk, filling])])[0]
    return observations
