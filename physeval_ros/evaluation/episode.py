"""One episode of a ROS policy: from its launch until it has finished, failed or run out of time."""

import math
import time
from collections.abc import Callable
from string import Template

from physeval_model.evaluation.outcome import INVALID
from physeval_model.evaluation.study.isolation import Stuck
from physeval_model.evaluation.study.jobs import Slot
from physeval_model.evaluation.study.shell import Shell
from physeval_model.policies.policy import PolicyError
from physeval_ros.evaluation.confinement import check_confined
from physeval_ros.evaluation.stage import Stage
from physeval_ros.virtual_robot import VirtualRobot

REFUSED_S = 3.0
"""A policy whose commands have all been refused for so long will send no better."""
IN_FLIGHT_S = 0.2
"""For the last commands of a policy that has ended to arrive."""
CONFINED_S = 0.25
"""Between looks at the environments of a running policy's processes, which take milliseconds."""
LAUNCH_FAILED = "]: process has died [pid "
"""`ros2 launch` says so, and exits with 0 all the same."""


class Episode:
    def __init__(self, slot: Slot, shell: Shell, virtual: VirtualRobot, stage: Stage, period_s: float) -> None:
        assert slot.entrant.ros
        self._slot, self._entry, self._shell = slot, slot.entrant.ros, shell
        self._virtual, self._stage, self._period_s = virtual, stage, period_s
        self._said_ready = self._said_done = self._has_finished = False
        self._confined_until = 0.0

    def play(self, load_timeout_s: float) -> None:
        """Raises a PolicyError unless the episode can be judged."""
        entry, shell, virtual, stage = self._entry, self._shell, self._virtual, self._stage
        deadline = time.monotonic() + load_timeout_s
        limit = f"in {load_timeout_s:g} s (the study's load_timeout_s)"
        self._await(self._is_ready, deadline, f"printed '{entry.ready}'", limit)
        commands_before = virtual.commands if entry.ready and entry.stdin else 0
        self._type()
        first_step = stage.steps + round(entry.warm_up_s / self._period_s)
        stage.last_step = first_step + self._slot.subject.most_steps
        topics = ", ".join((*virtual.wire.command_topics, *virtual.wire.actions))
        self._await(lambda: virtual.commands > 0, deadline, "sent a command", f"{limit}, on any of {topics}")
        if first_step:
            self._play_until(first_step)
            if not self._has_finished:
                virtual.forget_timing()
        self._play_until(stage.last_step)
        if LAUNCH_FAILED in shell.output:
            raise PolicyError(f"A process of the policy's launch file died. {shell.last_words()}")
        if virtual.commands == commands_before:
            raise PolicyError(f"The policy sent no command after it was given its `stdin`. {shell.last_words()}")
        if not (timing := virtual.final_timing()).valid:
            raise PolicyError(INVALID + timing.reason)

    def _is_ready(self) -> bool:
        self._said_ready = self._said_ready or not self._entry.ready or self._shell.has_printed(self._entry.ready)
        return self._said_ready

    def _is_over(self) -> bool:
        self._said_done = self._said_done or bool(self._entry.done and self._shell.has_printed(self._entry.done))
        return self._said_done or self._shell.code is not None

    def _check_confined(self) -> None:
        """Not only while it loads: a script may home the arms, and then set the robot's domain for the policy."""
        if not self._virtual.commands or time.monotonic() > self._confined_until:
            check_confined(self._shell)
            self._confined_until = time.monotonic() + CONFINED_S

    def _type(self) -> None:
        task = self._slot.subject.task
        # One line of the study's must be one line to the policy.
        values = {"INSTRUCTION": " ".join(task.instruction.splitlines()), "TASK": task.name, "SEED": self._slot.seed}
        self._shell.type("".join(Template(line).safe_substitute(values) + "\n" for line in self._entry.stdin))

    def _await(self, happened: Callable[[], bool], deadline: float, what: str, limit: str) -> None:
        shell, virtual, hopeless = self._shell, self._virtual, math.inf
        while not happened():
            self._check_confined()
            if virtual.refusal:
                hopeless = min(hopeless, time.monotonic() + REFUSED_S)
            if has_ended := shell.code is not None:
                time.sleep(IN_FLIGHT_S)
                if happened():
                    return
            if virtual.refusal and not virtual.commands and (has_ended or time.monotonic() > hopeless):
                raise Stuck(f"The robot refused all of the policy's commands. {virtual.refusal}")
            if has_ended:
                raise Stuck(f"The policy had not {what} when it {shell.how_it_ended()}")
            if time.monotonic() > deadline:
                raise Stuck(f"The policy had not {what} {limit}. {shell.last_words()}")
            virtual.advance(lambda: happened() or shell.code is not None or time.monotonic() > deadline)

    def _play_until(self, step: int) -> None:
        """Or until the policy has finished, and the robot has done all that it was told."""
        virtual, stage = self._virtual, self._stage
        while stage.steps < min(step, stage.last_step):
            self._check_confined()
            if self._has_finished or not self._is_over():
                virtual.advance(self._is_over)
            elif self._shell.code and not self._said_done:
                raise PolicyError(f"The policy {self._shell.how_it_ended()}")
            else:
                time.sleep(IN_FLIGHT_S)
                self._has_finished = True
                stage.last_step = min(stage.last_step, stage.steps + math.ceil(virtual.queued_s / self._period_s))
