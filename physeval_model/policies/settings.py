"""How the perceive-and-plan policy goes about a task, and how precisely."""

from dataclasses import dataclass

from physeval_model.errors import InputError
from physeval_model.world import Size

MAX_AIM_ERROR_M = 0.1


@dataclass(frozen=True)
class Settings:
    aim_error_m: float = 0.0
    """Added after the correction: a grasp falls this far short of the thing, and a push passes this far beside it."""
    wrist_correction: bool = True
    grasps: int = 2
    pushes: int = 3
    """The most that it tries of each."""
    spread_m: float = 0.0
    """The standard deviation of its random errors, along each level axis."""
    seed: int = 0
    """Of those errors."""
    view_size: Size | None = None
    """Default: each camera's own."""
    waits: bool = True
    """For the joints to arrive after each chunk. Only a robot that can be late needs that."""

    def __post_init__(self) -> None:
        limit_cm = 100 * MAX_AIM_ERROR_M
        if not abs(self.aim_error_m) <= MAX_AIM_ERROR_M:
            raise InputError(f"The aim error is {100 * self.aim_error_m:g} cm; it must be within ±{limit_cm:g} cm.")
        if not 0 <= self.spread_m <= MAX_AIM_ERROR_M:
            raise InputError(f"The spread is {100 * self.spread_m:g} cm; it must be from 0 to {limit_cm:g} cm.")
        if self.seed < 0:
            raise InputError(f"A seed must be a whole number from 0 up, not {self.seed}.")
