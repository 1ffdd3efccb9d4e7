"""DINOv2, which describes each patch of a picture."""

import hashlib
from collections.abc import Sequence
from functools import cache
from importlib.util import find_spec
from typing import TypeAlias

import cv2
import numpy as np
import torch
from jaxtyping import Float, UInt8
from torch.nn.functional import normalize

from physeval_model.errors import InputError
from physeval_model.user_folder import expanded

Picture: TypeAlias = UInt8[np.ndarray, "height width 3"]

GRID = 23, 17
"""Patches across and down. A picture of any shape is stretched to fill them."""
MEAN, DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
COLOUR_WEIGHT = 3.0
DARK = 30
"""Added to a patch's brightness, so that black has no hue."""


def require_transformers() -> None:
    if find_spec("transformers") is None:
        raise InputError("The learned judge needs transformers, from the `judge` extra: pip install transformers")


class Backbone:
    def __init__(self, name: str) -> None:
        """`name` is a folder, or a model's name on the Hugging Face hub."""
        require_transformers()
        from transformers import AutoConfig, AutoModel
        from transformers.utils import logging

        logging.disable_progress_bar()
        folder = expanded(name)
        self.name = str(folder.resolve()) if folder.is_dir() else name
        try:
            config = AutoConfig.from_pretrained(self.name, trust_remote_code=False)
            if config.model_type != "dinov2":
                raise ValueError(f"it is a '{config.model_type}' model")
            model = AutoModel.from_pretrained(self.name, config=config, use_safetensors=True, trust_remote_code=False)
        except Exception as error:  # The hub's client and the loader have dozens of their own, with no common base.
            raise InputError(
                f"Cannot load '{name}' as a DINOv2 model, from a folder or the Hugging Face hub: "
                f"{' '.join(str(error).split())[:300]}"
            ) from error
        self.fingerprint = hashlib.sha256(model.embeddings.cls_token.detach().half().numpy().tobytes()).hexdigest()[:16]
        """Tells other weights under the same name."""
        native = any(torch.cpu.get_capabilities().get(flag) for flag in ("avx512_bf16", "amx_bf16"))
        self._model = model.eval().to(torch.bfloat16 if native else torch.float32)
        self._size = GRID[0] * config.patch_size, GRID[1] * config.patch_size

    @torch.no_grad()
    def describe(self, pictures: Sequence[Picture]) -> Float[torch.Tensor, "picture patch feature"]:
        """Unit vectors. DINOv2 all but ignores colour, by which instructions name things, so each patch's is added."""
        pixels = torch.from_numpy(np.stack([_resized(picture, self._size) for picture in pictures])) / 255
        pixels = ((pixels - torch.tensor(MEAN)) / torch.tensor(DEVIATION)).permute(0, 3, 1, 2)
        features = self._model(pixels.to(self._model.dtype)).last_hidden_state[:, 1:].float()
        colours = torch.from_numpy(np.stack([_resized(picture, GRID) for picture in pictures])).flatten(1, 2).float()
        colours /= colours.sum(-1, keepdim=True) + DARK
        colours -= colours.median(1, keepdim=True).values
        return normalize(torch.cat([normalize(features, dim=-1), COLOUR_WEIGHT * colours], -1), dim=-1).half()


@cache
def open_backbone(name: str) -> Backbone:
    """The judges of one process share it."""
    return Backbone(name)


def _resized(picture: Picture, size: tuple[int, int]) -> Picture:
    return cv2.resize(picture, size, interpolation=cv2.INTER_AREA if picture.shape[1] > size[0] else cv2.INTER_CUBIC)
