"""Intervals for a mean over tasks. Starts are the independent units, and every task weighs the same."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from jaxtyping import Float
from scipy.special import betaincinv

from physeval_model.evaluation.statistics.figures import Estimate

ALPHA = 0.05
RESAMPLES = 4000
DIGITS = 12
"""Means that are equal but for rounding must tie."""

ByTask = Sequence[Float[np.ndarray, " start"]]


def weights(by_task: ByTask) -> Float[np.ndarray, " start"]:
    return np.concatenate([np.full(len(values), 1 / len(values) / len(by_task)) for values in by_task])


def macro_mean(by_task: ByTask) -> float:
    return round(float(np.mean([values.mean() for values in by_task])), DIGITS)


@dataclass(frozen=True)
class Sample:
    """Values between `lowest` and 1."""

    mean: float
    variance: float
    size: float
    lowest: float = 0.0
    seen: tuple[float, float] = (0.0, 1.0)
    """The least and the greatest of them."""

    @classmethod
    def of(cls, by_task: ByTask, lowest: float = 0.0) -> "Sample":
        values, squares = np.concatenate(by_task), weights(by_task) ** 2
        mean, least, most = macro_mean(by_task), round(float(values.min()), DIGITS), round(float(values.max()), DIGITS)
        variance = min(float(np.average((values - mean) ** 2, weights=squares)), (mean - least) * (most - mean))
        return cls(mean, variance, 1 / float(squares.sum()), lowest, (least, most))

    @classmethod
    def of_trials(cls, rate: float, trials: float) -> "Sample":
        return cls(rate, rate * (1 - rate), trials)

    def estimate(self) -> Estimate:
        """Clopper and Pearson's interval for values of 0 and 1, and its extension to those between."""
        low, high = self._limit(self.lowest, ALPHA / 2), self._limit(1, 1 - ALPHA / 2)
        return Estimate(value=self.mean, low=min(low, self.mean), high=max(high, self.mean))

    def _limit(self, unseen: float, quantile: float) -> float:
        # A quantile of the Dirichlet-weighted mean of the sample and one more value at the end of the range, through
        # the beta distribution of the same two moments. That value keeps the interval wide when all others are equal.
        least, most, share = min(self.seen[0], unseen), max(self.seen[1], unseen), 1 / (self.size + 1)
        mean = self.mean + share * (unseen - self.mean)
        variance = (1 - share) * (self.variance + share * (unseen - self.mean) ** 2) / (self.size + 2)
        if not least < mean < most:
            return unseen
        scale = ((mean - least) * (most - mean) / variance - 1) / (most - least)
        return least + (most - least) * float(betaincinv((mean - least) * scale, (most - mean) * scale, quantile))


def corrected(imagined: ByTask, hardware: ByTask, residuals: ByTask) -> Estimate:
    """Prediction-powered. `hardware` and `residuals` (hardware less imagined) hold the starts that have both."""
    everywhere, bias = Sample.of(imagined), Sample.of(residuals, lowest=-1)
    value = round(min(max(everywhere.mean + bias.mean, 0), 1), DIGITS)
    # The error has two independent parts: that of running the robot on every start, and that of running it on some.
    full, correction = Sample.of_trials(value, everywhere.size).estimate(), bias.estimate()
    untried = np.sqrt(max(1 - bias.size / everywhere.size, 0))
    below = np.hypot(value - full.low, untried * (bias.mean - correction.low))
    above = np.hypot(full.high - value, untried * (correction.high - bias.mean))
    # With few trials or a poor model, the trials alone say more. Both intervals are wide enough to allow taking both.
    alone = Sample.of(hardware).estimate()
    low, high = max(value - below, alone.low), min(value + above, alone.high)
    return Estimate(value=value, low=min(low, value), high=max(high, value))


def bootstrap(by_task: Sequence[Sequence[Sequence[float]]], seed: int = 0) -> Estimate:
    """The mean over tasks of their episodes' mean. Each task's starts are resampled, with all their episodes."""
    random = np.random.default_rng(seed)
    value, resampled = 0.0, np.zeros(RESAMPLES)
    for starts in by_task:
        # Sorted, so that the order in which episodes ended changes nothing.
        totals, counts = np.array(sorted((round(sum(episodes), DIGITS), len(episodes)) for episodes in starts)).T
        value += totals.sum() / counts.sum() / len(by_task)
        for block in np.array_split(resampled, 1 + RESAMPLES * len(starts) // 2**20):
            drawn = random.integers(len(starts), size=(len(block), len(starts)))
            block += totals[drawn].sum(1) / counts[drawn].sum(1) / len(by_task)
    value, low, high = np.round([value, *np.quantile(resampled, [ALPHA / 2, 1 - ALPHA / 2])], DIGITS)
    return Estimate(value=value, low=low, high=high)
