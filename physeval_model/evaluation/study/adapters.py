"""How a study reaches ROS, which nothing here may import."""

from collections.abc import Mapping
from importlib.metadata import entry_points
from typing import Protocol

from physeval_model.errors import InputError
from physeval_model.evaluation.study.jobs import Address, Setting, Slot
from physeval_model.policies.policy import Run
from physeval_model.robot.robot import Robot
from physeval_model.world import Start, World


class RosAdapter(Protocol):
    """A worker makes one, and keeps it for life."""

    def __init__(self, robot: Robot, setting: Setting, environment: Mapping[str, str], settling_steps: int) -> None: ...

    def play(self, world: World, start: Start, slot: Slot, address: Address | None) -> tuple[Run, str]:
        """One whole episode, as the world's only one; and what the policy printed."""


def ros_adapter() -> type[RosAdapter]:
    """Raises an InputError where ROS is missing."""
    for entry in entry_points(group="physeval.policy_adapters", name="ros"):
        return entry.load()()
    raise InputError("PhysEval was installed without its adapter for ROS policies. Run `make setup` again.")
