"""Fitting a fixed camera to the robot's outline, coarse to fine."""

from dataclasses import replace

import numpy as np

from physeval_model.calibration.colour.film import Film
from physeval_model.calibration.colour.fitting import ALL_STILLS, FEW_STILLS, NEGLIGIBLE, Fit, plainest, settle, share
from physeval_model.calibration.colour.fixed_search import search_fixed
from physeval_model.calibration.colour.guess import FOCAL, UNKNOWNS, Guess
from physeval_model.calibration.colour.mechanism import Mechanism
from physeval_model.geometry.poses import difference

NUDGE = np.repeat([0.05, np.radians(5)], 3)
NEARLY, CLEARLY = 0.95, 1.02
"""Of the best fit's share of outline on edges: what is as good, and what is better."""
ROUNDS = 4
SLIGHT = 0.01, np.radians(1), 0.02


def fit_fixed(mechanism: Mechanism, film: Film, blank: Guess) -> Fit | None:
    errors = np.zeros(len(mechanism.spread))
    guesses = search_fixed(mechanism.robot, film, blank)
    tries = [Fit(film, guess.holding([*NEGLIGIBLE]), errors, stills=FEW_STILLS) for guess in guesses]
    if not tries:
        return None
    tries = [settle(mechanism, [fit], (30, 16, 8))[0] for fit in tries]
    best = max(tries, key=lambda fit: share(fit.on_edges(mechanism)))
    best = _among_rivals(mechanism, replace(best, guess=replace(best.guess, spread=blank.spread)))
    return plainest(mechanism, settle(mechanism, [replace(best, stills=ALL_STILLS)], (8, 5, 3))[0])


def _among_rivals(mechanism: Mechanism, fit: Fit) -> Fit:
    """A camera that is further off and zoomed in draws much the same outline, and edges can hold either in place.

    So the fit is pushed where it is loosest. A push that ends better wins; one that ends as well elsewhere is a doubt.
    """
    for _ in range(ROUNDS):
        starts = [fit, *(replace(fit, guess=fit.guess.stepped(step)) for step in _nudges(mechanism, fit))]
        rivals = [settle(mechanism, [start], (14, 7, 4), steps=5)[0] for start in starts]
        shares = np.array([share(rival.on_edges(mechanism)) for rival in rivals])
        fit = rivals[shares.argmax()]
        if shares.max() <= CLEARLY * shares[0]:
            break
    near = [rival for rival, met in zip(rivals, shares, strict=True) if met >= NEARLY * shares.max()]
    # One that is only slow to come back is no doubt.
    near = [settle(mechanism, [r], (8, 6, 4), steps=6)[0] if (_gap(r, fit) > SLIGHT).any() else r for r in near]
    return replace(fit, doubt=np.max([_gap(rival, fit) for rival in near], axis=0))


def _nudges(mechanism: Mechanism, fit: Fit) -> list[np.ndarray]:
    """Both ways along the two changes of pose that the optics can best make up for."""
    information = fit.outline(mechanism).evidence(fit.guess, fit.errors, 8).blurred(8).information
    spreads = fit.guess.prior()[1]
    scales = np.outer(spreads, spreads)
    covariance = np.linalg.inv(information[:UNKNOWNS, :UNKNOWNS] * scales + np.eye(UNKNOWNS)) * scales
    variances, directions = np.linalg.eigh(covariance[:6, :6] / np.outer(NUDGE, NUDGE))
    steps = (covariance[:, :6] / NUDGE @ directions / variances).T
    return [steps[-1], -steps[-1], steps[-2] / 2, -steps[-2] / 2]


def _gap(rival: Fit, fit: Fit) -> np.ndarray:
    a, b = rival.guess, fit.guess
    apart = np.linalg.norm(difference(a.T_link_optical, b.T_link_optical).reshape(2, 3), axis=1)
    return np.append(apart, abs(a.optics[FOCAL] - b.optics[FOCAL]))
