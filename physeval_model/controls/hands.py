"""Distance fields of the grippers' links."""

from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

import numpy as np
import trimesh
from jaxtyping import Int

from physeval_model.geometry.fields import Fields, build_field, join_fields
from physeval_model.geometry.mesh import Mesh
from physeval_model.geometry.poses import invert, transform
from physeval_model.geometry.threads import in_parallel
from physeval_model.robot.gripper import Gripper
from physeval_model.robot.robot import Robot

PALM = 2
"""The role of a palm's links. Fingers have role 0 on the tool's −y side, and 1 on the other."""
FIXED_FINGER_M = 0.06
"""Opposite a lone jaw, the palm counts as a finger up to this far behind the tips."""


class HandFields(NamedTuple):
    fields: Fields
    links: Int[np.ndarray, " body"]
    grippers: Int[np.ndarray, " body"]
    roles: Int[np.ndarray, " body"]
    meshes: tuple[tuple[Mesh, ...], ...]
    """Of each body, in its link's frame."""


class _Body(NamedTuple):
    link: int
    role: int
    meshes: tuple[Mesh, ...]


@cache
def hand_fields(robot: Robot) -> HandFields:
    found = [(i, body) for i, gripper in enumerate(robot.grippers) for body in _bodies(robot, gripper) if body.meshes]
    links, grippers, roles = np.array([(b.link, i, b.role) for i, b in found], np.int64).reshape(-1, 3).T.copy()
    meshes = tuple(body.meshes for _, body in found)
    return HandFields(join_fields(in_parallel(build_field, meshes)), links, grippers, roles, meshes)


def _bodies(robot: Robot, gripper: Gripper) -> Iterator[_Body]:
    if len(gripper.fingers) > 1:
        for role, links in enumerate([*gripper.fingers, gripper.palm_links]):
            yield from (_Body(link, role, robot.meshes[link]) for link in links)
        return
    joints = robot.home.copy()
    joints[gripper.joint] = robot.upper[gripper.joint]
    Ts_world_link = robot.link_poses(joints)
    Ts_tool_link = invert(Ts_world_link[gripper.palm] @ gripper.T_palm_tool) @ Ts_world_link
    (jaw,) = gripper.fingers
    side = int(sum(transform(Ts_tool_link[n], m.vertices)[:, 1].sum() for n in jaw for m in robot.meshes[n]) > 0)
    yield from (_Body(link, side, robot.meshes[link]) for link in jaw)
    for link in gripper.palm_links:
        beyond = Ts_tool_link[link, 2] + (0, 0, 0, FIXED_FINGER_M)
        for role, plane in (1 - side, beyond), (PALM, -beyond):
            yield _Body(link, role, tuple(piece for mesh in robot.meshes[link] if (piece := _above(mesh, plane))))


def _above(mesh: Mesh, plane: np.ndarray) -> Mesh | None:
    """A field needs a closed surface, so a mesh that the plane cuts gives the hull of its piece."""
    heights_m = mesh.vertices @ plane[:3] + plane[3]
    if heights_m.max() < 0.001 or heights_m.min() > -0.001:
        return mesh if heights_m.mean() > 0 else None
    piece = trimesh.intersections.slice_faces_plane(mesh.vertices, mesh.faces, plane[:3], -plane[3] * plane[:3])[0]
    hull = trimesh.convex.convex_hull(piece)
    return Mesh.build(hull.vertices, hull.faces, mesh.texture[0, 0])
