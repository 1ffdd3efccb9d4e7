"""The renderer: layers of rigid bodies, drawn onto a canvas, with no GL."""

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np
from jaxtyping import Float, Int, UInt8, UInt32

from physeval_model.geometry.camera import Camera
from physeval_model.geometry.mesh import Mesh
from physeval_model.geometry.packs import pack
from physeval_model.geometry.raster import rasterise, reciprocals
from physeval_model.geometry.shading import Surface
from physeval_model.world import View


class Light(NamedTuple):
    """Ambient light and distant lamps, as gains on red, green and blue."""

    ambient: Float[np.ndarray, " 3"]
    directions: Float[np.ndarray, "lamp 3"]
    """Towards each lamp, in the world."""
    gains: Float[np.ndarray, "lamp 3"]

    def on(self, normals: Float[np.ndarray, "*n 3"]) -> Float[np.ndarray, "*n 3"]:
        return self.ambient + np.maximum(normals @ self.directions.T, 0) @ self.gains

    def scaled(self, factor: float | np.ndarray) -> "Light":
        return Light(self.ambient * factor, self.directions, self.gains * factor)

    @property
    def lamps(self) -> Float[np.ndarray, "lamp 6"]:
        """As the rasteriser takes it."""
        lamps = np.zeros((len(self.gains) + 1, 6))
        lamps[0, 3:], lamps[1:, :3], lamps[1:, 3:] = self
        return lamps


UNLIT = Light(np.ones(3), np.empty((0, 3)), np.empty((0, 3)))
STUDIO = Light(np.full(3, 0.45), np.array([[-0.36, 0.48, 0.8], [0.6, -0.64, 0.48]]), np.repeat([[0.45], [0.2]], 3, 1))


class Layer:
    """Bodies that are drawn together, each made of any number of meshes."""

    def __init__(self, bodies: Sequence[Sequence[Mesh]]) -> None:
        meshes = [mesh for body in bodies for mesh in body]
        body_of_mesh = np.repeat(np.arange(len(bodies), dtype=np.int32), [len(body) for body in bodies])
        vertex_counts, face_counts = [len(m.vertices) for m in meshes], [len(m.faces) for m in meshes]
        first_vertices = np.cumsum([0, *vertex_counts])[:-1]
        texture_sizes = np.array([m.texture.shape[:2] for m in meshes], np.int32).reshape(-1, 2)
        first_texels = np.cumsum([0, *texture_sizes.prod(axis=1)])[:-1]
        self.vertices = _joined([m.vertices for m in meshes], (3,), np.float32)
        self.faces = _joined([m.faces + first for m, first in zip(meshes, first_vertices, strict=True)], (3,), np.int32)
        self.normals = _joined([m.normals for m in meshes], (3, 3), np.float32)
        self.texels = _joined([m.texels for m in meshes], (3, 2), np.float32)
        self.body_of_vertex = np.repeat(body_of_mesh, vertex_counts)
        self.body_of_face = np.repeat(body_of_mesh, face_counts)
        # One word per texel, so that a pixel reads four words rather than twelve bytes.
        words = [as_words(m.texture).ravel() for m in meshes]
        self.atlas = _joined(words, (), np.uint32)
        self.textures = np.repeat(np.column_stack([first_texels, texture_sizes]).astype(np.int32), face_counts, axis=0)
        """For each face, its texture's place in the atlas, height and width."""
        self.packs = pack(meshes, body_of_mesh)
        self.surface = self._surface()

    def painted(self, colours: UInt8[np.ndarray, "face 3"]) -> "Layer":
        """The same bodies, with a plain colour on each face."""
        layer, count = copy(self), len(colours)
        layer.atlas = np.pad(colours, ((0, 0), (0, 1))).view(np.uint32).ravel()
        layer.textures = np.column_stack([np.arange(count), np.ones((count, 2))]).astype(np.int32)
        layer.surface = layer._surface()
        return layer

    def _surface(self) -> Surface:
        textures = self.textures[self.packs.faces[:, 0]]
        # A texture that is one texel wide has no pair of texels to blend, and counts as plain.
        textures[:, 1] = np.where(textures[:, 2] > 1, textures[:, 1], 1)
        return Surface(self.atlas[self.textures[self.packs.faces, 0]], textures, self.atlas)


def _joined(arrays: list[np.ndarray], shape: tuple[int, ...], dtype: type) -> np.ndarray:
    return np.concatenate([np.empty((0, *shape), dtype), *arrays], dtype=dtype)


_NO_FACES, _NO_COLOURS, _NO_LAMPS = np.empty((0, 0), np.int32), np.empty((0, 0), np.uint32), UNLIT.lamps


@dataclass
class Canvas:
    """One camera's picture while it is drawn."""

    camera: Camera
    T_world_camera: Float[np.ndarray, "4 4"]
    nearness: Float[np.ndarray, "height width"]
    """1 / depth, and 0 where there is nothing."""
    words: UInt32[np.ndarray, "height width"] | None = None
    """Each pixel's RGBA, once there are any colours."""

    @staticmethod
    def blank(camera: Camera, T_world_camera: np.ndarray) -> "Canvas":
        return Canvas(camera, T_world_camera, np.zeros((camera.height, camera.width), np.float32))

    def paint(
        self,
        layer: Layer,
        Ts_world_body: Float[np.ndarray, "body 4 4"],
        light: Light | None,
        shown: np.ndarray | None = None,
        faces: Int[np.ndarray, "height width"] = _NO_FACES,
    ) -> None:
        """Draw what is nearer than the canvas. With no light, only depth is drawn. `shown` picks some of the bodies."""
        shown = np.ones(len(Ts_world_body), bool) if shown is None else shown
        Ts, T_world_camera = np.array(Ts_world_body, float, order="C"), np.array(self.T_world_camera, float, order="C")
        lamps, words = (_NO_LAMPS, _NO_COLOURS) if light is None else (light.lamps, self._words())
        lens = T_world_camera, self.camera.intrinsics
        rasterise(layer.packs, layer.surface, Ts, shown, lamps, *lens, self.nearness, faces, words)

    def draw(
        self,
        layer: Layer,
        Ts_world_body: Float[np.ndarray, "body 4 4"],
        light: Light | None,
        shown: np.ndarray | None = None,
    ) -> Int[np.ndarray, "height width"]:
        """`paint`, and return the layer's face at each pixel, or −1."""
        faces = np.full(self.nearness.shape, -1, np.int32)
        self.paint(layer, Ts_world_body, light, shown, faces)
        return faces

    def _words(self) -> UInt32[np.ndarray, "height width"]:
        if self.words is None:
            self.words = np.zeros(self.nearness.shape, np.uint32)
        return self.words

    @property
    def rgba(self) -> UInt8[np.ndarray, "height width 4"]:
        """Alpha is 0 where nothing has been drawn."""
        return self._words()[..., None].view(np.uint8)

    @property
    def rgb(self) -> UInt8[np.ndarray, "height width 3"]:
        """A copy."""
        return cv2.cvtColor(self.rgba, cv2.COLOR_RGBA2RGB)

    def view(self) -> View:
        return View(self.rgb, reciprocal(self.nearness))


def as_words(rgb: UInt8[np.ndarray, "height width 3"]) -> UInt32[np.ndarray, "height width"]:
    return cv2.cvtColor(rgb, cv2.COLOR_RGB2RGBA).view(np.uint32)[..., 0]


def reciprocal(image: Float[np.ndarray, "height width"]) -> Float[np.ndarray, "height width"]:
    """Depth from nearness, or nearness from depth: 0 stays 0."""
    out = np.empty(image.shape, np.float32)
    reciprocals(np.require(image, np.float32, ["C", "W"]).ravel(), out.ravel())
    return out
