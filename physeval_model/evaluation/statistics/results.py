"""Outcomes, arranged by task, policy, start and repeat."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
from jaxtyping import Float

from physeval_model.errors import InputError
from physeval_model.evaluation.outcome import Outcome

Rates = dict[str, float]
"""By start: the share of successes among its repeats that have a verdict."""


class Results:
    def __init__(self, outcomes: Sequence[Outcome]) -> None:
        self.tasks = list(dict.fromkeys(outcome.task for outcome in outcomes))
        self.policies = list(dict.fromkeys(outcome.policy for outcome in outcomes))
        self._groups: dict[tuple[str, str], dict[tuple[str, int], Outcome]] = defaultdict(dict)
        self._planned: dict[str, dict[str, set[int]]] = defaultdict(lambda: defaultdict(set))
        for outcome in sorted(outcomes, key=lambda outcome: (outcome.start, outcome.repeat)):
            group = self._groups[outcome.task, outcome.policy]
            if (outcome.start, outcome.repeat) in group:
                raise InputError(
                    f"Policy '{outcome.policy}' has two outcomes for task '{outcome.task}', start '{outcome.start}', "
                    f"repeat {outcome.repeat}. Give each trial of one start its own repeat."
                )
            group[outcome.start, outcome.repeat] = outcome
            self._planned[outcome.task][outcome.start].add(outcome.repeat)
        self._rates = {
            key: {start: sum(bool(o.success) for o in own) / len(own) for start, own in by_start(self.judged(*key))}
            for key in self._groups
        }

    def group(self, task: str, policy: str) -> dict[tuple[str, int], Outcome]:
        return self._groups.get((task, policy), {})

    def judged(self, task: str, policy: str) -> list[Outcome]:
        return [outcome for outcome in self.group(task, policy).values() if outcome.success is not None]

    def rates(self, task: str, policy: str) -> Rates:
        return self._rates.get((task, policy), {})

    def planned(self, task: str) -> int:
        """The episodes that any policy has."""
        return sum(map(len, self._planned[task].values()))

    def filled(self, task: str, policy: str, success: bool) -> Float[np.ndarray, " start"]:
        """Each start's rate, had every error and missing episode ended so."""
        known = {(outcome.start, outcome.repeat): bool(outcome.success) for outcome in self.judged(task, policy)}
        return np.array(
            [
                sum(known.get((start, repeat), success) for repeat in repeats) / len(repeats)
                for start, repeats in self._planned[task].items()
            ]
        )


def by_start(outcomes: Sequence[Outcome]) -> Iterator[tuple[str, list[Outcome]]]:
    groups = defaultdict(list)
    for outcome in outcomes:
        groups[outcome.start].append(outcome)
    return iter(groups.items())


def values(rates: Rates) -> Float[np.ndarray, " start"]:
    return np.array(list(rates.values()))


def differences(first: Rates, second: Rates) -> Float[np.ndarray, " start"]:
    """On the starts that both have."""
    return np.array([rate - second[start] for start, rate in first.items() if start in second])
