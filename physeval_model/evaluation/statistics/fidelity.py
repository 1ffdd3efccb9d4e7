"""How well predicted success rates stand for those of hardware."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
from jaxtyping import Float
from scipy.special import ndtri

from physeval_model.evaluation.statistics.figures import Agreement, Fidelity, Point, TaskFidelity
from physeval_model.evaluation.statistics.intervals import ALPHA, DIGITS

NEAR = 0.05

Rates = Float[np.ndarray, " policy"]


def task_fidelity(points: Sequence[Point], episodes: Agreement | None = None) -> TaskFidelity:
    points = sorted(points, key=lambda point: (-point.predicted, point.policy))
    hardware, predicted = np.round([(point.hardware, point.predicted) for point in points], DIGITS).T
    picked, best = predicted == predicted.max(), hardware == hardware.max()
    ranked = len(points) > 1
    # The worst of those that tie, or else a constant prediction would always pick the best.
    regret = round(float(hardware.max() - hardware[picked].min()), DIGITS)
    r = pearson(hardware, predicted)
    return TaskFidelity(
        points=points,
        pearson=r,
        pearson_interval=_fisher_interval(r, len(points)),
        pairwise_accuracy=pairwise_accuracy(hardware, predicted) if ranked else None,
        mmrv=mmrv(hardware, predicted) if ranked else None,
        bias=(predicted - hardware).mean(),
        mean_absolute_error=np.abs(predicted - hardware).mean(),
        picked=[points[i].policy for i in np.flatnonzero(picked)],
        best=[points[i].policy for i in np.flatnonzero(best)],
        regret=regret if ranked else None,
        hit=regret == 0 if ranked else None,
        near_hit=regret <= NEAR if ranked else None,
        episodes=episodes,
    )


def over_tasks(tasks: Mapping[str, TaskFidelity], episodes: Agreement | None = None) -> Fidelity:
    every = tasks.values()
    pairs = [len(task.points) * (len(task.points) - 1) for task in every]
    accuracies = [task.pairwise_accuracy or 0 for task in every]
    return Fidelity(
        tasks=dict(tasks),
        pearson=_mean(task.pearson for task in every),
        mmrv=_mean(task.mmrv for task in every),
        pairwise_accuracy=float(np.average(accuracies, weights=pairs)) if any(pairs) else None,
        bias=float(np.mean([task.bias for task in every])),
        mean_absolute_error=float(np.mean([task.mean_absolute_error for task in every])),
        ranked_tasks=np.count_nonzero(pairs),
        hits=sum(bool(task.hit) for task in every),
        near_hits=sum(bool(task.near_hit) for task in every),
        episodes=episodes,
    )


def pearson(hardware: Rates, predicted: Rates) -> float | None:
    return float(np.corrcoef(hardware, predicted)[0, 1]) if np.ptp(hardware) and np.ptp(predicted) else None


def pairwise_accuracy(hardware: Rates, predicted: Rates) -> float:
    """A pair scores 1 when both sides order it alike or both tie, ½ when only one side ties, and otherwise 0."""
    discord = np.abs(np.sign(_gaps(hardware)) - np.sign(_gaps(predicted))) / 2
    return 1 - float(discord.sum()) / (len(hardware) * (len(hardware) - 1))


def mmrv(hardware: Rates, predicted: Rates) -> float:
    """Mean maximum rank violation, as SimplerEnv defines it."""
    violated = (_gaps(predicted) > 0) != (_gaps(hardware) > 0)
    return float((np.abs(_gaps(hardware)) * violated).max(axis=1).mean())


def _gaps(rates: Rates) -> Float[np.ndarray, "policy policy"]:
    return rates[:, None] - rates


def _fisher_interval(r: float | None, count: int) -> tuple[float, float] | None:
    if r is None or count < 4:
        return None
    reach = np.tanh(ndtri(1 - ALPHA / 2) / np.sqrt(count - 3))
    return (r - reach) / (1 - r * reach), (r + reach) / (1 + r * reach)


def _mean(figures: Iterable[float | None]) -> float | None:
    defined = [figure for figure in figures if figure is not None]
    return float(np.mean(defined)) if defined else None
