"""A checkpoint: a folder with `model.safetensors`, whose metadata describes the model."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import torch
from accelerate import init_empty_weights
from pydantic import BaseModel, ValidationError

from physeval_model.bundled import SHARE
from physeval_model.codecs.codec import Codec
from physeval_model.codecs.injection import ROUTES
from physeval_model.errors import InputError
from physeval_model.imagination.config import PRESETS, ModelConfig
from physeval_model.network.dit import HybridDiT
from physeval_model.robot.servo_fit import ServoFit
from physeval_model.tensor_files import read_description, read_tensors, stream_tensors
from physeval_model.user_folder import expanded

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
    servos: tuple[ServoFit, ...] = ()
    """Of the robots whose recordings it was trained on. For those robots they take the place of the profile's."""
    recordings: tuple[str, ...] = ()
    """The fingerprints of each recording that it, or a model that it was made from, was trained on."""

    @property
    def trained(self) -> bool:
        """Whether it has learned to follow the action. Stage 1 does not teach that if only the branch is given it."""
        route = ROUTES[self.config.injection]
        return self.steps[1] > 0 or (self.steps[0] > 0 and route.controls != route.deep)


@dataclass
class Model:
    card: Card
    codec: Codec
    network: HybridDiT

    @staticmethod
    def untrained(config: ModelConfig) -> "Model":
        codec = config.build_codec()
        return Model(Card(config=config), codec, _network(config, codec))


def _network(config: ModelConfig, codec: Codec) -> HybridDiT:
    return HybridDiT(config.network, codec.channels, config.sampling_steps > 1)


def empty_network(config: ModelConfig, codec: Codec) -> HybridDiT:
    """Its parameters have shapes, and take no memory."""
    with init_empty_weights(include_buffers=False):
        return _network(config, codec)


def assembled(card: Card, weights: Mapping[str, torch.Tensor], codec: Codec | None = None) -> Model:
    """A weight that has the right dtype is used as it is, with no copy."""
    codec = codec or card.config.build_codec()
    network = empty_network(card.config, codec)
    dtypes = network.dtypes()
    network.load_state_dict({name: weight.to(dtypes.get(name)) for name, weight in weights.items()}, assign=True)
    return Model(card, codec, network)


def upgraded(card: Card, tensors: dict[str, torch.Tensor]) -> tuple[Card, dict[str, torch.Tensor]]:
    """In format 1 the motion codec has fewer contact channels. With zeros for the others, it predicts as before."""
    if card.format == 1 and card.config.codec == "motion":
        stem = card.config.network.heads * card.config.network.head_dim, FORMAT_1_CONTACT_CHANNELS
        more = card.config.build_codec().channels.deep - FORMAT_1_CONTACT_CHANNELS
        tensors = {k: torch.nn.functional.pad(v, (0, more)) if v.shape == stem else v for k, v in tensors.items()}
    return card.model_copy(update={"format": 2}), tensors


def save_model(model: Model, folder: Path, weight: Callable[[str], torch.Tensor] | None = None) -> None:
    """`weight` gives each tensor by name, in place of the network's own."""
    network, small = model.network, model.card.config.network.precision == "float32"
    own = network.state_dict()
    layout = {name: (own[name].shape, torch.half if small else dtype) for name, dtype in network.dtypes().items()}
    model.codec.save(folder)
    stream_tensors(folder / MODEL_FILE, layout, weight or own.__getitem__, model.card)


def model_path(name: str | Path) -> Path:
    """The file of a bundled model, of a checkpoint folder, or the file itself."""
    bundled = {path.parent.name: path for path in MODELS.glob(f"*/{MODEL_FILE}")}
    given = expanded(name)
    path = bundled.get(str(name), given if given.is_file() else given / MODEL_FILE)
    if path.is_file():
        return path
    if preset := PRESETS.get(str(name)):
        base = " --base FOLDER" if preset.wan and not preset.wan.base else ""
        raise InputError(
            f"Preset '{name}' ships untrained. Train it with "
            f"`physeval train --preset {name}{base} --data EPISODES --out MODEL`, and give that folder."
        )
    raise InputError(
        f"Model '{name}' is neither a folder with {MODEL_FILE} nor a bundled model ({', '.join(bundled)})."
    )


def load_model(name: str | Path = DEFAULT_MODEL) -> Model:
    """A model that is fit to predict."""
    path = model_path(name)
    if not (card := read_card(path)).trained:
        lacking = (
            f"has had no step of stage 2, and with injection '{card.config.injection}' it ignores the action until then"
            if any(card.steps)
            else "has had no training step"
        )
        raise InputError(
            f"{path} {lacking}. Let its `physeval train` go on, "
            f"or train it with `physeval train --init {path.parent} --data EPISODES --out FOLDER`."
        )
    return read_model(path)


def read_model(name: str | Path) -> Model:
    """Trained or not."""
    path = model_path(name)
    with _understood(path):
        card, weights = upgraded(read_card(path), read_tensors(path)[0])
        model = assembled(card, weights)
    if bad := [name for name, weight in weights.items() if not weight.isfinite().all()]:
        raise InputError(f"{path} has weights that are not finite, in {bad[0]}.")
    model.codec.restore(path.parent)
    model.network.eval().requires_grad_(False)
    return model


def read_card(path: Path) -> Card:
    with _understood(path):
        return Card.model_validate_json(read_description(path))


@contextmanager
def _understood(path: Path) -> Iterator[None]:
    try:
        yield
    except (ValidationError, RuntimeError) as error:
        raise InputError(
            f"{path} is not a checkpoint that this version of PhysEval reads: {' '.join(str(error).split())[:300]}"
        ) from error
