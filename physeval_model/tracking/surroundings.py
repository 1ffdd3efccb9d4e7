"""What is around a part at one time: the hands, the table and the other parts."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Float
from scipy.spatial.transform import Rotation

from physeval_model.controls.hands import PALM, hand_fields
from physeval_model.geometry.fields import RANGE_M
from physeval_model.geometry.poses import transform
from physeval_model.scene.scene import Scene
from physeval_model.tracking.alignment import Evidence
from physeval_model.tracking.glances import Glance, noise_m
from physeval_model.tracking.likeness import Likeness
from physeval_model.tracking.relief import probe

HAND_M = 0.15
"""No part of a hand that matters is further than this from its fingertips."""
INDEPENDENT_POINTS = 25
"""More points of one camera tell no more: their errors are the same calibration's."""
OTHER_COLOUR = 0.03
LEVEL_COSINE, RESTING_M = np.cos(np.radians(8)), 0.005


class Surroundings(NamedTuple):
    scene: Scene
    likenesses: Sequence[Likeness]
    Ts_world_part: Float[np.ndarray, "part 4 4"]
    Ts_world_link: Float[np.ndarray, "link 4 4"]
    Ts_world_tool: Float[np.ndarray, "gripper 4 4"]

    def hand_gaps(self, index: int, T_world_part: np.ndarray) -> Float[np.ndarray, "gripper role"]:
        """To each hand's two fingers, and to its palm."""
        hands, likeness = hand_fields(self.scene.robot), self.likenesses[index]
        gaps_m = np.full((len(self.Ts_world_tool), PALM + 1), RANGE_M)
        points = transform(T_world_part, likeness.relief.cloud)
        for body in self._hand_bodies(T_world_part[:3, 3], likeness.radius_m):
            at = hands.grippers[body], hands.roles[body]
            found = probe(hands.fields, body, self.Ts_world_link[hands.links[body]], points)
            gaps_m[at] = min(gaps_m[at], found[:, 0].min())
        return gaps_m

    def part_gap(self, index: int, other: int) -> float:
        points = transform(self.Ts_world_part[index], self.likenesses[index].relief.cloud)
        return float(probe(self.scene.fields, other, self.Ts_world_part[other], points)[:, 0].min())

    def neighbours(self, index: int, centre: np.ndarray, radius_m: float) -> list[int]:
        apart_m = np.linalg.norm(self.Ts_world_part[:, :3, 3] - centre, axis=1)
        return [i for i, other in enumerate(self.likenesses) if i != index and apart_m[i] < radius_m + other.radius_m]

    def evidence(
        self, index: int, glances: Sequence[Glance], shifts: Sequence[np.ndarray], centre: np.ndarray, radius_m: float
    ) -> Evidence:
        """The points in a sphere that nothing else explains. Each glance's are moved by its shift."""
        hands, plane, clouds, weights = hand_fields(self.scene.robot), self.scene.plane, [], []
        bodies, others = self._hand_bodies(centre, radius_m), self.neighbours(index, centre, radius_m)
        for glance, shift in zip(glances, shifts, strict=True):
            points, colours, depths_m = glance.around(centre, radius_m)
            margins_m = 0.001 + 1.5 * noise_m(depths_m)
            kept = np.flatnonzero(points @ plane[:3] + plane[3] > margins_m)
            for body in bodies:
                gaps_m = probe(hands.fields, body, glance.Ts_world_link[hands.links[body]], points[kept])[:, 0]
                kept = kept[gaps_m > margins_m[kept]]
            for other in others:
                gaps_m = probe(self.scene.fields, other, self.Ts_world_part[other], points[kept])[:, 0]
                kept = kept[(gaps_m > margins_m[kept]) | ~self.likenesses[other].matches(colours[kept])]
            own = np.where(self.likenesses[index].matches(colours[kept]), 1, OTHER_COLOUR)
            clouds.append(transform(shift, points[kept]))
            weights.append(own * INDEPENDENT_POINTS / (own.sum() + INDEPENDENT_POINTS) / noise_m(depths_m[kept]) ** 2)
        return Evidence(np.concatenate(clouds), np.concatenate(weights))

    def dropped(self, index: int, T_world_part: np.ndarray) -> Float[np.ndarray, "4 4"]:
        """Straight down, until it meets something."""
        T = T_world_part.copy()
        for _ in range(4):
            T[:3, 3] -= self._gap_below(index, T) * self.scene.plane[:3]
        return T

    def settled(self, index: int, T_world_part: np.ndarray) -> Float[np.ndarray, "4 4"]:
        """Exactly level and on its support if it nearly is, since noise would have it hover and rock."""
        T, up = T_world_part.copy(), self.scene.plane[:3]
        own_up = T[:3, :3] @ self.scene.Ts_world_part[index, :3, :3].T @ up
        if own_up @ up > LEVEL_COSINE:
            T[:3, :3] = Rotation.align_vectors(up, own_up)[0].as_matrix() @ T[:3, :3]
        if (gap_m := self._gap_below(index, T)) > RESTING_M:
            return T_world_part
        T[:3, 3] -= max(gap_m, -2 * RESTING_M) * up
        return T

    def _gap_below(self, index: int, T_world_part: np.ndarray) -> float:
        """Between the shapes as they were rebuilt, which are what a model sees."""
        plane, likeness = self.scene.plane, self.likenesses[index]
        surface, points = likeness.relief.rebuilt, transform(T_world_part, likeness.relief.rebuilt.points)
        # A part that was rebuilt a little into the table rests there.
        sunk_m = min(0, (transform(self.scene.Ts_world_part[index], surface.points) @ plane[:3]).min() + plane[3])
        gap_m = (points @ plane[:3]).min() + plane[3] - sunk_m
        under = points[surface.normals @ T_world_part[:3, :3].T @ plane[:3] < -0.7]
        for other in self.neighbours(index, T_world_part[:3, 3], likeness.radius_m + gap_m):
            found = probe(self.scene.fields, other, self.Ts_world_part[other], under)
            gap_m = found[found[:, 1:] @ plane[:3] > 0.8, 0].min(initial=gap_m)
        return float(gap_m)

    def _hand_bodies(self, centre: np.ndarray, radius_m: float) -> list[int]:
        near = np.linalg.norm(self.Ts_world_tool[:, :3, 3] - centre, axis=1) < radius_m + HAND_M
        return np.flatnonzero(near[hand_fields(self.scene.robot).grippers]).tolist()
