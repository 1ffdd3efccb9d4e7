"""Drawing the twin with MuJoCo's renderer, through our pinhole cameras."""

import functools
import threading
import weakref
from collections.abc import Mapping
from typing import Any

import mujoco
import numpy as np

from physeval_model.geometry.camera import Camera
from physeval_model.geometry.poses import pose
from physeval_model.robot.robot import Robot
from physeval_model.twin.layout import MAX_THINGS, RIM_PIECES, Layout, Look, Solid
from physeval_model.twin.model import GEOM_TYPES, geom_size
from physeval_model.twin.opengl import open_context
from physeval_model.twin.room import TABLE, room_solids
from physeval_model.twin.simulation import Moments
from physeval_model.twin.stage import Finish, build_stage
from physeval_model.world import View

NEAR_M, FAR_M = 0.01, 12.0


class Renderer:
    """One for all scenes of a robot, since uploading meshes and textures takes longer than drawing them.

    Any thread may draw. They take turns, and none keeps the OpenGL context between calls.
    """

    def __init__(self, robot: Robot, finish: Finish | None = None) -> None:
        self._mounts = robot.cameras
        self._model, self._links = build_stage(robot, finish or Finish())
        self._data = mujoco.MjData(self._model)
        mujoco.mj_forward(self._model, self._data)
        # MuJoCo moves each mesh to its centre of mass.
        self._Ts_link_geom = pose(self._data.geom_xmat.reshape(-1, 3, 3), self._data.geom_xpos)[:-1]
        self._scene = mujoco.MjvScene(self._model, self._model.ngeom + 8 + MAX_THINGS * (RIM_PIECES + 1))
        self._lock = threading.Lock()
        self._opengl = open_context()
        with self._opengl.as_current():
            self._context = mujoco.MjrContext(self._model, mujoco.mjtFontScale.mjFONTSCALE_50)
        self._context.readDepthMap = mujoco.mjtDepthMap.mjDEPTH_ZEROFAR
        weakref.finalize(self, _free, self._opengl, self._context)

    def draw(self, layout: Layout, moment: Moments, cameras: Mapping[str, Camera]) -> dict[str, View]:
        with self._lock, self._opengl.as_current():
            self._arrange(layout, moment)
            return {
                name: self._view(camera, self._mounts[name].pose(moment.Ts_world_link))
                for name, camera in cameras.items()
            }

    def _arrange(self, layout: Layout, moment: Moments) -> None:
        model, data, look = self._model, self._data, layout.look
        Ts_world_geom = moment.Ts_world_link[self._links] @ self._Ts_link_geom
        data.geom_xpos[:-1], data.geom_xmat[:-1] = Ts_world_geom[:, :3, 3], Ts_world_geom[:, :3, :3].reshape(-1, 9)
        model.geom_matid[-1], model.mat_rgba[:, :3] = look.table_texture, look.table_rgb
        self._light(look)
        everything = mujoco.mjtCatBit.mjCAT_ALL
        mujoco.mjv_updateScene(model, data, mujoco.MjvOption(), None, mujoco.MjvCamera(), everything, self._scene)
        self._scene.flags[:] = 0
        self._scene.flags[mujoco.mjtRndFlag.mjRND_CULL_FACE] = 1
        self._scene.flags[mujoco.mjtRndFlag.mjRND_SHADOW] = look.shadows

        poses = dict(zip((body.name for body in layout.bodies), moment.Ts_world_body, strict=True))
        for thing in layout.things:
            T_world_thing = poses.get(thing.name, thing.T_world_thing)
            for solid in thing.solids():
                self._add(solid, T_world_thing, solid.rgb or thing.rgb)
        things_end = self._scene.ngeom
        # The slab is a little lower than its textured top, which it would otherwise flicker through.
        self._add(TABLE, pose(np.eye(3), np.array([0, 0, -0.001])), look.table_rgb)
        for index, solid in enumerate(room_solids()):
            self._add(solid, np.eye(4), look.wall_rgb if index else look.floor_rgb)
        # Decor casts no shadows, which saves filling the shadow map with it.
        for index in range(things_end, self._scene.ngeom if look.shadows else 0):
            self._scene.geoms[index].category = mujoco.mjtCatBit.mjCAT_DECOR

    def _light(self, look: Look) -> None:
        model, data = self._model, self._data
        model.light_active[:] = np.arange(model.nlight) <= len(look.lights)
        model.light_ambient[0] = look.ambient
        for index, light in enumerate(look.lights, 1):
            direction = np.array(light.direction) / (np.linalg.norm(light.direction) + 1e-12)
            model.light_diffuse[index] = light.strength
            data.light_xdir[index], data.light_xpos[index] = direction, TABLE.T_thing_solid[:3, 3] - 1.5 * direction

    def _add(self, solid: Solid, T_world_thing: np.ndarray, rgb: tuple[float, float, float]) -> None:
        T, geom = T_world_thing @ solid.T_thing_solid, self._scene.geoms[self._scene.ngeom]
        rgba = np.array([*rgb, 1], np.float32)
        mujoco.mjv_initGeom(geom, GEOM_TYPES[solid.shape], geom_size(solid), T[:3, 3], T[:3, :3].flatten(), rgba)
        geom.category, geom.transparent = mujoco.mjtCatBit.mjCAT_DYNAMIC, 0
        self._scene.ngeom += 1

    def _view(self, camera: Camera, T_world_optical: np.ndarray) -> View:
        width, height = camera.size
        for eye in self._scene.camera:
            eye.pos, eye.forward, eye.up = T_world_optical[:3, 3], T_world_optical[:3, 2], -T_world_optical[:3, 1]
            eye.frustum_near, eye.frustum_far = NEAR_M, FAR_M
            # The image's edges are half a pixel beyond the outermost pixel centres.
            eye.frustum_top = NEAR_M * (camera.cy + 0.5) / camera.fy
            eye.frustum_bottom = NEAR_M * (camera.cy + 0.5 - height) / camera.fy
            eye.frustum_center = NEAR_M * (width / 2 - camera.cx - 0.5) / camera.fx
            eye.frustum_width = NEAR_M * width / 2 / camera.fx
        context, viewport = self._context, mujoco.MjrRect(0, 0, width, height)
        if width > context.offWidth or height > context.offHeight:
            mujoco.mjr_resizeOffscreen(max(width, context.offWidth), max(height, context.offHeight), context)
        mujoco.mjr_setBuffer(mujoco.mjtFramebuffer.mjFB_OFFSCREEN, context)
        mujoco.mjr_render(viewport, self._scene, context)
        rgb, nearness = np.empty((height, width, 3), np.uint8), np.empty((height, width), np.float32)
        mujoco.mjr_readPixels(rgb, nearness, viewport, context)
        # The buffer is linear in 1 / depth, from 0 at the far plane to 1 at the near one. Its first row is the lowest.
        depth_m = (nearness > 0) / (nearness * np.float32(1 / NEAR_M - 1 / FAR_M) + np.float32(1 / FAR_M))
        return View(rgb[::-1].copy(), depth_m[::-1].copy())


@functools.lru_cache(maxsize=16)
def renderer_for(robot: Robot) -> Renderer:
    return Renderer(robot)


def _free(opengl: Any, context: mujoco.MjrContext) -> None:
    # With another context current, MuJoCo would delete that one's meshes.
    with opengl.as_current():
        context.free()
    opengl.free()
