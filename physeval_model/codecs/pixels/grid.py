"""The pictures that the `pixels` codec predicts, and how they are cut into patches."""

import numpy as np
from jaxtyping import Float
from pydantic import BaseModel, ConfigDict, Field, model_validator

from physeval_model.world import Size


class Grid(BaseModel):
    """Every camera's picture is squeezed to this size, whatever its own."""

    model_config = ConfigDict(extra="forbid", frozen=True)
    width: int = Field(default=32, gt=0, le=512)
    height: int = Field(default=24, gt=0, le=512)
    patch: int = Field(default=4, gt=0, le=32)
    frames: int | None = Field(default=None, gt=0)
    """How many steps of a stride are predicted, if not all. Those between are cross-faded."""
    heatmaps: bool = False
    """Whether contact enters in the paper's colours, rather than as one number a pixel."""
    waves: int = Field(default=0, ge=0, le=16)
    """Octaves of sines and cosines that tell a token where it is. The rotary embedding tells only how far apart."""
    settles: bool = False
    """Whether a fixed camera's pixel that is nearly the start's becomes the start's, so that errors do not add up."""

    @model_validator(mode="after")
    def _holds_whole_patches(self) -> "Grid":
        if self.width % self.patch or self.height % self.patch:
            raise ValueError("width and height must be multiples of patch")
        return self

    @property
    def size(self) -> Size:
        return self.width, self.height

    def patches(self, video: Float[np.ndarray, "camera frame height width channel"]) -> Float[np.ndarray, "token n"]:
        """A token holds one patch of one camera in all the frames, as a video encoder folds time."""
        cameras, frames, _, _, channels = video.shape
        cut = video.reshape(cameras, frames, -1, self.patch, self.width // self.patch, self.patch, channels)
        return cut.transpose(0, 2, 4, 1, 3, 5, 6).reshape(-1, frames * self.patch**2 * channels)

    def video(self, patches: Float[np.ndarray, "token n"], frames: int) -> Float[np.ndarray, "camera frame h w c"]:
        """The inverse of `patches`."""
        rows, columns, channels = self.height // self.patch, self.width // self.patch, patches.shape[1] // frames
        cut = patches.reshape(-1, rows, columns, frames, self.patch, self.patch, channels // self.patch**2)
        return cut.transpose(0, 3, 1, 4, 2, 5, 6).reshape(len(cut), frames, self.height, self.width, -1)

    def positions(self, cameras: int, grippers: int) -> np.ndarray:
        """The cameras side by side, and a token for each gripper in a row beneath them."""
        camera, row, column = np.indices((cameras, self.height // self.patch, self.width // self.patch)).reshape(3, -1)
        rows = np.append(row, np.full(grippers, row.max() + 1))
        columns = np.append(camera * (self.width // self.patch) + column, np.arange(grippers))
        return np.column_stack([np.zeros_like(rows), rows, columns])
