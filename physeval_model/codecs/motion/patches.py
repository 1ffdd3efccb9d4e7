"""Cutting hands and parts into the patches of surface that tokens stand for."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int

from physeval_model.controls.hands import PALM, hand_fields
from physeval_model.geometry.fields import Fields, join_fields
from physeval_model.geometry.mesh import spread, surface_points
from physeval_model.geometry.poses import invert, transform
from physeval_model.robot.robot import Robot
from physeval_model.scene.scene import Scene

PATCHES = 8
POINTS = 32
DENSE_POINTS = 128
"""On a patch of a long part, where a finger would fit between fewer."""
LONG_M, LONG_RATIO, END_M = 0.14, 2.5, 0.015
TIP_M = 0.018
PALM_DEPTH_M = 0.03
LEVER_M = 0.03
HAND_KINDS = 0, 0, 1, 0, 0, 1, 2, 2
"""Each finger has two patches at its tip and one above them; the palm has two."""


class Shapes(NamedTuple):
    """Parts, each in its own frame."""

    fields: Fields
    points: Float[np.ndarray, "part patch point 3"]
    """A patch's first point is its corner, the furthest from the part's middle. Its first `POINTS` cover it."""
    radii: Float[np.ndarray, " part"]
    levers: Float[np.ndarray, " part"]
    """How much a turn matters, in metres a radian. A ball's does not."""
    spans: Float[np.ndarray, "part 3"]
    """From a long part's middle to near its end; zeros for the others."""

    @property
    def is_ball(self) -> Bool[np.ndarray, " part"]:
        return self.levers == 0


class Hands(NamedTuple):
    fields: Fields
    links: Int[np.ndarray, " body"]
    tags: Int[np.ndarray, " body"]
    """Bit 3 × gripper + role."""
    points: Float[np.ndarray, "gripper patch point 3"]
    """Each in the frame of its own body."""
    bodies: Int[np.ndarray, "gripper patch point"]
    arms: Bool[np.ndarray, "gripper joint"]
    """The joints that move each palm."""
    openings: Int[np.ndarray, " gripper"]


def part_shapes(scene: Scene) -> Shapes:
    """A part's patches are its octants, so that each corner of a box has a token."""
    points = np.zeros((len(scene.parts), PATCHES, DENSE_POINTS, 3))
    for part, patches in zip(scene.parts, points, strict=True):
        surface = surface_points([part.mesh], 4000)
        octants = (surface > 0) @ (1, 2, 4)
        for octant in range(PATCHES):
            patches[octant] = patch = surface[_chosen(surface, octants == octant, DENSE_POINTS)]
            patches[octant, :POINTS] = patch[np.argsort(-np.linalg.norm(patch[:POINTS], axis=1))]
    radii = np.linalg.norm(points, axis=-1).max(axis=(1, 2), initial=0)
    levers = np.maximum(radii / 2, LEVER_M) * [not part.is_ball for part in scene.parts]
    halves = np.abs(points).max(axis=(1, 2), initial=0)
    long = halves > np.maximum(LONG_RATIO * np.median(halves, axis=1, keepdims=True), LONG_M / 2)
    return Shapes(scene.fields, points, radii, levers, long * (halves - END_M))


def join_shapes(shapes: Sequence[Shapes]) -> tuple[Shapes, Int[np.ndarray, "scene part"]]:
    """All in one, and each scene's parts as indices into it, padded with −1."""
    counts = np.array([len(s.radii) for s in shapes])
    slots = np.arange(max(counts.max(), 1))
    indices = np.where(slots < counts[:, None], (np.cumsum(counts) - counts)[:, None] + slots, -1)
    fields, *arrays = zip(*shapes, strict=True)
    return Shapes(join_fields(fields), *map(np.concatenate, arrays)), indices


@cache
def hand_shapes(robot: Robot) -> Hands:
    found = hand_fields(robot)
    shut = np.zeros(len(robot.joint_names))
    Ts_world_link = robot.link_poses(shut)
    points = np.zeros((len(robot.grippers), PATCHES, POINTS, 3))
    bodies = np.zeros(points.shape[:-1], np.int64)
    for index, T_world_tool in enumerate(robot.tool_poses(Ts_world_link)):
        own = np.flatnonzero(found.grippers == index)
        clouds = [surface_points(found.meshes[body], 6000) for body in own]
        Ts_tool_body = invert(T_world_tool) @ Ts_world_link[found.links[own]]
        tool = np.concatenate([transform(T, cloud) for T, cloud in zip(Ts_tool_body, clouds, strict=True)])
        body = np.repeat(own, [len(cloud) for cloud in clouds])
        role, (x, y, z) = found.roles[body], tool.T
        front = (role == PALM) & (z > z[role == PALM].max(initial=-1) - PALM_DEPTH_M)
        regions = [
            (role == side) & r
            for side in (0, 1)
            for r in ((z > -TIP_M) & (x < 0), (z > -TIP_M) & (x >= 0), z <= -TIP_M)
        ]
        for patch, region in enumerate([*regions, front & (y < 0), front & (y >= 0)]):
            chosen = _chosen(tool, region)
            points[index, patch], bodies[index, patch] = np.concatenate(clouds)[chosen], body[chosen]
    arms = robot.kinematics.arm_joints([gripper.palm for gripper in robot.grippers])
    openings = np.array([gripper.joint for gripper in robot.grippers], np.int64)
    return Hands(found.fields, found.links, 1 << (3 * found.grippers + found.roles), points, bodies, arms, openings)


def _chosen(points: np.ndarray, region: np.ndarray, count: int = POINTS) -> np.ndarray:
    """Indices spread over a region, or over everything where a shape has nothing in that region."""
    members = np.flatnonzero(region if region.any() else ~region)
    return members[spread(points[members], count)]
