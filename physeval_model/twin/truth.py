"""A task's goal, applied to the twin's exact state."""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Float

from physeval_model.geometry.poses import invert, transform
from physeval_model.tasks import Contained, Goal, Held, Placed, Toppled
from physeval_model.twin.layout import PLATE_FLOOR_M, UP, Thing
from physeval_model.twin.simulation import Simulation

RESTING_GAP_M = 0.003
STANDING_COSINE, LYING_COSINE = np.cos(np.radians((10, 60)))
"""Between the vertical and a thing's own z."""

Poses = dict[str, Float[np.ndarray, "4 4"]]


@dataclass(frozen=True, eq=False)
class Truth:
    success: bool
    margin_m: float
    """How far inside the goal the thing is; negative outside. It does not say whether the thing is let go and still."""
    poses: Poses
    """`T_world_thing` by name, for marks too."""


def read_truth(simulation: Simulation, goal: Goal) -> Truth:
    layout = simulation.layout
    poses = {thing.name: thing.T_world_thing for thing in layout.things}
    poses.update(zip((body.name for body in layout.bodies), simulation.now().Ts_world_body, strict=True))
    match goal:
        case Placed():
            margin_m, settled = _placed(simulation, goal, poses)
        case Contained():
            margin_m, settled = _contained(simulation, goal, poses)
        case Held():
            margin_m, settled = _held(simulation, goal, poses)
        case Toppled():
            margin_m, settled = _toppled(simulation, goal, poses)
    return Truth(bool(margin_m >= 0 and settled), float(margin_m), poses)


def _placed(simulation: Simulation, goal: Placed, poses: Poses) -> tuple[float, bool]:
    thing, target = simulation.layout.thing(goal.thing), simulation.layout.thing(goal.target)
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
    return margin_m, simulation.is_still(thing.name) and not simulation.touching(thing.name)


def _contained(simulation: Simulation, goal: Contained, poses: Poses) -> tuple[float, bool]:
    """A ball may still be rolling inside the rim."""
    layout = simulation.layout
    target, things = layout.thing(goal.target), layout.coloured(goal.thing)
    margins_m = [_within_rim_m(thing, target, poses) for thing in things]
    if goal.out_of:
        margins_m += [-_within_rim_m(thing, layout.thing(goal.out_of), poses) for thing in things]
    upright = poses[target.name][2, 2] > LYING_COSINE
    return min(margins_m), upright and not any(simulation.touching(thing.name) for thing in things)


def _held(simulation: Simulation, goal: Held, poses: Poses) -> tuple[float, bool]:
    thing, touching = simulation.layout.thing(goal.thing), simulation.touching(goal.thing)
    gripped = all(
        all(fingers) if gripper.name in goal.by else not any(fingers)
        for gripper in simulation.robot.grippers
        for fingers in [[not touching.isdisjoint(links) for links in gripper.fingers]]
    )
    return _heights_m(thing, poses[thing.name])[0] - goal.height_m, gripped


def _toppled(simulation: Simulation, goal: Toppled, poses: Poses) -> tuple[float, bool]:
    thing, spare = simulation.layout.thing(goal.thing), simulation.layout.thing(goal.spare)
    margin_m = (LYING_COSINE - abs(poses[thing.name][2, 2])) * thing.size_m[2]
    if (tilt := abs(poses[spare.name][2, 2]) - STANDING_COSINE) < 0:
        margin_m = min(margin_m, tilt * spare.size_m[2])
    return margin_m, True


def _heights_m(thing: Thing, T_world_thing: np.ndarray) -> tuple[float, float]:
    """Of its lowest and its highest point."""
    reach_m = thing.half_extent_m(T_world_thing, UP)
    return float(T_world_thing[2, 3] - reach_m), float(T_world_thing[2, 3] + reach_m)


def _within_rim_m(thing: Thing, vessel: Thing, poses: Poses) -> float:
    """How far the thing's middle is inside the rim and above the base, and its underside below the rim."""
    T_world_vessel, (radius_m, _, half_height_m) = poses[vessel.name], vessel.half_size_m
    x, y, z = transform(invert(T_world_vessel), poses[thing.name][:3, 3])
    underside_m = z - thing.half_extent_m(poses[thing.name], T_world_vessel[:3, 2])
    if vessel.shape == "bowl":
        # A thing on the table can lie under the flaring wall.
        radius_m -= max(half_height_m - z, 0) * np.tan(vessel.wall.flare_rad)
    return float(min(radius_m - np.hypot(x, y), half_height_m - underside_m, z + half_height_m))


def _inside_outline_m(thing: Thing, T_world_thing: np.ndarray, offset: np.ndarray) -> float:
    """How far a horizontal offset from the thing's middle is inside its outline, as seen from above."""
    if not thing.is_oblong:
        return float(thing.half_size_m[0] - np.linalg.norm(offset))
    level_axes = np.argsort(np.abs(T_world_thing[2, :3]))[:2]
    return float((thing.half_size_m - np.abs(offset @ T_world_thing[:3, :3]))[level_axes].min())
