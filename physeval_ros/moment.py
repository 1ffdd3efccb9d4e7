"""The robot at one step of an episode."""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Float

from physeval_model.world import Observation


@dataclass(frozen=True, eq=False)
class Moment:
    step: int
    observation: Observation
    velocities: Float[np.ndarray, " joint"]
    targets: Float[np.ndarray, " joint"]
    """Those that led here."""

    @property
    def joints(self) -> Float[np.ndarray, " joint"]:
        return self.observation.joints

    @classmethod
    def first(cls, observation: Observation) -> "Moment":
        return cls(0, observation, np.zeros_like(observation.joints), observation.joints)

    def next(self, observation: Observation, targets: Float[np.ndarray, " joint"], period_s: float) -> "Moment":
        return Moment(self.step + 1, observation, (observation.joints - self.joints) / period_s, targets)
