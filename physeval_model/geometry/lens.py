"""Lens distortion. Scenes are rebuilt and drawn in a pinhole camera, and a lens takes views to and from it."""

from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import NamedTuple

import cv2
import numpy as np
from jaxtyping import Bool, Float

from physeval_model.geometry.camera import Camera
from physeval_model.world import Size, View

COEFFICIENT_COUNTS = {"plumb_bob": (4, 5), "rational_polynomial": (8, 12, 14), "equidistant": (4,)}
LEAST_ZOOM = 0.5
"""A pinhole that held all of a fisheye's field would have no pixels left for its middle."""
NEGLIGIBLE_PX = 0.5
_PRECISION = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 100, 1e-4)


class Warp(NamedTuple):
    """Where each pixel comes from in another image of the same size."""

    sources: Float[np.ndarray, "height width 2"]
    unseen: Bool[np.ndarray, "height width"]
    """The pixels that the other image does not show."""

    def sample(self, image: np.ndarray, interpolation: int = cv2.INTER_NEAREST) -> np.ndarray:
        return cv2.remap(image, self.sources, None, interpolation, borderMode=cv2.BORDER_REPLICATE)  # type: ignore[call-overload]

    def view(self, view: View) -> View:
        depth_m = np.nan_to_num(view.depth_m.astype(np.float32), copy=False, posinf=0)
        # Across an edge or a hole, a blend of depths would be a point in mid-air.
        edge = cv2.morphologyEx(depth_m, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)) > 0.02 * depth_m
        on_edge = self.sample(edge.view(np.uint8)).view(bool)
        depth_m = np.where(on_edge, self.sample(depth_m), self.sample(depth_m, cv2.INTER_LINEAR))
        depth_m[self.unseen] = 0
        return View(self.sample(view.rgb, cv2.INTER_LINEAR), depth_m)


@dataclass(frozen=True)
class Lens:
    """A camera as a `CameraInfo` describes it."""

    raw: Camera
    """Its size and its matrix K, which alone do not project into its images."""
    model: str = "plumb_bob"
    coefficients: tuple[float, ...] = ()

    @cached_property
    def distorts(self) -> bool:
        if not self.coefficients:
            return False
        pixels = _lattice(self.raw)
        rays = (pixels - (self.raw.cx, self.raw.cy)) / (self.raw.fx, self.raw.fy)
        return not np.abs(self.pixels(rays) - pixels).max() < NEGLIGIBLE_PX

    @cached_property
    def pinhole(self) -> Camera:
        """Of the same size and principal point, and zoomed so as just to hold all that the lens sees."""
        if not self.distorts or not len(self._field):
            return self.raw
        middle, offsets = np.array([self.raw.cx, self.raw.cy]), self._field * (self.raw.fx, self.raw.fy)
        room = np.where(offsets < 0, middle, np.subtract(self.raw.size, 1) - middle)
        zoom = max(LEAST_ZOOM, float((np.abs(room) / (np.abs(offsets) + 1e-9)).min()))
        return replace(self.raw, fx=zoom * self.raw.fx, fy=zoom * self.raw.fy)

    @cached_property
    def coverage(self) -> float:
        """The share of the raw image that the pinhole holds."""
        if not self.distorts:
            return 1.0
        seen = _inside(self.pinhole.project(np.insert(self._field, 2, 1, axis=1)), self.raw.size)
        return float(seen.sum() / len(_lattice(self.raw)))

    def pixels(self, rays: Float[np.ndarray, "n 2"]) -> Float[np.ndarray, "n 2"]:
        """Where the directions (x, y, 1) fall in the raw image."""
        K, D = self.raw.matrix, np.array(self.coefficients or (0.0,) * 4)
        if self.model == "equidistant":
            return cv2.fisheye.distortPoints(rays[None], K, D)[0]
        return cv2.projectPoints(np.insert(rays, 2, 1, axis=1), np.zeros(3), np.zeros(3), K, D)[0][:, 0]

    def rays(self, pixels: Float[np.ndarray, "n 2"]) -> Float[np.ndarray, "n 2"]:
        """The inverse of `pixels`, where there is one."""
        K, D = self.raw.matrix, np.array(self.coefficients or (0.0,) * 4)
        if self.model == "equidistant":
            return cv2.fisheye.undistortPoints(pixels[None], K, D)[0]
        return cv2.undistortPointsIter(pixels[None], K, D, np.eye(3), np.eye(3), _PRECISION).reshape(-1, 2)

    def rectified(self, view: View) -> View:
        """A raw view of any size, as the pinhole sees it. Beyond the lens's field there is no depth."""
        return self.to_pinhole(view.rgb.shape[1::-1]).view(view) if self.distorts else view  # type: ignore[arg-type]

    def distorted(self, view: View) -> View:
        """A view that was drawn in the pinhole, at any size, as the real camera gives it."""
        return self.to_raw(view.rgb.shape[1::-1]).view(view) if self.distorts else view  # type: ignore[arg-type]

    def to_pinhole(self, size: Size) -> Warp:
        return _to_pinhole(self, size)

    def to_raw(self, size: Size) -> Warp:
        return _to_raw(self, size)

    @cached_property
    def _field(self) -> Float[np.ndarray, "n 2"]:
        """Rays all over the raw image. A polynomial that was fitted to the middle may have none for the corners."""
        pixels = _lattice(self.raw)
        rays = self.rays(pixels)
        return rays[np.abs(self.pixels(rays) - pixels).max(axis=1) < NEGLIGIBLE_PX]


@lru_cache(16)
def _to_pinhole(lens: Lens, size: Size) -> Warp:
    raw, pinhole = lens.raw.resized(size), lens.pinhole.resized(size)
    make = cv2.fisheye.initUndistortRectifyMap if lens.model == "equidistant" else cv2.initUndistortRectifyMap
    sources = np.dstack(make(raw.matrix, np.array(lens.coefficients), np.eye(3), pinhole.matrix, size, cv2.CV_32FC1))
    # Far enough out, a polynomial turns back into the image.
    radii = np.linalg.norm(pinhole.unproject(np.ones(size[::-1], np.float32))[..., :2], axis=-1)
    return Warp(sources, ~_inside(sources, size) | (radii > 1.02 * np.linalg.norm(lens._field, axis=1).max()))


@lru_cache(16)
def _to_raw(lens: Lens, size: Size) -> Warp:
    pixels = np.dstack(np.meshgrid(*map(np.arange, size))).astype(float)
    rays = replace(lens, raw=lens.raw.resized(size)).rays(pixels.reshape(-1, 2))
    sources = lens.pinhole.resized(size).project(np.insert(rays, 2, 1, axis=1)).reshape(pixels.shape)
    warp = Warp(np.clip(np.nan_to_num(sources, nan=-2), -2, np.add(size, 1)).astype(np.float32), np.empty(0, bool))
    strayed = np.abs(warp.sample(_to_pinhole(lens, size).sources, cv2.INTER_LINEAR) - pixels).max(axis=-1) > 1.5
    return warp._replace(unseen=strayed | ~_inside(warp.sources, size))


def _lattice(camera: Camera) -> Float[np.ndarray, "n 2"]:
    return np.dstack(np.meshgrid(*(np.linspace(0, side - 1, 33) for side in camera.size))).reshape(-1, 2)


def _inside(pixels: Float[np.ndarray, "*n 2"], size: Size) -> Bool[np.ndarray, "*n"]:
    return ((pixels >= -0.5) & (pixels <= np.subtract(size, 0.5))).all(axis=-1)
