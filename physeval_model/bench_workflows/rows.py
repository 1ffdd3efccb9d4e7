"""What is timed, and how it is shown."""

import os
import time
from collections.abc import Callable
from typing import Literal, NamedTuple

from pydantic import BaseModel

from physeval_model.evaluation.statistics.wording import table

TIMES = 10
MEASURES = {"speedup": "{:.2f}× as fast", "waiting": "waits {:.1%} of the time", "growth": "{:.1f}× the CPU time"}


class Timed(NamedTuple):
    cpu_s: float
    """With that of the processes which it waited for."""
    seconds: float


class Row(BaseModel):
    name: str
    work: str
    measure: Literal["speedup", "waiting", "growth"]
    figure: float
    seconds: dict[str, float]
    cpu_s: dict[str, float] = {}

    @staticmethod
    def of(name: str, work: str, measure: Literal["speedup", "growth"], runs: dict[str, Timed]) -> "Row":
        """Of two runs. Cost is CPU time, which other programs hardly change."""
        first, second = runs.values()
        return Row(
            name=name,
            work=work,
            measure=measure,
            figure=first.seconds / second.seconds if measure == "speedup" else second.cpu_s / first.cpu_s,
            seconds={label: run.seconds for label, run in runs.items()},
            cpu_s={label: run.cpu_s for label, run in runs.items()},
        )

    def cells(self) -> tuple[str, ...]:
        shown = self.cpu_s if self.measure == "growth" else self.seconds
        times = "; ".join(f"{label}: {seconds:.3g} s" for label, seconds in shown.items())
        return self.name, MEASURES[self.measure].format(self.figure), times, self.work


class Report(BaseModel):
    format: Literal[1] = 1
    cores: int
    rows: list[Row]

    def __str__(self) -> str:
        return f"Cores: {self.cores}.\n{table([row.cells() for row in self.rows])}"


def timed(work: Callable[[], object]) -> Timed:
    def now() -> tuple[float, float]:
        used = os.times()
        return time.process_time() + used.children_user + used.children_system, time.perf_counter()

    began = now()
    work()
    return Timed(*(after - before for before, after in zip(began, now(), strict=True)))


def growth(name: str, work: str, usual: int, ready: Callable[[int], Callable[[], object]], repeats: int = 1) -> Row:
    """`ready` makes the input of a size, untimed, and gives what to time. Of several runs, the quickest counts."""
    runs = {f"{size:,}": min(timed(ready(size)) for _ in range(repeats)) for size in (usual, TIMES * usual)}
    return Row.of(name, work, "growth", runs)
