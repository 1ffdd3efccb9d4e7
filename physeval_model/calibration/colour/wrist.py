"""Fitting a camera on a moving link to the corners that it passes, and then to the fingers' outline."""

from dataclasses import replace

import numpy as np

from physeval_model.calibration.colour.film import Film
from physeval_model.calibration.colour.fitting import FEW_STILLS, Fit, plainest, settle, share
from physeval_model.calibration.colour.guess import UNKNOWNS, Guess
from physeval_model.calibration.colour.mechanism import Mechanism
from physeval_model.calibration.colour.scenery import Scenery
from physeval_model.calibration.colour.wrist_search import search_wrist

FINGERS_AGREE, MIN_FINGER_OUTLINE = 0.6, 15
"""Fingers are often not the URDF's, so their outline is used only if this share, and this many places, are found."""
LOOSE_M = 0.01
SLIDES_M = np.linspace(-0.15, 0.15, 61)


def fit_wrist(mechanism: Mechanism, film: Film, blank: Guess) -> Fit:
    guess, errors = search_wrist(mechanism.robot, film, blank), np.zeros(len(mechanism.spread))
    fit = settle(mechanism, [Fit(film, guess, errors, Scenery(mechanism, film))], (40, 16, 8, 4, 3), steps=3)[0]
    fit = plainest(mechanism, fit)
    with_fingers = settle(mechanism, [_slid(mechanism, replace(fit, stills=FEW_STILLS))], (24, 12, 6, 3), steps=2)[0]
    found = with_fingers.on_edges(mechanism)
    agree = share(found) > FINGERS_AGREE and found[0].sum() > MIN_FINGER_OUTLINE
    return with_fingers if agree and share(with_fingers.on_trails()) > 0.97 * share(fit.on_trails()) else fit


def _slid(mechanism: Mechanism, fit: Fit) -> Fit:
    """A hand that turns about one axis only leaves the camera free to slide along it, until the fingers fit."""
    variances, directions = np.linalg.eigh(fit.covariance[:3, :3])
    if variances[-1] < LOOSE_M**2:
        return fit

    def closeness(slid: Fit) -> float:
        outline = replace(slid, stills=3).outline(mechanism)
        near = outline.weights @ np.exp(-outline.misses_px(slid.guess, slid.errors, 24) / 8)
        return near / (outline.weights.sum() + MIN_FINGER_OUTLINE)

    steps = np.pad(np.outer(SLIDES_M, directions[:, -1]), ((0, 0), (0, UNKNOWNS - 3)))
    return max((replace(fit, guess=fit.guess.stepped(step)) for step in steps), key=closeness)
