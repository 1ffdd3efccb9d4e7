"""What defines a model, and the presets."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, model_validator

from physeval_model.codecs.codec import Codec
from physeval_model.codecs.injection import ROUTES, Injection
from physeval_model.codecs.motion.codec import MotionCodec
from physeval_model.codecs.motion.inputs import Extra, Inputs
from physeval_model.codecs.pixels.codec import PixelsCodec
from physeval_model.codecs.pixels.grid import Grid
from physeval_model.network.dit import NetworkConfig


class ModelConfig(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)
    codec: Literal["motion", "pixels"]
    injection: Injection = "hybrid"
    network: NetworkConfig
    stride: int = Field(gt=0, le=64)
    rate_hz: float = Field(default=30.0, gt=0)
    """The camera rate of the episodes that it learns from."""
    sampling_steps: int = Field(default=1, gt=0, le=1000)
    grid: Grid | None = None
    """The size of the pictures and patches of the `pixels` codec."""
    without: tuple[Extra, ...] = ()
    """Inputs of the `motion` codec, beyond the paper's, that this model is not given."""

    @model_validator(mode="after")
    def _can_sample(self) -> "ModelConfig":
        if self.codec == "motion" and self.sampling_steps != 1:
            raise ValueError("the motion codec predicts in one sampling step")
        if (self.codec == "pixels") != (self.grid is not None):
            raise ValueError("the pixels codec needs a grid, and no other takes one")
        if self.grid and self.stride % (self.grid.frames or 1):
            raise ValueError("the stride must be a multiple of the grid's frames")
        return self

    def injected(self, injection: Injection) -> "ModelConfig":
        """Where the branch goes, the trunk gets its blocks, so that every injection has a network of one size."""
        network = self.network
        if ROUTES[self.injection].deep and not ROUTES[injection].deep:
            network = network.model_copy(update={"layers": network.layers + network.context_layers})
        return self.model_copy(update={"injection": injection, "network": network})

    def build_codec(self) -> Codec:
        route = ROUTES[self.injection]
        if self.grid is None:
            return MotionCodec(self.stride, Inputs(route, self.without))
        return PixelsCodec(self.stride, self.grid, route)


PRESETS = {
    "mini": ModelConfig(
        codec="motion", stride=2, network=NetworkConfig(layers=1, context_layers=4, heads=4, head_dim=32, ffn_dim=256)
    ),
    "tiny": ModelConfig(
        codec="motion", stride=2, network=NetworkConfig(layers=2, context_layers=1, heads=2, head_dim=32, ffn_dim=128)
    ),
    "pixels": ModelConfig(
        codec="pixels",
        stride=8,
        grid=Grid(width=64, height=48, patch=8, frames=1, heatmaps=True, waves=4, settles=True),
        network=NetworkConfig(layers=2, context_layers=2, heads=4, head_dim=32, ffn_dim=256),
    ),
}
