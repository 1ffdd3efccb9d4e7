"""A worker's ROS side: a domain of its own, in which each episode has a new node and a new process of the policy.

Policies queue actions in threads and ensembles that nothing outside can clear, so none outlives its episode.
"""

import contextlib
from collections.abc import Mapping

import numpy as np

from physeval_model.evaluation.study.entrants import CHANGED
from physeval_model.evaluation.study.isolation import Stuck
from physeval_model.evaluation.study.jobs import Address, Setting, Slot
from physeval_model.evaluation.study.shell import Shell
from physeval_model.policies.policy import PolicyError, Run
from physeval_model.robot.robot import Robot
from physeval_model.world import Start, World
from physeval_ros.evaluation.confinement import confined
from physeval_ros.evaluation.episode import Episode
from physeval_ros.evaluation.stage import Stage
from physeval_ros.guard import Guard, LiveDriver
from physeval_ros.options import Options
from physeval_ros.process import private_domain
from physeval_ros.ros_node import ros_node
from physeval_ros.virtual_robot import VirtualRobot
from physeval_ros.wire import Wire


class CommandAdapter:
    def __init__(self, robot: Robot, setting: Setting, environment: Mapping[str, str], settling_steps: int) -> None:
        self._robot, self._setting, self._settling_steps = robot, setting, settling_steps
        self._domain = contextlib.ExitStack()
        self._domain.enter_context(private_domain())
        self._environment, self._wire = confined(environment), Wire(robot)
        self._warm: set[type] = set()

    def play(self, world: World, start: Start, slot: Slot, address: Address | None) -> tuple[Run, str]:
        entry = slot.entrant.ros
        assert entry
        patience_s = Options.patience_s if entry.patience_s is None else entry.patience_s
        options = Options(clock=entry.clock, patience_s=patience_s)
        self._preheat(world, start)
        with contextlib.ExitStack() as stack:
            node = stack.enter_context(ros_node())
            guard = Guard(node, ",".join(entry.observers))
            virtual = VirtualRobot(node, self._robot, self._wire, options, lambda: guard.check(self._wire))
            stack.enter_context(virtual)
            stage = Stage(world, lambda: virtual.commands > 0)
            virtual.begin(stage, start, slot.seed)
            shell = Shell(entry.command, slot.entrant.folder, self._variables(slot, address))
            stack.callback(shell.stop)
            error = None
            try:
                Episode(slot, shell, virtual, stage, self._robot.period_s).play(self._setting.load_timeout_s)
            except PolicyError as fault:
                error = fault
            except LiveDriver:
                # Given time to tidy up, it might home the real arms.
                shell.kill()
                raise
            log = shell.output + (f"\nThe robot's last refusal: {virtual.refusal}\n" if virtual.refusal else "")
        if not slot.entrant.server and not slot.entrant.is_unchanged():
            error = Stuck(CHANGED)
        if not error:
            stage.settle(self._settling_steps)
        run = stage.run(slot.seed)
        run.error = error
        return run, log

    def close(self) -> None:
        """Give up the domain, as the end of the process does too."""
        self._domain.close()

    def _variables(self, slot: Slot, address: Address | None) -> dict[str, str]:
        task = slot.subject.task
        episode = {"INSTRUCTION": task.instruction, "TASK": task.name, "SEED": str(slot.seed)}
        server = {"HOST": address.host, "PORT": str(address.port)} if address else {}
        return self._environment | slot.entrant.variables | episode | server

    def _preheat(self, world: World, start: Start) -> None:
        """A world's first steps load its kernels, and such a stall would make the first episode invalid."""
        if type(world) not in self._warm:
            self._warm.add(type(world))
            (first,) = world.reset([start], [0])
            (observations,) = world.step([np.tile(first.joints + 0.1, (2 * world.stride, 1))])
            observations[-1].views()
