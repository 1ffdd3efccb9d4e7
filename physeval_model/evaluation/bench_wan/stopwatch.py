"""Timing the parts of the product while it runs."""

import time
from collections.abc import Callable
from typing import Any, TypeVar

import torch

Result = TypeVar("Result")


class Stopwatch:
    """Takes the place of one method of one object, and adds up the time spent in it."""

    def __init__(self, owner: object, method: str) -> None:
        self._method, self.seconds, self.inputs = getattr(owner, method), 0.0, list[Any]()
        setattr(owner, method, self)

    def __call__(self, *arguments: Any) -> Any:
        result, seconds = timed(lambda: self._method(*arguments))
        self.seconds += seconds
        self.inputs.append(arguments[0])
        return result

    def take(self) -> float:
        """The seconds since the last time."""
        seconds, self.seconds, self.inputs = self.seconds, 0.0, []
        return seconds


def timed(run: Callable[[], Result]) -> tuple[Result, float]:
    began = _settled()
    return run(), _settled() - began


def _settled() -> float:
    if torch.cuda.is_available():
        torch.cuda.synchronize()
    return time.perf_counter()
