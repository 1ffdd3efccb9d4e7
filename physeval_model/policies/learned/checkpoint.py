"""A policy's checkpoint: one safetensors file, whose metadata says what it was taught."""

from functools import lru_cache
from pathlib import Path
from typing import Literal, NamedTuple

from pydantic import BaseModel, ValidationError

from physeval_model.bundled import SHARE
from physeval_model.errors import InputError
from physeval_model.policies.learned.network import Network
from physeval_model.tensor_files import read_tensors, write_tensors
from physeval_model.user_folder import expanded

POLICIES = SHARE / "config" / "policies"
CHECKPOINTS = "early", "middle", "late"


class Card(BaseModel):
    format: Literal[1] = 1
    tasks: tuple[str, ...]
    episodes: int
    """Demonstrations of each task."""
    seed: int
    step: int


class Checkpoint(NamedTuple):
    card: Card
    network: Network

    def save(self, path: Path) -> None:
        write_tensors(path, {name: weight.half() for name, weight in self.network.state_dict().items()}, self.card)


def checkpoint_path(name: str | Path) -> Path:
    """The file of a bundled checkpoint, or the file itself."""
    path = POLICIES / f"{name}.safetensors" if name in CHECKPOINTS else expanded(name)
    if not path.is_file():
        raise InputError(f"Checkpoint '{name}' is neither a file nor a bundled one ({', '.join(CHECKPOINTS)}).")
    return path


def read_checkpoint(name: str | Path) -> Checkpoint:
    path = checkpoint_path(name).resolve()
    return _read(path, path.stat().st_mtime_ns)


@lru_cache(maxsize=16)
def _read(path: Path, modified_ns: int) -> Checkpoint:
    weights, description = read_tensors(path)
    try:
        card = Card.model_validate_json(description)
        network = Network(len(card.tasks))
        network.load_state_dict(weights)
    except (ValidationError, RuntimeError) as error:
        raise InputError(
            f"{path} is not a policy that this version of PhysEval reads: {' '.join(str(error).split())[:300]}"
        ) from error
    if not all(weight.isfinite().all() for weight in weights.values()):
        raise InputError(f"{path} has weights that are not finite.")
    return Checkpoint(card, network.requires_grad_(False))
