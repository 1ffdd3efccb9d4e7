"""A bag's commands as one row of targets a step. Chunks and trajectories are played as the node plays them."""

import heapq
import itertools
from array import array
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from jaxtyping import Float

from physeval_model.errors import InputError
from physeval_model.importing.bag_clock import BagClock
from physeval_model.importing.reading import MOST_SECONDS, Ledger
from physeval_model.robot.command import Command
from physeval_model.robot.command_messages import CommandForm, read_command
from physeval_model.robot.robot import Robot
from physeval_model.robot.scheduler import Scheduler
from physeval_model.robot.wire_topics import nanoseconds

SORTING_S = 3.0
"""How long a command waits for ones that were stamped before it and received after it."""


class Commands:
    def __init__(
        self,
        robot: Robot,
        forms: Mapping[str, CommandForm],
        clock: BagClock,
        first_joints: Callable[[], np.ndarray],
        ledger: Ledger,
    ) -> None:
        self._robot, self.forms, self._clock, self._first, self._ledger = robot, forms, clock, first_joints, ledger
        self._waiting: list[tuple[float, int, str, Command]] = []
        self._numbers, self._rows = itertools.count(), array("d")
        self._scheduler: Scheduler | None = None
        self._commanded = np.zeros(len(robot.joint_names), bool)

    def add(self, topic: str, received_ns: int, message: Any, earlier_s: float = 0) -> None:
        is_timed, arrival_ns = hasattr(message, "joint_names"), self._clock.arrival_ns(received_ns)
        # On a chunk or a trajectory, a stamp of zero is the usual way to say "now".
        begin_ns = arrival_ns
        if not is_timed or nanoseconds(message.header.stamp):
            begin_ns = self._clock.stamp_ns(topic, received_ns, message)
        sent_ns = min(begin_ns, arrival_ns) if is_timed else begin_ns
        try:
            command = read_command(self._robot, self.forms[topic], message, lambda _: (begin_ns - sent_ns) / 1e9)
        except InputError as error:
            self._ledger.drop(f"commands on {topic}", str(error).rstrip("."))
            return
        sent_s = min(self._clock.seconds(sent_ns) - earlier_s, MOST_SECONDS)
        heapq.heappush(self._waiting, (sent_s, next(self._numbers), topic, command))
        self._play(sent_s - SORTING_S)

    def rows(self, steps: int) -> Float[np.ndarray, "step joint"]:
        """NaN for a joint that no command names."""
        self._play((steps - 0.5) * self._robot.period_s)
        for _, _, topic, _ in self._waiting:
            self._ledger.drop(f"commands on {topic}", "after the last joint state")
        self._advance(steps)
        return np.where(self._commanded, np.frombuffer(self._rows).reshape(-1, len(self._commanded))[:steps], np.nan)

    def _play(self, until_s: float) -> None:
        while self._waiting and self._waiting[0][0] < until_s:
            sent_s, _, topic, command = heapq.heappop(self._waiting)
            scheduler = self._advance(round(sent_s / self._robot.period_s))
            joints = self._robot.joint_indices(command.joint_names, "It")
            if command.times_s is None and len(command.positions) == 1 and command.delay_s < self._robot.period_s:
                # A real driver obeys the newest set-point, where the node would queue one that comes early.
                targets = np.zeros(len(self._commanded))
                targets[joints] = command.positions[0]
                scheduler.hold(joints, targets)
            else:
                try:
                    scheduler.submit(command, sent_s)
                except InputError as error:
                    self._ledger.drop(f"commands on {topic}", str(error).rstrip("."))
                    continue
            self._commanded[joints] = True

    def _advance(self, step: int) -> Scheduler:
        self._scheduler = self._scheduler or Scheduler(self._robot, 1, self._first())
        while self._scheduler.steps < step:
            self._rows.extend(self._scheduler.take(self._scheduler.steps * self._robot.period_s)[0])
        return self._scheduler
