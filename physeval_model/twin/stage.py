"""The MuJoCo model that is only drawn: the robot's meshes, the table top and the lights."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import fast_simplification
import mujoco
import numpy as np
from jaxtyping import UInt8

from physeval_model.geometry.mesh import Mesh
from physeval_model.robot.robot import Robot
from physeval_model.twin.layout import MAX_LIGHTS, TABLE_TEXTURES, Rgb
from physeval_model.twin.room import TABLE, table_texture

THRIFTY_FACES = 2000


class Finish(NamedTuple):
    """How a place looks where that is not as the URDF and the layout say."""

    link_rgbs: Sequence[Rgb] | None = None
    table_print: UInt8[np.ndarray, "side side 3"] | None = None
    """It stands in for the first of the table's textures."""
    thrifty: bool = False
    """Shadows make MuJoCo draw each mesh three times. This halves the finest, and shrinks the shadow map."""


def build_stage(robot: Robot, finish: Finish) -> tuple[mujoco.MjModel, list[int]]:
    """The model, and the link of each of its geoms. The last geom is the table top; material i has texture i."""
    spec = mujoco.MjSpec()
    quality = spec.visual.quality
    quality.offsamples, quality.numslices, quality.numstacks, quality.numquads = 0, 48, 12, 1
    quality.shadowsize, spec.visual.map.shadowclip = (512, 0.6) if finish.thrifty else (2048, 1)
    spec.visual.headlight.active = 0
    spec.stat.extent = 1.2
    links = []
    for link, meshes in enumerate(robot.meshes):
        by_colour = defaultdict(list)
        for mesh in meshes:
            rgb = finish.link_rgbs[link] if finish.link_rgbs else tuple(mesh.texture.mean(axis=(0, 1)) / 255)
            by_colour[rgb].append(_coarser(mesh) if finish.thrifty else mesh)
        for rgb, alike in by_colour.items():
            _add_meshes(spec, alike).rgba = (*rgb, 1)
            links.append(link)

    corners = np.array([[-1, -1, 1], [1, -1, 1], [1, 1, 1], [-1, 1, 1]])
    vertices = corners * TABLE.half_size_m + TABLE.T_thing_solid[:3, 3]
    _add_meshes(spec, [Mesh.build(vertices, np.array([[0, 1, 2], [0, 2, 3]]), np.full(3, 255))])
    top = spec.meshes[-1]
    top.usertexcoord, top.userfacetexcoord = (corners[:, :2].ravel() + 1) / 2, top.userface
    for index in range(TABLE_TEXTURES):
        texture = spec.add_texture(name=str(index), type=mujoco.mjtTexture.mjTEXTURE_2D, nchannel=3)
        image = table_texture(index) if index or finish.table_print is None else finish.table_print
        (texture.height, texture.width), texture.data = image.shape[:2], image.tobytes()
        material = spec.add_material(name=str(index), specular=0)
        material.textures[mujoco.mjtTextureRole.mjTEXROLE_RGB] = texture.name
    # The first light is only ambient: MuJoCo takes a light's ambient part away in its shadow.
    for index in range(1 + MAX_LIGHTS):
        light = spec.worldbody.add_light(type=mujoco.mjtLightType.mjLIGHT_DIRECTIONAL, castshadow=index > 0)
        light.diffuse = light.specular = 0, 0, 0
    return spec.compile(), links


def _coarser(mesh: Mesh) -> Mesh:
    if len(mesh.faces) <= THRIFTY_FACES:
        return mesh
    vertices, faces = fast_simplification.simplify(mesh.vertices, mesh.faces, target_count=THRIFTY_FACES)
    return Mesh.build(vertices, faces, mesh.texture)


def _add_meshes(spec: mujoco.MjSpec, meshes: Sequence[Mesh]) -> mujoco.MjsGeom:
    firsts = np.cumsum([0, *(len(mesh.vertices) for mesh in meshes[:-1])])
    normals = np.concatenate([mesh.normals for mesh in meshes]).reshape(-1, 3)
    joined = spec.add_mesh(name=str(len(spec.meshes)), inertia=mujoco.mjtMeshInertia.mjMESH_INERTIA_SHELL)
    joined.uservert = np.concatenate([mesh.vertices for mesh in meshes]).ravel()
    joined.userface = np.concatenate([mesh.faces + first for mesh, first in zip(meshes, firsts, strict=True)]).ravel()
    joined.usernormal, joined.userfacenormal = normals.ravel(), np.arange(len(normals))
    return spec.worldbody.add_geom(type=mujoco.mjtGeom.mjGEOM_MESH, meshname=joined.name, contype=0, conaffinity=0)
