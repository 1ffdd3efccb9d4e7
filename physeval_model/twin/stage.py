"""The MuJoCo model that is only drawn: the robot's meshes, the table top and the lights."""

from collections import defaultdict
from collections.abc import Sequence

import mujoco
import numpy as np

from physeval_model.geometry.mesh import Mesh
from physeval_model.robot.robot import Robot
from physeval_model.twin.layout import MAX_LIGHTS, TABLE_TEXTURES
from physeval_model.twin.room import TABLE, TEXTURE_SIDE, table_texture


def build_stage(robot: Robot) -> tuple[mujoco.MjModel, list[int]]:
    """The model, and the link of each of its geoms. The last geom is the table top; material i has texture i."""
    spec = mujoco.MjSpec()
    quality = spec.visual.quality
    quality.offsamples, quality.numslices, quality.numstacks, quality.numquads, quality.shadowsize = 0, 48, 12, 1, 2048
    spec.visual.headlight.active = 0
    spec.stat.extent = 1.2
    links = []
    for link, meshes in enumerate(robot.meshes):
        by_colour = defaultdict(list)
        for mesh in meshes:
            by_colour[tuple(mesh.texture.mean(axis=(0, 1)) / 255)].append(mesh)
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
        texture.width, texture.height, texture.data = TEXTURE_SIDE, TEXTURE_SIDE, table_texture(index).tobytes()
        material = spec.add_material(name=str(index), specular=0)
        material.textures[mujoco.mjtTextureRole.mjTEXROLE_RGB] = texture.name
    # The first light is only ambient: MuJoCo takes a light's ambient part away in its shadow.
    for index in range(1 + MAX_LIGHTS):
        light = spec.worldbody.add_light(type=mujoco.mjtLightType.mjLIGHT_DIRECTIONAL, castshadow=index > 0)
        light.diffuse = light.specular = 0, 0, 0
    return spec.compile(), links


def _add_meshes(spec: mujoco.MjSpec, meshes: Sequence[Mesh]) -> mujoco.MjsGeom:
    firsts = np.cumsum([0, *(len(mesh.vertices) for mesh in meshes[:-1])])
    normals = np.concatenate([mesh.normals for mesh in meshes]).reshape(-1, 3)
    joined = spec.add_mesh(name=str(len(spec.meshes)), inertia=mujoco.mjtMeshInertia.mjMESH_INERTIA_SHELL)
    joined.uservert = np.concatenate([mesh.vertices for mesh in meshes]).ravel()
    joined.userface = np.concatenate([mesh.faces + first for mesh, first in zip(meshes, firsts, strict=True)]).ravel()
    joined.usernormal, joined.userfacenormal = normals.ravel(), np.arange(len(normals))
    return spec.worldbody.add_geom(type=mujoco.mjtGeom.mjGEOM_MESH, meshname=joined.name, contype=0, conaffinity=0)
