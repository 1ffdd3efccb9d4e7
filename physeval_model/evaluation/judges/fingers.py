"""How near the robot's fingers are to what the cameras see."""

import functools

import numpy as np
import trimesh
from scipy.spatial import KDTree

from physeval_model.evaluation.judges.evidence import Evidence
from physeval_model.evaluation.judges.shapes import Hull, Points
from physeval_model.geometry.poses import invert, transform
from physeval_model.robot.robot import Robot

TOUCH_M = 0.002
SAMPLE_AREA_M2 = 1e-6
NEAR_M = 0.006


def finger_gaps_m(evidence: Evidence, points: Points) -> dict[str, list[float]]:
    """By gripper, from each finger to the nearest point; inf beyond `NEAR_M`."""

    def gap_m(link: int) -> float:
        tree, local = _surfaces(evidence.robot)[link], transform(invert(evidence.Ts_world_link[link]), points)
        near = local[((local > tree.mins - NEAR_M) & (local < tree.maxes + NEAR_M)).all(axis=1)]
        return float(tree.query(near, distance_upper_bound=NEAR_M)[0].min(initial=np.inf))

    return {g.name: [min(map(gap_m, finger)) for finger in g.fingers] for g in evidence.robot.grippers}


def is_touched(evidence: Evidence, points: Points) -> bool:
    """The thing is taken to be convex, since a finger hides the very place where it presses."""
    fingers = np.concatenate(
        [np.empty((0, 3))]
        + [transform(evidence.Ts_world_link[link], tree.data[::4]) for link, tree in _surfaces(evidence.robot).items()]
    )
    near = fingers[((fingers > points.min(axis=0) - TOUCH_M) & (fingers < points.max(axis=0) + TOUCH_M)).all(axis=1)]
    return bool(len(near) and Hull(points).outside_m(near).min() < TOUCH_M)


@functools.lru_cache(maxsize=16)
def _surfaces(robot: Robot) -> dict[int, KDTree]:
    trees = {}
    for link in (link for gripper in robot.grippers for finger in gripper.fingers for link in finger):
        triangles = np.concatenate([mesh.vertices[mesh.faces] for mesh in robot.meshes[link]])
        surface = trimesh.Trimesh(**trimesh.triangles.to_kwargs(triangles))
        count = int(np.clip(surface.area / SAMPLE_AREA_M2, 1, 20_000))
        trees[link] = KDTree(trimesh.sample.sample_surface(surface, count, seed=0)[0])
    return trees
