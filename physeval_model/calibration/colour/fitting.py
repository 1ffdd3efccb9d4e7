"""A camera with the evidence that it is fitted to, and the fitting of several together."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from physeval_model.calibration.colour.adjustment import adjust
from physeval_model.calibration.colour.clips import evenly
from physeval_model.calibration.colour.film import Film
from physeval_model.calibration.colour.guess import ASPECT, RADIAL, UNKNOWNS, Guess
from physeval_model.calibration.colour.mechanism import Mechanism
from physeval_model.calibration.colour.outline import Outline
from physeval_model.calibration.colour.scenery import Scenery

FEW_STILLS, ALL_STILLS = 16, 48
ON_EDGE_PX, EDGE_REACH_PX = 1.5, 10
ON_TRAIL_PX = 2.0
NEGLIGIBLE = {ASPECT: 0.01, RADIAL: 0.02}


@dataclass(frozen=True, eq=False)
class Fit:
    film: Film
    guess: Guess
    errors: np.ndarray
    scenery: Scenery | None = None
    stills: int = 0
    """In how many the outline is matched."""
    covariance: np.ndarray = field(default_factory=lambda: np.eye(UNKNOWNS))
    doubt: np.ndarray = field(default_factory=lambda: np.zeros(3))
    """How far other fits that are nearly as good lie from it: in position, in angle and in log focal length."""

    def outline(self, mechanism: Mechanism) -> Outline:
        return Outline(mechanism, self.film, self.guess, self.errors, evenly(list(self.film.stills), self.stills))

    def on_edges(self, mechanism: Mechanism, by_link: bool = False) -> np.ndarray:
        """For each clip or link, how much of the outline lies on the strongest edge near it, and how much there is."""
        outline = self.outline(mechanism)
        met = outline.misses_px(self.guess, self.errors, EDGE_REACH_PX) < ON_EDGE_PX
        groups, count = (outline.links, len(mechanism.robot.link_names)) if by_link else (outline.clips, 1)
        return np.array([np.bincount(groups, outline.weights * counted, count) for counted in (met, 1)])

    def on_trails(self) -> np.ndarray:
        """For each clip, how many corners stand still in the world, and how many there are."""
        assert self.scenery is not None
        met = self.scenery.evidence(self.guess, self.errors, ON_TRAIL_PX)[1] < ON_TRAIL_PX
        return np.array([np.bincount(self.scenery.clips, met), np.bincount(self.scenery.clips)])


def share(counts: np.ndarray) -> float:
    return float(counts[0].sum() / max(counts[1].sum(), 1))


def settle(mechanism: Mechanism, fits: Sequence[Fit], scales_px: Sequence[int], steps: int = 4) -> list[Fit]:
    """Fit the cameras together, seeking matches within each scale in turn."""
    fits, errors = list(fits), np.mean([fit.errors for fit in fits], axis=0)
    for scale_px in scales_px:
        outlines = [fit.outline(mechanism) if fit.stills else None for fit in fits]
        for _ in range(steps):
            evidence = [
                ([fit.scenery.evidence(fit.guess, errors, scale_px / 2)[0].blurred(scale_px)] if fit.scenery else [])
                + ([outline.evidence(fit.guess, errors, scale_px).blurred(scale_px)] if outline else [])
                for fit, outline in zip(fits, outlines, strict=True)
            ]
            guesses, errors, covariances = adjust([fit.guess for fit in fits], evidence, errors, mechanism.spread)
            fits = [
                replace(f, guess=g, errors=errors, covariance=c)
                for f, g, c in zip(fits, guesses, covariances, strict=True)
            ]
    return fits


def plainest(mechanism: Mechanism, fit: Fit) -> Fit:
    """Most cameras have square pixels and hardly any distortion, and are given just that unless the video objects."""
    departures, deviations = np.abs(fit.guess.optics - fit.guess.usual), np.sqrt(np.diag(fit.covariance)[6:11])
    held = [index for index, least in NEGLIGIBLE.items() if departures[index] < max(least, 2 * deviations[index])]
    return settle(mechanism, [replace(fit, guess=fit.guess.holding(held))], (3,), steps=3)[0] if held else fit
