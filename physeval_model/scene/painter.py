"""Drawing a reconstructed scene and the robot, wherever the parts and the joints now are."""

from collections.abc import Callable
from functools import cached_property, lru_cache

import cv2
import numpy as np
from jaxtyping import Float

from physeval_model.geometry.camera import Camera
from physeval_model.geometry.drawing import UNLIT, Canvas, Layer, Light, as_words, reciprocal
from physeval_model.geometry.threads import in_parallel
from physeval_model.scene.backdrop import room_mesh, table_mesh
from physeval_model.scene.filling import fill
from physeval_model.scene.lighting import DIRECTIONS
from physeval_model.scene.livery import robot_as_seen
from physeval_model.scene.scene import Scene
from physeval_model.scene.sighting import grown, robot_layer
from physeval_model.scene.skins import skinned
from physeval_model.world import Size, View

BRIGHTEST_GAIN = 1.25


class Painter:
    """A fixed camera keeps its own photograph wherever nothing has moved. A moving camera sees meshes."""

    def __init__(self, scene: Scene) -> None:
        self.scene, self._Ts_world_start = scene, scene.Ts_world_part
        self._robot, self.light = robot_as_seen(scene)
        # A robot darker than its URDF says nothing about the parts, so they take only the light's direction.
        light = self.light.scaled(BRIGHTEST_GAIN / (self.light.on(DIRECTIONS).max(axis=0) + 1e-6))
        self._part_light = Light(np.maximum(light.ambient, 0.15), light.directions, light.gains)
        skins = in_parallel(lambda index: skinned(scene, index, self._part_light), range(len(scene.parts)))
        self._parts = Layer([[mesh] for mesh in skins])
        self._labels = {name: self._covered(name) for name in scene.sightings}
        self._empty = dict(zip(scene.sightings, in_parallel(self._emptied, scene.sightings), strict=True))
        self._plate: Callable[[str, Size, bytes], tuple[np.ndarray, np.ndarray]] = lru_cache(8)(self._make_plate)

    def view(self, name: str, camera: Camera, Ts_world_link: np.ndarray, Ts_world_part: np.ndarray) -> View:
        canvas = self.scenery(name, camera, Ts_world_link, Ts_world_part)
        canvas.paint(self._robot, Ts_world_link, self.light)
        return canvas.view()

    def scenery(
        self,
        name: str,
        camera: Camera,
        Ts_world_link: Float[np.ndarray, "link 4 4"],
        Ts_world_part: Float[np.ndarray, "part 4 4"],
        coloured: bool = True,
    ) -> Canvas:
        """All but the robot."""
        mount = self.scene.robot.cameras[name]
        if mount.fixed:
            drawn = (Ts_world_part != self._Ts_world_start).any(axis=(1, 2))
            words, nearness = self._plate(name, camera.size, drawn.tobytes())
            canvas = Canvas(camera, mount.pose(Ts_world_link), nearness.copy(), words.copy() if coloured else None)
        else:
            drawn, (backdrop, colour) = None, self._backdrop
            canvas = Canvas.blank(camera, mount.pose(Ts_world_link))
            canvas.words = np.full(canvas.nearness.shape, colour) if coloured else None
            canvas.paint(backdrop, np.eye(4)[None], UNLIT if coloured else None)
        canvas.paint(self._parts, Ts_world_part, self._part_light if coloured else None, drawn)
        return canvas

    @cached_property
    def _backdrop(self) -> tuple[Layer, np.uint32]:
        """The table and the room, and the colour of what no camera saw."""
        scene = self.scene
        meshes = [room_mesh(sighting, self._empty[name], scene.table) for name, sighting in scene.sightings.items()]
        known = {n: s.robot | scene.on_table(n) | grown(self._labels[n] >= 0, 3) for n, s in scene.sightings.items()}
        room = [s.rgb[::4, ::4][~known[n][::4, ::4]] for n, s in scene.sightings.items()]
        colour = np.median(np.concatenate([*room, [[128, 128, 128]]]), axis=0).astype(np.uint8)
        layer = Layer([[*meshes, *([table_mesh(scene, scene.table, self._labels)] if scene.table else [])]])
        return layer, as_words(colour[None, None])[0, 0]

    def _covered(self, name: str) -> np.ndarray:
        """The scene's labels, and the pixels of each part that had no usable depth."""
        sighting, labels = self.scene.sightings[name], self.scene.labels[name]
        faces = Canvas.blank(sighting.camera, sighting.T_world_camera).draw(self._parts, self.scene.Ts_world_part, None)
        drawn = np.append(self._parts.body_of_face, -1)[faces]
        return np.where((labels >= 0) | sighting.robot, labels, drawn)

    def _emptied(self, name: str) -> View:
        """A camera's first view, with the robot and the parts filled in from around them."""
        sighting, table = self.scene.sightings[name], self.scene.table
        parts = grown(self._labels[name] >= 0, 3)
        hidden = sighting.halo | parts
        nearness = reciprocal(sighting.depth_m)
        behind = fill(nearness, ~hidden & (nearness > 0))
        if table is not None:
            # Nothing that was hidden stands above the table where a part stood, or near enough to it to be table.
            plane = table.plane @ sighting.T_world_camera
            on_plane = (sighting.camera.unproject(np.ones_like(nearness)) @ (plane[:3] / -plane[3])).astype(np.float32)
            behind = np.where(parts | (np.abs(behind - on_plane) < 0.15 * on_plane), np.maximum(on_plane, 0), behind)
        # The robot was in front of whatever it hid.
        robot = Canvas.blank(sighting.camera, sighting.T_world_camera)
        robot.paint(robot_layer(self.scene.robot), self.scene.robot.link_poses(self.scene.joints), None)
        behind = np.where(robot.nearness > 0, np.minimum(behind, robot.nearness * np.float32(0.9999)), behind)
        return View(fill(sighting.rgb, ~(sighting.robot | parts)), reciprocal(np.where(hidden, behind, nearness)))

    def _make_plate(self, name: str, size: Size, moved: bytes) -> tuple[np.ndarray, np.ndarray]:
        """Colour and nearness of a fixed camera's picture without the robot and the parts that have moved."""
        sighting, empty = self.scene.sightings[name], self._empty[name]
        gone = np.append(np.frombuffer(moved, bool), False)[self._labels[name]]
        staying = (self._labels[name] >= 0) & ~gone
        vacated = grown(gone, 3) & ~staying
        hidden = sighting.robot | vacated
        rgb = cv2.copyTo(empty.rgb, hidden.view(np.uint8), sighting.rgb.copy())
        nearness = reciprocal(np.where(sighting.halo | vacated, empty.depth_m, sighting.depth_m))
        # What the robot or a moved part hid of the other parts comes from their meshes.
        whole = Canvas(sighting.camera, sighting.T_world_camera, nearness.copy(), as_words(rgb))
        whole.paint(self._parts, self._Ts_world_start, self._part_light, ~np.frombuffer(moved, bool))
        rgb = cv2.copyTo(whole.rgb, hidden.view(np.uint8), rgb)
        return (
            as_words(cv2.resize(rgb, size, interpolation=cv2.INTER_AREA)),
            cv2.resize(np.where(hidden, whole.nearness, nearness), size, interpolation=cv2.INTER_NEAREST_EXACT),
        )
