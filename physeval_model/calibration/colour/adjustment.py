"""Gauss-Newton steps on cameras and on the robot's errors, from whatever evidence is given."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from physeval_model.calibration.colour.guess import UNKNOWNS, Guess


class Evidence(NamedTuple):
    """Normal equations in one camera's unknowns, followed by the robot's errors."""

    information: Float[np.ndarray, "unknown+error unknown+error"]
    pull: Float[np.ndarray, " unknown+error"]

    @staticmethod
    def of(misses_px: Float[np.ndarray, " n"], slopes: Float[np.ndarray, "n k"], weights: np.ndarray) -> "Evidence":
        """A weight of 1 is one independent sighting, good to a pixel."""
        weighted = slopes.T * weights
        return Evidence(weighted @ slopes, weighted @ misses_px)

    def blurred(self, scale_px: float) -> "Evidence":
        """While matches are sought this far off, they are no better than that, and what is usual must count more."""
        factor = min(1, (3 / scale_px) ** 2)
        return Evidence(self.information * factor, self.pull * factor)


def trust(misses_px: np.ndarray, scale_px: float) -> np.ndarray:
    """Falls so fast that what is several scales off has no say."""
    return (1 + (misses_px / scale_px) ** 2) ** -2


def adjust(
    guesses: Sequence[Guess], evidence: Sequence[Sequence[Evidence]], errors: np.ndarray, spread: np.ndarray
) -> tuple[list[Guess], np.ndarray, list[Float[np.ndarray, "unknown unknown"]]]:
    """The guesses and the errors after one step, and each camera's covariance."""
    departures, spreads = np.concatenate([*(guess.prior() for guess in guesses), (errors, spread)], axis=1)
    information, pull = np.diag(spreads**-2), -departures / spreads**2
    owns = np.arange(len(guesses) * UNKNOWNS).reshape(-1, UNKNOWNS)
    shared = np.arange(owns.size, len(pull))
    for own, given in zip(owns, evidence, strict=True):
        places = np.concatenate([own, shared])
        information[np.ix_(places, places)] += sum(part.information for part in given)
        pull[places] += sum(part.pull for part in given)
    scales = np.outer(spreads, spreads)
    covariance = np.linalg.inv(information * scales) * scales
    step = covariance @ pull
    stepped = [guess.stepped(step[own]) for guess, own in zip(guesses, owns, strict=True)]
    return stepped, errors + step[shared], [covariance[np.ix_(own, own)] for own in owns]
