"""`compare` and the report, on random outcomes. The usual size is that of the paper's study."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np

from physeval_model.bench_workflows.rows import Row, growth
from physeval_model.evaluation.outcome import Outcome
from physeval_model.evaluation.report import write_report
from physeval_model.evaluation.scores import read_scores
from physeval_model.evaluation.statistics.rate_table import compare_rates
from physeval_model.evaluation.statistics.text import rate_table_text

TASKS, POLICIES, STARTS = 8, 6, 15
REPEATS = 3


def compare_rows(scratch: Path) -> Iterator[Row]:
    ready = partial(_ready_to_compare, scratch / "scores.csv")
    yield growth("compare", f"Tasks, with {POLICIES} policies", TASKS, lambda n: ready(n, POLICIES), REPEATS)
    yield growth("compare_policies", f"Policies, on {TASKS} tasks", POLICIES, lambda n: ready(TASKS, n), REPEATS)


def report_rows(scratch: Path) -> Iterator[Row]:
    ready, work = partial(_ready_to_report, scratch / "report"), "all with hardware trials"
    by_starts = f"Starts, for {TASKS} tasks and {POLICIES} policies, {work}"
    yield growth("report", by_starts, STARTS, lambda n: ready(POLICIES, n), REPEATS)
    by_policies = f"Policies, on {TASKS} tasks from {STARTS} starts, {work}"
    yield growth("report_policies", by_policies, POLICIES, lambda n: ready(n, STARTS), REPEATS)


def _ready_to_compare(path: Path, tasks: int, policies: int) -> Callable[[], str]:
    successes = np.random.default_rng(0).integers(STARTS + 1, size=(tasks, policies, 2))
    rows = (
        f"task {task},policy {policy},{real}/{STARTS},{predicted}/{STARTS}\n"
        for task in range(tasks)
        for policy, (real, predicted) in enumerate(successes[task])
    )
    path.write_text("task,policy,hardware,predicted\n" + "".join(rows))
    return lambda: rate_table_text(compare_rates(*read_scores(path)))


def _ready_to_report(folder: Path, policies: int, starts: int) -> Callable[[], object]:
    rng = np.random.default_rng(0)
    imagined, hardware = (
        [
            Outcome(
                task=f"task {task}",
                policy=f"policy {policy}",
                start=f"start {start}",
                success=(success := bool(rng.random() < (policy + 1) / (policies + 1))),
                score=100 if success else rng.uniform(0, 100),
                reason="" if success else f"The block is {rng.integers(1, 40)} cm from its place.",
            )
            for task, policy, start in product(range(TASKS), range(policies), range(starts))
        ]
        for _ in range(2)
    )
    return partial(write_report, folder, "Random outcomes", {}, {}, imagined, hardware)
