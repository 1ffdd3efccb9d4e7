"""One camera's picture at one moment, in the forms that calibration reads."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import cv2
import numpy as np
from jaxtyping import Bool, Float

from physeval_model.geometry.camera import Camera
from physeval_model.geometry.planes import large_planes, plane_band_m, plane_distances
from physeval_model.world import View

FURTHEST_M = 3.0
FAINTEST_TEXTURE = 3.0
"""In grey levels. What is fainter is mostly the sensor's noise."""


@dataclass(frozen=True, eq=False)
class Shot:
    name: str
    """Of its camera."""
    moment: int
    """Shots of one moment show the same things in the same places."""
    label: str
    joints: Float[np.ndarray, " joint"]
    camera: Camera
    view: View
    """Rectified."""
    original: "Shot | None" = None
    _sizes: dict[int, "Shot"] = field(default_factory=dict, init=False)

    def resized(self, width: int) -> "Shot":
        """Never larger. A pixel that straddles a jump in depth gets none."""
        if width >= self.camera.width:
            return self
        if width not in self._sizes:
            camera = self.camera.resized((width, max(4, round(self.camera.height * width / self.camera.width))))
            depth_m = self.view.depth_m
            share, first, second, rgb = (
                cv2.resize(image, camera.size, interpolation=cv2.INTER_AREA)
                for image in (np.sign(depth_m), depth_m, depth_m * depth_m, self.view.rgb)
            )
            mean_m, square_m2 = first / (share + 1e-9), second / (share + 1e-9)
            even = square_m2 - mean_m**2 < np.square(mean_m * np.float32(1.5 / camera.fx + 0.003))
            view = View(rgb, np.where((share > 0.5) & even, mean_m, np.float32(0)))
            self._sizes[width] = replace(self, camera=camera, view=view, original=self.original or self)
        return self._sizes[width]

    @cached_property
    def points(self) -> Float[np.ndarray, "height width 3"]:
        return self.camera.unproject(self.view.depth_m)

    @cached_property
    def near(self) -> Bool[np.ndarray, "height width"]:
        """Where there is depth that is precise enough to use."""
        return (self.view.depth_m > 0) & (self.view.depth_m < FURTHEST_M)

    @cached_property
    def distance_m(self) -> float:
        """To what it mostly shows."""
        depth_m = self.view.depth_m[::4, ::4]
        return float(np.median(depth_m[depth_m > 0])) if depth_m.any() else FURTHEST_M

    @cached_property
    def planes(self) -> Float[np.ndarray, "plane 4"]:
        if self.original is not None:
            return self.original.planes
        small = self.resized(80)
        return large_planes(small.points[small.near], 1 / (small.camera.fx * small.camera.fy))

    @cached_property
    def standing(self) -> Bool[np.ndarray, "height width"]:
        """All but tables and walls, which a flat side of the robot would fit anywhere."""
        return self.near & (plane_distances(self.points, self.planes) > 1.3 * plane_band_m(self.view.depth_m))

    @cached_property
    def normals(self) -> Float[np.ndarray, "height width 3"]:
        """Towards the camera, and 0 beside holes and jumps."""
        span = 2 if self.camera.width > 200 else 1
        depth_m = np.exp(cv2.bilateralFilter(np.log(self.view.depth_m + np.float32(1e-6)), 2 * span + 1, 0.015, 2.0))
        points = np.pad(self.camera.unproject(depth_m), ((span, span), (span, span), (0, 0)))
        across = points[span:-span, 2 * span :] - points[span:-span, : -2 * span]
        down = points[2 * span :, span:-span] - points[: -2 * span, span:-span]
        normals = np.cross(down, across)
        even = np.maximum(abs(across[..., 2]), abs(down[..., 2])) < depth_m * min(8 * span / self.camera.fx, 0.2)
        return normals * ((even & self.near) / (np.linalg.norm(normals, axis=-1) + 1e-30))[..., None]

    @cached_property
    def texture(self) -> Float[np.ndarray, "height width 3"]:
        """Detail of about unit contrast, whatever the exposure, and its slopes along columns and rows."""
        grey = cv2.GaussianBlur(cv2.cvtColor(self.view.rgb, cv2.COLOR_RGB2GRAY).astype(np.float32), (0, 0), 0.8)
        detail = grey - cv2.GaussianBlur(grey, (0, 0), 2.5)
        detail /= np.sqrt(cv2.GaussianBlur(detail * detail, (0, 0), 2.5) + FAINTEST_TEXTURE**2)
        return np.dstack([detail, *np.gradient(detail)[::-1]])
