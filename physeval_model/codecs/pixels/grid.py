"""The pictures that the `pixels` codec predicts, and how they are cut into patches."""

import cv2
import numpy as np
from jaxtyping import Float
from pydantic import BaseModel, ConfigDict, Field, model_validator

from physeval_model.geometry.drawing import reciprocal
from physeval_model.world import Size, View

DEPTH_DECAY = 1.88
"""Depth is coded as exp(−1.88 × metres), so that near depth gets most of the range."""
LEAST_DEPTH_CODE = 0.004
"""About 3 m. What is further counts as no depth."""
SUPERSAMPLING = 2
"""Pictures are drawn this much larger and averaged, since a finger may be thinner than a pixel."""

Picture = Float[np.ndarray, "height width 4"]
"""Red, green, blue and coded depth, each from 0 to 1."""


class Grid(BaseModel):
    """Every camera's picture is squeezed to this size, whatever its own."""

    model_config = ConfigDict(extra="forbid", frozen=True)
    width: int = Field(default=32, gt=0, le=512)
    height: int = Field(default=24, gt=0, le=512)
    patch: int = Field(default=4, gt=0, le=32)

    @model_validator(mode="after")
    def _holds_whole_patches(self) -> "Grid":
        if self.width % self.patch or self.height % self.patch:
            raise ValueError("width and height must be multiples of patch")
        return self

    @property
    def size(self) -> Size:
        return self.width, self.height

    @property
    def drawn_size(self) -> Size:
        return SUPERSAMPLING * self.width, SUPERSAMPLING * self.height

    def shrunk(self, image: np.ndarray) -> np.ndarray:
        return cv2.resize(image.astype(np.float32), self.size, interpolation=cv2.INTER_AREA)

    def picture(self, view: View) -> Picture:
        # Nearness is what is linear across a flat surface. Holes are left out of its mean.
        nearness = self.shrunk(reciprocal(view.depth_m)) / np.maximum(self.shrunk(view.depth_m > 0), 1e-6)
        return np.dstack([self.shrunk(view.rgb) / 255, np.exp(-DEPTH_DECAY / np.maximum(nearness, 1e-6))])

    def patches(self, video: Float[np.ndarray, "frame camera height width channel"]) -> Float[np.ndarray, "token n"]:
        """A token holds one patch of one camera in all the frames, as a video encoder folds time."""
        frames, cameras, _, _, channels = video.shape
        cut = video.reshape(frames, cameras, -1, self.patch, self.width // self.patch, self.patch, channels)
        return cut.transpose(1, 2, 4, 0, 3, 5, 6).reshape(-1, frames * self.patch**2 * channels)

    def video(self, patches: Float[np.ndarray, "token n"], frames: int) -> Float[np.ndarray, "frame camera h w 4"]:
        """The inverse of `patches`, for pictures."""
        cut = patches.reshape(
            -1, self.height // self.patch, self.width // self.patch, frames, self.patch, self.patch, 4
        )
        return cut.transpose(3, 0, 1, 4, 2, 5, 6).reshape(frames, -1, self.height, self.width, 4)

    def positions(self, cameras: int, grippers: int) -> np.ndarray:
        """The cameras side by side, and a token for each gripper in a row beneath them."""
        camera, row, column = np.indices((cameras, self.height // self.patch, self.width // self.patch)).reshape(3, -1)
        rows = np.append(row, np.full(grippers, row.max() + 1))
        columns = np.append(camera * (self.width // self.patch) + column, np.arange(grippers))
        return np.column_stack([np.zeros_like(rows), rows, columns])


def depth_of(picture: Picture) -> Float[np.ndarray, "height width"]:
    code = picture[..., 3]
    return np.where(code > LEAST_DEPTH_CODE, np.log(np.maximum(code, LEAST_DEPTH_CODE)) / -DEPTH_DECAY, np.float32(0))


def enlarged(picture: Picture, size: Size) -> View:
    """Depth is not blended, so that no surface appears between a thing and what is behind it."""
    rgb = cv2.convertScaleAbs(cv2.resize(picture[..., :3], size, interpolation=cv2.INTER_LINEAR), alpha=255)
    return View(rgb, cv2.resize(depth_of(picture), size, interpolation=cv2.INTER_NEAREST_EXACT))
