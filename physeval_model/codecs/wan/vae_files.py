"""The frozen VAE: built, read from a base, and kept beside a checkpoint."""

import hashlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

import torch
from accelerate import init_empty_weights
from diffusers.models.autoencoders.autoencoder_kl_wan import AutoencoderKLWan
from pydantic import BaseModel, ValidationError
from torch import Tensor

from physeval_model.codecs.vae import Vae
from physeval_model.codecs.wan.base import part_config, part_weights
from physeval_model.codecs.wan.config import VaeShape
from physeval_model.errors import InputError
from physeval_model.tensor_files import read_description, read_tensors, write_tensors

VAE_FILE = "vae.safetensors"


class VaeCard(BaseModel):
    format: Literal[1] = 1
    shape: VaeShape
    latents_mean: list[float]
    latents_std: list[float]

    @staticmethod
    def of(config: Mapping[str, Any]) -> "VaeCard":
        """From diffusers' configuration."""
        return VaeCard.model_validate({**config, "shape": dict(config)})

    @staticmethod
    def unscaled(shape: VaeShape) -> "VaeCard":
        return VaeCard(shape=shape, latents_mean=[0] * shape.z_dim, latents_std=[1] * shape.z_dim)

    def stock(self) -> Any:
        """With random weights."""
        channels = 3 * (self.shape.patch_size or 1) ** 2
        return AutoencoderKLWan(
            **self.shape.model_dump(mode="json"),
            **self.model_dump(include={"latents_mean", "latents_std"}),
            is_residual=True,
            in_channels=channels,
            out_channels=channels,
            scale_factor_spatial=self.shape.pixels,
            scale_factor_temporal=self.shape.frames,
        )


def base_vae(folder: Path) -> Vae:
    config = part_config(folder, "AutoencoderKLWan")
    if not config.get("is_residual"):
        raise InputError(f"{folder} holds Wan 2.1's kind of VAE, with is_residual false. It must be Wan 2.2's kind.")
    try:
        return _assembled(VaeCard.of(config), part_weights(folder))
    except (ValueError, RuntimeError) as error:
        raise InputError(f"{folder} is not a whole Wan VAE: {' '.join(str(error).split())[:300]}") from error


def vae_digest(vae: Vae) -> str:
    digest = hashlib.sha256(VaeCard.of(vae.stock.config).model_dump_json().encode())
    for _, weight in sorted(vae.stock.state_dict().items()):
        digest.update(weight.float().cpu().contiguous().numpy().data)
    return digest.hexdigest()


class _Stored(VaeCard):
    sha256: str | None


def save_vae(vae: Vae, sha256: str | None, folder: Path) -> None:
    card, path = _Stored(**dict(VaeCard.of(vae.stock.config)), sha256=sha256), folder / VAE_FILE
    if sha256 and path.exists() and read_description(path) == card.model_dump_json():
        return
    if sha256 and vae_digest(vae) != sha256:
        raise InputError(f"{path} cannot be written from a VAE that has been rounded for speed. Load the model again.")
    write_tensors(path, vae.stock.state_dict(), card)


def read_vae(sha256: str | None, folder: Path) -> Vae:
    """Latents mean nothing to another VAE, so only the one that the network was trained with will do."""
    if not (path := folder / VAE_FILE).is_file():
        raise InputError(f"{path} is missing. A checkpoint of the wan-vae codec is its whole folder.")
    weights, description = read_tensors(path)
    try:
        vae = _assembled(VaeCard.model_validate_json(description), weights)
    except (ValidationError, RuntimeError) as error:
        raise InputError(f"{path} is not a VAE that this version of PhysEval reads.") from error
    if sha256 and (found := vae_digest(vae)) != sha256:
        raise InputError(f"{path} is VAE {found[:12]}, but the model was trained with VAE {sha256[:12]}.")
    return vae


def _assembled(card: VaeCard, weights: Mapping[str, Tensor]) -> Vae:
    if {len(card.latents_mean), len(card.latents_std)} != {card.shape.z_dim}:
        raise RuntimeError(f"latents_mean and latents_std must have {card.shape.z_dim} numbers each.")
    with init_empty_weights():
        stock = card.stock()
    # Copies, since a CPU's sums depend on alignment, and a tensor mapped from a file may have any.
    stock.load_state_dict({name: weight.to(torch.float32, copy=True) for name, weight in weights.items()}, assign=True)
    return Vae(stock.eval().requires_grad_(False))
