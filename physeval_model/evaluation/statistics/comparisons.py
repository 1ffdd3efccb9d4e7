"""Which of two policies is better, on the starts that both have run."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.special import betainc, ndtri

from physeval_model.evaluation.statistics.figures import Comparison, Standing
from physeval_model.evaluation.statistics.intervals import ALPHA, ByTask, Sample, macro_mean, weights
from physeval_model.evaluation.statistics.results import Results, differences
from physeval_model.evaluation.statistics.wording import counted

POWER = 0.8
LEAST_GAP = 0.05
"""Nobody needs the episodes that it takes to tell a smaller gap."""


@dataclass(frozen=True)
class _Pair:
    first: Standing
    second: Standing
    gaps: ByTask
    repeats: float


def compare_all(results: Results, tasks: Sequence[str], standings: Sequence[Standing]) -> list[Comparison]:
    pairs = []
    for first, second in itertools.combinations(standings, 2):
        every = (differences(results.rates(task, first.policy), results.rates(task, second.policy)) for task in tasks)
        gaps = [task_gaps for task_gaps in every if len(task_gaps)]
        if gaps and macro_mean(gaps) < 0:
            first, second, gaps = second, first, [-task_gaps for task_gaps in gaps]
        starts = sum(len(results.rates(task, first.policy)) for task in tasks)
        pairs.append(_Pair(first, second, gaps, first.episodes / max(starts, 1)))
    p_values = np.array([sign_test(pair.gaps) if pair.gaps else 1.0 for pair in pairs])
    adjusted = holm(p_values)
    level = ALPHA / max(np.count_nonzero(adjusted > ALPHA), 1)
    return [_decide(pair, float(p_value), level) for pair, p_value in zip(pairs, adjusted, strict=True)]


def sign_test(gaps: ByTask) -> float:
    """Two-sided. With one episode a start and tasks of one size, this is McNemar's exact test."""
    weighted = np.concatenate(gaps) * weights(gaps)
    if not weighted.any():
        return 1.0
    # Gaps of other sizes count as so many wins and losses of this size, which have the same sum and variance.
    unit = (weighted**2).sum() / np.abs(weighted).sum()
    losses, wins = sorted([weighted.clip(min=0).sum() / unit, (-weighted).clip(min=0).sum() / unit])
    return min(2 * float(betainc(wins, losses + 1, 0.5)), 1.0)


def holm(p_values: np.ndarray) -> np.ndarray:
    order = np.argsort(p_values)
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return adjusted.clip(max=1)


def _decide(pair: _Pair, p_value: float, level: float) -> Comparison:
    first, second, starts = pair.first.policy, pair.second.policy, sum(map(len, pair.gaps))
    comparison = partial(Comparison, first=first, second=second, starts=starts, more_episodes=None)
    if not starts:
        sentence = f"{first} and {second} cannot be compared: no start has a verdict for both."
        return comparison(difference=None, p_value=None, verdict="unmatched", sentence=sentence)
    sample = Sample.of(pair.gaps, lowest=-1)
    comparison = partial(comparison, difference=sample.estimate(), p_value=p_value)
    lead = f"{100 * sample.mean:.1f} points on {counted(starts, 'matched start')}"
    if p_value > ALPHA:
        more = _rounded_up((_growth(sample, level) - 1) * starts * pair.repeats)
        found = f"{first} leads by {lead}" if sample.mean else f"level on {counted(starts, 'matched start')}"
        aim = "settle it" if sample.mean >= LEAST_GAP else f"show a gap of {100 * LEAST_GAP:.0f} points"
        sentence = (
            f"{first} and {second} are too close to call ({found}): "
            f"about {counted(more, 'more episode')} each, from new starts, should {aim}."
        )
        return comparison(verdict="too_close", more_episodes=more, sentence=sentence)
    if pair.first.at_worst <= pair.second.at_best:
        excluded = counted(sum(one.errors + one.missing for one in (pair.first, pair.second)), "excluded episode")
        sentence = f"{first} leads {second} by {lead}, but their {excluded} could reverse the order."
        return comparison(verdict="reversible", sentence=sentence)
    return comparison(verdict="ahead", sentence=f"{first} is ahead of {second} by {lead}.")


def _growth(sample: Sample, level: float) -> float:
    """How many times as many starts give the test its power, if the gap is what it seems to be."""
    gap = max(sample.mean, LEAST_GAP)
    # With one more start on which they differ, since a few on which they did not are no proof that none exists.
    discord = max((sample.size * (sample.variance + sample.mean**2) + 1) / (sample.size + 1), gap)
    size = (ndtri(1 - level / 2) * math.sqrt(discord) + ndtri(POWER) * math.sqrt(max(discord - gap**2, 0))) ** 2
    # The second term is the continuity correction that an exact test needs.
    return float(size / gap**2 + 2 / gap) / sample.size


def _rounded_up(count: float) -> int:
    """To two digits, which is more than such an estimate knows."""
    step = 10 ** max(len(str(int(max(count, 1)))) - 2, 0)
    return math.ceil(max(count, 1) / step) * step
