"""A task's goal, applied to the twin's exact state."""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Float

from physeval_model.tasks import Goal
from physeval_model.twin.layout import PLATE_FLOOR_M, Thing
from physeval_model.twin.simulation import Simulation

RESTING_GAP_M = 0.003


@dataclass(frozen=True, eq=False)
class Truth:
    success: bool
    margin_m: float
    """How far inside the goal the thing is; negative outside. It does not say whether the thing is let go and still."""
    poses: dict[str, Float[np.ndarray, "4 4"]]
    """`T_world_thing` by name, for marks too."""


def read_truth(simulation: Simulation, goal: Goal) -> Truth:
    layout = simulation.layout
    poses = {thing.name: thing.T_world_thing for thing in layout.things}
    poses.update(zip((body.name for body in layout.bodies), simulation.now().Ts_world_body, strict=True))
    thing, target = layout.thing(goal.thing), layout.thing(goal.target)
    T_world_thing, T_world_target = poses[thing.name], poses[target.name]

    offset = (T_world_thing[:3, 3] - T_world_target[:3, 3]) * (1, 1, 0)
    margin_m = goal.tolerance_m - float(np.linalg.norm(offset))
    support_m = 0.0
    if goal.relation == "onto":
        margin_m = min(margin_m, _inside_outline_m(target, T_world_target, offset))
        bottom_m, top_m = _heights_m(target, T_world_target)
        support_m = bottom_m + PLATE_FLOOR_M if target.shape == "plate" else top_m
    gap_m = abs(_heights_m(thing, T_world_thing)[0] - support_m)
    if gap_m > RESTING_GAP_M:
        margin_m = min(margin_m, -gap_m)
    success = margin_m >= 0 and simulation.is_still(thing.name) and not simulation.is_touched(thing.name)
    return Truth(success, margin_m, poses)


def _heights_m(thing: Thing, T_world_thing: np.ndarray) -> tuple[float, float]:
    """Of its lowest and its highest point."""
    up, half = T_world_thing[2, :3], thing.half_size_m
    reach = np.abs(up) @ half if thing.shape == "block" else np.hypot(*up[:2]) * half[0] + abs(up[2]) * half[2]
    return float(T_world_thing[2, 3] - reach), float(T_world_thing[2, 3] + reach)


def _inside_outline_m(thing: Thing, T_world_thing: np.ndarray, offset: np.ndarray) -> float:
    """How far a horizontal offset from the thing's middle is inside its outline, as seen from above."""
    if thing.shape != "block":
        return float(thing.half_size_m[0] - np.linalg.norm(offset))
    level_axes = np.argsort(np.abs(T_world_thing[2, :3]))[:2]
    return float((thing.half_size_m - np.abs(offset @ T_world_thing[:3, :3]))[level_axes].min())
