"""A policy as its worker sees it: a process that may fail in any way, at the cost of one episode."""

import time
from collections.abc import Callable
from multiprocessing.connection import Connection
from typing import Any

from physeval_model.evaluation.study.entrants import CHANGED, Entrant
from physeval_model.evaluation.study.nursery import Nursery, ending
from physeval_model.policies.policy import PolicyError

UNTIMED_DRAWINGS = 32
"""In each answer. Drawing is the world's time, but a policy that draws for ever must still run out."""


class Stuck(PolicyError):
    """It hung, or could not be loaded. Trying again is slow, and seldom helps."""


class PolicyProcess:
    """It is started when needed, and again after it has died."""

    def __init__(self, nursery: Nursery, entrant: Entrant, load_timeout_s: float) -> None:
        self._nursery, self._entrant, self._load_timeout_s = nursery, entrant, load_timeout_s
        self._connection: Connection | None = None

    def begin(self, *arguments: Any) -> None:
        self.check_unchanged()
        if self._connection is None:
            self._pid, self._connection = self._nursery.fork()
            try:
                self.ask("load", (self._entrant,), self._load_timeout_s, "load_timeout_s")
            except PolicyError as error:
                self._end()
                raise Stuck(f"Loading {self._entrant.module}:{self._entrant.attribute} failed. {error}") from None
        self.ask("begin", arguments, self._load_timeout_s, "load_timeout_s")

    def check_unchanged(self) -> None:
        # A server's checkpoint is checked where it is loaded, and not read again by every worker.
        if not self._entrant.server and not self._entrant.is_unchanged():
            self._end()
            raise Stuck(CHANGED)

    def ask(
        self, request: str, arguments: tuple, timeout_s: float, setting: str, draw: Callable[..., Any] | None = None
    ) -> Any:
        deadline, drawings = time.monotonic() + timeout_s, 0
        message: Any = request, arguments
        while True:
            if (answer := self._exchange(message, deadline - time.monotonic())) is None:
                self._end()
                raise Stuck(f"The policy gave no answer in {timeout_s:g} s (the study's {setting}).")
            kind, content = answer
            if kind == "error":
                raise PolicyError(content)
            if kind == "done" or draw is None:
                return content
            began, drawings = time.monotonic(), drawings + 1
            message = draw(*content)
            deadline += (time.monotonic() - began) * (drawings <= UNTIMED_DRAWINGS)

    def _exchange(self, message: Any, seconds: float) -> tuple[str, Any] | None:
        assert self._connection is not None
        try:
            self._connection.send(message)
            return self._connection.recv() if seconds > 0 and self._connection.poll(seconds) else None
        except (EOFError, OSError):
            raise PolicyError(f"The policy's process {ending(self._end())}.") from None

    def _end(self) -> int:
        if self._connection is None:
            return 0
        code = self._nursery.end(self._pid)
        self._connection.close()
        self._connection = None
        return code
