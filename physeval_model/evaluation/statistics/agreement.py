"""Imagined episodes against the hardware trials of the same starts."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from physeval_model.evaluation.statistics.fidelity import over_tasks, task_fidelity
from physeval_model.evaluation.statistics.figures import Agreement, Fidelity, Point
from physeval_model.evaluation.statistics.intervals import Sample, bootstrap
from physeval_model.evaluation.statistics.results import Rates, Results

Pairs = list[list[tuple[bool, bool]]]
"""For each start of a task: the imagined verdict and the hardware's, for each policy and repeat that has both."""


def fidelity(imagined: Results, hardware: Results) -> Fidelity | None:
    pairs = {task: _pairs(imagined, hardware, task) for task in imagined.tasks}
    tasks = {}
    for task in imagined.tasks:
        groups = ((policy, imagined.rates(task, policy), hardware.rates(task, policy)) for policy in imagined.policies)
        if points := [_point(*group) for group in groups if all(group[1:])]:
            tasks[task] = task_fidelity(points, _agreement([pairs[task]]))
    return over_tasks(tasks, _agreement([pairs[task] for task in sorted(pairs)])) if tasks else None


def _point(policy: str, imagined: Rates, hardware: Rates) -> Point:
    """On the starts that both sides have, where there are any: other starts would differ by luck as well."""
    shared = sorted(imagined.keys() & hardware.keys())
    predicted, real = (
        Sample.of([np.array([rates[start] for start in shared or rates])]).estimate() for rates in (imagined, hardware)
    )
    return Point(
        policy=policy,
        hardware=real.value,
        predicted=predicted.value,
        hardware_interval=(real.low, real.high),
        predicted_interval=(predicted.low, predicted.high),
    )


def _pairs(imagined: Results, hardware: Results, task: str) -> Pairs:
    starts = defaultdict(list)
    for policy in imagined.policies:
        for trial in hardware.judged(task, policy):
            episode = imagined.group(task, policy).get((trial.start, trial.repeat))
            if episode and episode.success is not None:
                starts[trial.start].append((episode.success, bool(trial.success)))
    return list(starts.values())


def _agreement(by_task: Sequence[Pairs]) -> Agreement | None:
    if not (by_task := [starts for starts in by_task if starts]):
        return None
    verdicts = [np.concatenate(starts) for starts in by_task]
    imagined, hardware = np.concatenate(verdicts).T
    rates = np.array([task[:, 1].mean() for task in verdicts])
    agreed = [[[a == b for a, b in start] for start in starts] for starts in by_task]
    if (agreement := bootstrap(agreed)).low == agreement.high:
        # Resampling starts that are all alike says nothing of those that were not drawn.
        exact = Sample.of([np.array([np.mean(start) for start in starts]) for starts in agreed]).estimate()
        agreement = exact.model_copy(update={"value": agreement.value})
    return Agreement(
        pairs=len(hardware),
        agreement=agreement,
        majority=np.maximum(rates, 1 - rates).mean(),
        false_successes=np.count_nonzero(imagined & ~hardware),
        false_failures=np.count_nonzero(~imagined & hardware),
        hardware_successes=np.count_nonzero(hardware),
        hardware_failures=np.count_nonzero(~hardware),
    )
