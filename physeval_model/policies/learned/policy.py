"""The learned policy at work: look, propose waypoints, follow them, and look again."""

from pathlib import Path

import numpy as np
import torch

from physeval_model.errors import InputError
from physeval_model.policies.learned.checkpoint import Checkpoint, read_checkpoint
from physeval_model.policies.learned.eyes import Sight, pool
from physeval_model.policies.learned.network import HANDS, LOOKS, MOVERS, Situation
from physeval_model.policies.learned.pixels import placed_pixels, small_views
from physeval_model.policies.learned.waypoints import Ending, Plan, hand_states, joint_targets
from physeval_model.policies.policy import Policy
from physeval_model.robot.robot import Robot
from physeval_model.tasks import Task, read_task
from physeval_model.world import Chunk, Observation

SURFACE_POINTS = 512


class LearnedPolicy(Policy):
    def __init__(self, checkpoint: Checkpoint, robot: Robot, task: Task) -> None:
        check_robot(robot)
        if task.name not in checkpoint.card.tasks:
            raise InputError(
                f"The learned policy was not taught task '{task.name}'. Its tasks: {', '.join(checkpoint.card.tasks)}."
            )
        self._robot, self._network = robot, checkpoint.network
        self._task = torch.tensor([checkpoint.card.tasks.index(task.name)])
        self._first: Sight | None = None
        self._target: np.ndarray | None = None
        self._look = 0

    def act(self, observation: Observation) -> Chunk | None:
        if self._look == LOOKS:
            return None
        plan = self._plan(observation)
        # From the last target rather than from the joints, so that a grasp does not slacken.
        chunk = joint_targets(self._robot, observation.joints if self._target is None else self._target, plan)
        self._target, self._look = chunk[-1], self._look + 1 if plan.ending == Ending.LOOK else LOOKS
        return chunk

    @torch.no_grad()
    def _plan(self, observation: Observation) -> Plan:
        robot, network, joints = self._robot, self._network, observation.joints
        pixels = torch.from_numpy(placed_pixels(robot, small_views(robot, observation), joints))[None]
        now = pool(pixels, network.eyes(pixels, self._task), SURFACE_POINTS)
        self._first = self._first or now
        hands = torch.tensor(hand_states(robot, joints)[None], dtype=torch.float32)
        proposal = network(Situation(self._task * LOOKS + self._look, self._first, now, hands))
        paths, modes = proposal.waypoints[0].double().numpy(), proposal.modes[0].argmax(-1)
        waypoints = {hand: paths[hand, modes[hand]] for hand in MOVERS[proposal.movers.argmax()]}
        return Plan(waypoints, Ending(int(proposal.ending.argmax())))


def check_robot(robot: Robot) -> None:
    if len(robot.grippers) != HANDS or not robot.cameras:
        raise InputError(
            f"The learned policy needs two grippers and a camera. Robot '{robot.name}' has "
            f"{len(robot.grippers)} and {len(robot.cameras)}."
        )


def load_policy(checkpoint: str | Path, robot: Robot, task: str | Task, seed: int = 0) -> Policy:
    """`early`, `middle`, `late` or a file from `physeval train-policy`. It is deterministic, and ignores the seed."""
    return LearnedPolicy(read_checkpoint(checkpoint), robot, read_task(task))
