"""The pinhole camera. As in ROS, x is right, y down, z forward, and pixel centres are at whole numbers."""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Float

from physeval_model.world import Size


@dataclass(frozen=True)
class Camera:
    width: int
    height: int
    fx: float
    fy: float
    cx: float
    cy: float

    @property
    def size(self) -> Size:
        return self.width, self.height

    @property
    def intrinsics(self) -> tuple[float, float, float, float]:
        return float(self.fx), float(self.fy), float(self.cx), float(self.cy)

    @property
    def matrix(self) -> Float[np.ndarray, "3 3"]:
        return np.array([[self.fx, 0, self.cx], [0, self.fy, self.cy], [0, 0, 1]], float)

    def resized(self, size: Size | None) -> "Camera":
        """The same field of view on another number of pixels."""
        if size is None or size == self.size:
            return self
        x, y = size[0] / self.width, size[1] / self.height
        return Camera(*size, self.fx * x, self.fy * y, (self.cx + 0.5) * x - 0.5, (self.cy + 0.5) * y - 0.5)

    def project(self, points_camera: Float[np.ndarray, "*n 3"]) -> Float[np.ndarray, "*n 2"]:
        """Column and row of each point. Points behind the camera land far outside the image."""
        depth_m = np.maximum(points_camera[..., 2:], 1e-9)
        return points_camera[..., :2] / depth_m * (self.fx, self.fy) + (self.cx, self.cy)

    def unproject(self, depth_m: Float[np.ndarray, "height width"]) -> Float[np.ndarray, "height width 3"]:
        """Each pixel's point in the optical frame."""
        x = (np.arange(self.width, dtype=np.float32) - self.cx) / self.fx
        y = (np.arange(self.height, dtype=np.float32) - self.cy) / self.fy
        return np.stack([depth_m * x, depth_m * y[:, None], depth_m], axis=-1)
