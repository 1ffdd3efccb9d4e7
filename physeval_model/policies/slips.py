"""The random errors of one episode. They depend on the seed, and on nothing that happens in the world."""

from typing import NamedTuple

import numpy as np

from physeval_model.policies.arm import Point

HEIGHT_SHARE = 0.5
TURN_RAD_M = 8.0
"""Errors of height and of turn, for each metre of error sideways."""
WIDE_TARGET = 2.0
"""A bowl, or a plate to pour on, is aimed at this much more loosely than a grasp."""


class Slip(NamedTuple):
    shift: Point
    turn_rad: float

    def release(self, looseness: float) -> Point:
        """The shift of a hand that lets go. It stops too high, and never rams what it holds down."""
        return np.append(looseness * self.shift[:2], abs(self.shift[2]))


def slip(seed: int, spread_m: float, stage: int, attempt: int = 0) -> Slip:
    """Half of the variance stays from one attempt at a stage to the next, as a bad calibration would."""
    lasting, passing = (
        np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(stage, draw))).standard_normal(4)
        for draw in (0, 1 + attempt)
    )
    errors = spread_m * (lasting + passing) / np.sqrt(2) * (1, 1, HEIGHT_SHARE, TURN_RAD_M)
    return Slip(errors[:3], float(errors[3]))
