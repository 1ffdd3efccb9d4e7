"""The scene of a start: a table, the parts that stand on it, and a background that never moves."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from jaxtyping import Float, Int

from physeval_model.errors import InputError
from physeval_model.geometry.cloud import Cloud, build_cloud
from physeval_model.geometry.fields import Fields, join_fields
from physeval_model.geometry.threads import in_parallel
from physeval_model.robot.robot import Robot
from physeval_model.scene.misfit import check_fit
from physeval_model.scene.parts import Part, find_parts
from physeval_model.scene.sighting import Sighting, sight
from physeval_model.scene.table import Table, find_table
from physeval_model.world import Start

LEAST_VALID_DEPTH = 0.02
"""The share of some camera's pixels."""
NO_TABLE = np.array([0, 0, 1, 1e3])
"""A plane too far below to matter."""


@dataclass(frozen=True, eq=False)
class Scene:
    robot: Robot
    joints: Float[np.ndarray, " joint"]
    sightings: dict[str, Sighting]
    table: Table | None
    parts: list[Part]
    labels: dict[str, Int[np.ndarray, "height width"]]
    """For each camera, the part at each pixel, or −1."""

    @property
    def plane(self) -> Float[np.ndarray, " 4"]:
        return NO_TABLE if self.table is None else self.table.plane

    @property
    def Ts_world_part(self) -> Float[np.ndarray, "part 4 4"]:
        return np.reshape([part.T_world_part for part in self.parts], (-1, 4, 4))

    @cached_property
    def fields(self) -> Fields:
        return join_fields([part.field for part in self.parts])

    def on_table(self, camera: str) -> np.ndarray:
        sighting = self.sightings[camera]
        if self.table is None:
            return np.zeros_like(sighting.solid)
        return sighting.solid & (np.abs(self.table.heights(sighting.points)) <= self.table.roughness_m)

    @cached_property
    def background(self) -> Cloud:
        """The points that belong to neither the table nor a part."""
        clouds = [s.points[s.solid & ~self.on_table(n) & (self.labels[n] < 0)] for n, s in self.sightings.items()]
        return build_cloud(np.concatenate(clouds))


def reconstruct(robot: Robot, start: Start) -> Scene:
    """From a start's images and joints alone."""
    joints = robot.joint_array(start.joints, f"Start {start.name}")
    Ts_world_link = robot.link_poses(joints)
    seen = in_parallel(lambda name: sight(robot, start, name, Ts_world_link), robot.cameras)
    if all(np.mean(sighting.depth_m > 0) < LEAST_VALID_DEPTH for sighting in seen):
        raise InputError(f"Start {start.name} has no valid depth in any camera. `physeval depth` estimates it.")
    sightings = dict(zip(robot.cameras, seen, strict=True))
    check_fit(robot, start.name, sightings, Ts_world_link)
    if (table := find_table(seen)) is None:
        labels = {name: np.full(sighting.solid.shape, -1, np.int16) for name, sighting in sightings.items()}
        return Scene(robot, joints, sightings, None, [], labels)
    return Scene(robot, joints, sightings, table, *find_parts(sightings, table))
