"""What defines a model, and the presets."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, model_validator

from physeval_model.codecs.codec import Codec
from physeval_model.codecs.injection import ROUTES, Injection
from physeval_model.codecs.motion.codec import MotionCodec
from physeval_model.codecs.motion.inputs import Extra, Inputs
from physeval_model.codecs.pixels.grid import Grid
from physeval_model.codecs.wan.config import VaeShape, WanConfig
from physeval_model.network.dit import NetworkConfig


class ModelConfig(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)
    codec: Literal["motion", "pixels", "wan-vae"]
    injection: Injection = "hybrid"
    network: NetworkConfig
    stride: int = Field(gt=0, le=64)
    rate_hz: float = Field(default=30.0, gt=0)
    """The camera rate of the episodes that it learns from."""
    sampling_steps: int = Field(default=1, gt=0, le=1000)
    grid: Grid | None = None
    """The size of the pictures and patches of the `pixels` codec."""
    wan: WanConfig | None = None
    """The mosaic, the VAE and the base of the `wan-vae` codec."""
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

    @model_validator(mode="after")
    def _fits_the_vae(self) -> "ModelConfig":
        if (self.codec == "wan-vae") != (self.wan is not None):
            raise ValueError("the wan-vae codec needs `wan`, and no other takes it")
        if self.wan:
            vae, (frames, rows, columns) = self.wan.vae, self.network.patch
            if frames != 1 or not 0 < rows == columns:
                raise ValueError(f"the patch is {self.network.patch}, and must be a square of one frame")
            if self.wan.tile % (rows * vae.pixels) or self.stride % vae.frames:
                raise ValueError(f"the tile must be a multiple of {rows * vae.pixels}, and the stride of {vae.frames}")
            if self.sampling_steps == 1:
                raise ValueError("the wan-vae codec is trained to denoise, so sampling_steps must be 2 or more")
        return self

    def injected(self, injection: Injection) -> "ModelConfig":
        """Where the branch goes, the trunk gets its blocks, so that every injection has a network of one size.

        A trunk that comes from a base keeps its size.
        """
        network = self.network
        if ROUTES[self.injection].deep and not ROUTES[injection].deep and not self.wan:
            network = network.model_copy(update={"layers": network.layers + network.context_layers})
        return self.model_copy(update={"injection": injection, "network": network})

    def build_codec(self) -> Codec:
        """A video codec is imported only for a model that has it: Wan's VAE brings diffusers, which takes seconds."""
        route = ROUTES[self.injection]
        if self.wan:
            from physeval_model.codecs.wan.codec import WanCodec
            from physeval_model.codecs.wan.instructions import Instructions

            instructions = Instructions(self.wan.base, self.network.text_dim, self.network.text_words)
            return WanCodec(self.stride, self.wan, self.network.patch[1], route, instructions)
        if self.grid is None:
            return MotionCodec(self.stride, Inputs(route, self.without))
        from physeval_model.codecs.pixels.codec import PixelsCodec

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
    "wan-5b": ModelConfig(
        codec="wan-vae",
        stride=8,
        sampling_steps=30,
        wan=WanConfig(base="Wan-AI/Wan2.2-TI2V-5B-Diffusers"),
        network=NetworkConfig(
            layers=30,
            context_layers=15,
            heads=24,
            head_dim=128,
            ffn_dim=14336,
            freq_dim=256,
            text_dim=4096,
            text_words=512,
            patch=(1, 2, 2),
            predicts="velocity",
            precision="bfloat16",
        ),
    ),
    "wan-small": ModelConfig(
        codec="wan-vae",
        stride=8,
        sampling_steps=2,
        wan=WanConfig(
            tile=32,
            change_unit=0.15,
            vae=VaeShape(
                base_dim=32,
                decoder_base_dim=32,
                z_dim=24,
                dim_mult=(1,),
                num_res_blocks=1,
                temperal_downsample=(),
                patch_size=4,
            ),
        ),
        network=NetworkConfig(layers=2, context_layers=1, heads=4, head_dim=32, ffn_dim=256, patch=(1, 4, 4)),
    ),
    "wan-tiny": ModelConfig(
        codec="wan-vae",
        stride=8,
        sampling_steps=4,
        wan=WanConfig(tile=32, vae=VaeShape(base_dim=4, decoder_base_dim=4, z_dim=4, num_res_blocks=1)),
        network=NetworkConfig(
            layers=2,
            context_layers=1,
            heads=2,
            head_dim=12,
            ffn_dim=32,
            text_dim=16,
            text_words=64,
            patch=(1, 2, 2),
            predicts="velocity",
        ),
    ),
}
