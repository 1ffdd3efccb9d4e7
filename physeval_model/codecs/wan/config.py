"""What defines the `wan-vae` codec."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field, model_validator

Width = Annotated[int, Field(gt=0, le=1024)]


class VaeShape(BaseModel):
    """Under the names that diffusers' `AutoencoderKLWan` gives them. The defaults are Wan 2.2's."""

    model_config = ConfigDict(frozen=True)
    base_dim: Width = 160
    decoder_base_dim: Width | None = 256
    z_dim: Width = 48
    dim_mult: tuple[Annotated[int, Field(gt=0, le=16)], ...] = Field(default=(1, 2, 4, 4), min_length=1, max_length=6)
    num_res_blocks: int = Field(default=2, gt=0, le=8)
    temperal_downsample: tuple[bool, ...] = (False, True, True)
    patch_size: Annotated[int, Field(gt=0, le=16)] | None = 2

    @property
    def pixels(self) -> int:
        """Along one side of a latent."""
        return (self.patch_size or 1) * 2 ** (len(self.dim_mult) - 1)

    @property
    def frames(self) -> int:
        """In each latent but the first, which has one."""
        return 2 ** sum(self.temperal_downsample)


class WanConfig(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)
    tile: int = Field(default=224, ge=16, le=1024)
    """The side of the square that each view is letterboxed into."""
    depth_range_m: tuple[float, float] = (0.08, 1.2)
    vae: VaeShape = VaeShape()
    change_unit: float | None = Field(default=None, gt=0)
    """With a number, later frames' latents, and their controls', are changes from the reference's, in that unit.

    It spares a random trunk learning to copy. A pretrained one can copy, and expects whole latents.
    """
    base: str | None = None
    """The hub name or the folder of the diffusers model that training begins from."""
    vae_sha256: str | None = None
    """Of the base's VAE, once that has been read. Until then the VAE has random weights."""

    @model_validator(mode="after")
    def _has_a_range(self) -> "WanConfig":
        if not 0 < self.depth_range_m[0] < self.depth_range_m[1] <= 2.9:
            raise ValueError("depth_range_m must rise, from above 0 to at most 2.9")
        return self
