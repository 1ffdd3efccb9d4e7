"""A checkpoint: a folder with `model.safetensors`, whose metadata describes the model."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import torch
from pydantic import BaseModel, ValidationError

from physeval_model.bundled import SHARE
from physeval_model.codecs.codec import Codec
from physeval_model.errors import InputError
from physeval_model.imagination.config import PRESETS, ModelConfig
from physeval_model.network.dit import HybridDiT
from physeval_model.tensor_files import read_tensors, write_tensors

MODELS = SHARE / "config" / "models"
DEFAULT_MODEL = "mini"
MODEL_FILE = "model.safetensors"
FORMAT_1_CONTACT_CHANNELS = 147


class Card(BaseModel):
    """What a checkpoint says about itself."""

    format: Literal[1, 2] = 2
    config: ModelConfig
    episodes: int = 0
    """How many it was trained on."""
    steps: tuple[int, int] = (0, 0)
    """Training steps taken in stages 1 and 2."""


@dataclass
class Model:
    card: Card
    codec: Codec
    network: HybridDiT

    @staticmethod
    def untrained(config: ModelConfig) -> "Model":
        codec = config.build_codec()
        return Model(Card(config=config), codec, HybridDiT(config.network, codec.channels, config.sampling_steps > 1))


def upgraded(card: Card, tensors: dict[str, torch.Tensor]) -> tuple[Card, dict[str, torch.Tensor]]:
    """In format 1 the motion codec has fewer contact channels. With zeros for the others, it predicts as before."""
    if card.format == 1 and card.config.codec == "motion":
        stem = card.config.network.heads * card.config.network.head_dim, FORMAT_1_CONTACT_CHANNELS
        more = card.config.build_codec().channels.deep - FORMAT_1_CONTACT_CHANNELS
        tensors = {k: torch.nn.functional.pad(v, (0, more)) if v.shape == stem else v for k, v in tensors.items()}
    return card.model_copy(update={"format": 2}), tensors


def save_model(model: Model, folder: Path) -> None:
    write_tensors(folder / MODEL_FILE, {k: v.half() for k, v in model.network.state_dict().items()}, model.card)


def model_path(name: str | Path) -> Path:
    """The file of a bundled model, of a checkpoint folder, or the file itself."""
    bundled = {path.parent.name: path for path in MODELS.glob(f"*/{MODEL_FILE}")}
    given = Path(name).expanduser()
    path = bundled.get(str(name), given if given.is_file() else given / MODEL_FILE)
    if path.is_file():
        return path
    if str(name) in PRESETS:
        raise InputError(
            f"Preset '{name}' ships untrained. Train it with `physeval train --preset {name}`, and give that folder."
        )
    raise InputError(
        f"Model '{name}' is neither a folder with {MODEL_FILE} nor a bundled model ({', '.join(bundled)})."
    )


def load_model(name: str | Path = DEFAULT_MODEL) -> Model:
    path = model_path(name)
    weights, description = read_tensors(path)
    try:
        card, weights = upgraded(Card.model_validate_json(description), weights)
        model = Model.untrained(card.config)
        model.network.load_state_dict(weights)
    except (ValidationError, RuntimeError) as error:
        raise InputError(
            f"{path} is not a checkpoint that this version of PhysEval reads: {' '.join(str(error).split())[:300]}"
        ) from error
    if bad := [name for name, weight in weights.items() if not weight.isfinite().all()]:
        raise InputError(f"{path} has weights that are not finite, in {bad[0]}.")
    model.card = card
    model.network.eval().requires_grad_(False)
    return model
