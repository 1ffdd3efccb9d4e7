"""What can be said from success rates alone, without their episodes."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from physeval_model.evaluation.statistics.fidelity import over_tasks, task_fidelity
from physeval_model.evaluation.statistics.figures import Point, RateTable
from physeval_model.evaluation.statistics.intervals import ALPHA, DIGITS, Sample
from physeval_model.evaluation.statistics.wording import listed


@dataclass(frozen=True)
class Rate:
    value: float
    episodes: int | None = None


Scores = Mapping[str, Mapping[str, tuple[Rate, Rate]]]
"""By task and policy: the hardware's rate and the predicted one."""


def compare_rates(scores: Scores, notes: Sequence[str] = ()) -> RateTable:
    tasks, shortlists, by_policy = {}, {}, defaultdict(list)
    for task, policies in scores.items():
        tasks[task] = task_fidelity([_point(policy, [rates]) for policy, rates in policies.items()])
        predicted = {point.policy: policies[point.policy][1] for point in tasks[task].points}
        if len(predicted) > 1 and all(rate.episodes for rate in predicted.values()):
            shortlists[task] = _shortlist(predicted)
        for policy, rates in policies.items():
            by_policy[policy].append(rates)
    overall = [_point(policy, rates) for policy, rates in by_policy.items() if len(rates) == len(scores)]
    if overall and (partial := [policy for policy, rates in by_policy.items() if len(rates) < len(scores)]):
        notes = [*notes, f"Not on every task, so without an overall rate: {listed(partial)}."]
    overall.sort(key=lambda point: (-point.predicted, point.policy))
    return RateTable(**dict(over_tasks(tasks)), overall=overall, shortlists=shortlists, notes=list(notes))


def _point(policy: str, by_task: Sequence[tuple[Rate, Rate]]) -> Point:
    (hardware, hardware_interval), (predicted, predicted_interval) = map(_mean, zip(*by_task, strict=True))
    return Point(
        policy=policy,
        hardware=hardware,
        predicted=predicted,
        hardware_interval=hardware_interval,
        predicted_interval=predicted_interval,
    )


def _mean(by_task: Sequence[Rate]) -> tuple[float, tuple[float, float] | None]:
    mean = round(sum(rate.value for rate in by_task) / len(by_task), DIGITS)
    counts = [rate.episodes for rate in by_task if rate.episodes]
    if len(counts) < len(by_task):
        return mean, None
    estimate = Sample.of_trials(mean, len(counts) ** 2 / sum(1 / count for count in counts)).estimate()
    return mean, (estimate.low, estimate.high)


def _shortlist(best_first: Mapping[str, Rate]) -> list[str]:
    """Fisher's exact test, since rates do not say which starts were shared."""
    # Here, because it takes longer to import than the rest of the command takes to run.
    from scipy.stats import hypergeom

    episodes = np.array([rate.episodes for rate in best_first.values()])
    successes = np.rint(episodes * [rate.value for rate in best_first.values()])
    p_values = hypergeom.sf(successes[0] - 1, episodes[0] + episodes, successes[0] + successes, episodes[0])
    # Any policy might have come first, so every ordered pair counts as a comparison.
    level = ALPHA / (len(episodes) * (len(episodes) - 1))
    return [policy for policy, p_value in zip(best_first, p_values, strict=True) if p_value > level]
