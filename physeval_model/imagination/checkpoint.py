"""A checkpoint: a folder with `model.safetensors`, whose metadata describes the model."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import torch
from pydantic import BaseModel, ValidationError
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file

from physeval_model.bundled import SHARE
from physeval_model.codecs.codec import Codec
from physeval_model.errors import InputError
from physeval_model.imagination.config import PRESETS, ModelConfig
from physeval_model.network.dit import HybridDiT

MODELS = SHARE / "config" / "models"
DEFAULT_MODEL = "mini"
MODEL_FILE = "model.safetensors"


class Card(BaseModel):
    """What a checkpoint says about itself."""

    format: Literal[1] = 1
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


def write_tensors(path: Path, tensors: dict[str, torch.Tensor], description: BaseModel) -> None:
    """The old file stays until the new one is whole."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_suffix(".partial")
    save_file({k: v.contiguous() for k, v in tensors.items()}, partial, {"physeval": description.model_dump_json()})
    partial.chmod(0o644)
    partial.replace(path)


def read_tensors(path: Path) -> tuple[dict[str, torch.Tensor], str]:
    """The tensors, and their description as JSON."""
    try:
        with safe_open(path, "pt") as file:
            return {name: file.get_tensor(name) for name in file.keys()}, (file.metadata() or {}).get("physeval", "{}")  # noqa: SIM118
    except (OSError, SafetensorError) as error:
        raise InputError(f"{path} is not a whole checkpoint: {error}") from error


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
        card = Card.model_validate_json(description)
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
