"""A training run: its recipe, and the folder that lets it go on after a stop."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import torch
from pydantic import BaseModel, ValidationError

from physeval_model.errors import InputError
from physeval_model.imagination.checkpoint import MODEL_FILE, Card, Model, save_model, upgraded
from physeval_model.tensor_files import read_tensors, write_tensors

STATE_FILE = "training.safetensors"
LOG_FILE = "loss.csv"


@dataclass(frozen=True)
class Recipe:
    steps: tuple[int, int]
    """Of stage 1 and of stage 2."""
    batch: int
    learning_rate: float = 2e-3
    weight_decay: float = 0.05
    rollout_chunks: int = 8
    """With 1, every reference is the recording's."""
    round_steps: int = 300
    """The network is rolled out afresh after this many steps."""
    reuse: int = 6
    """How often each sample is trained on, on average."""
    seed: int = 0

    @property
    def round_samples(self) -> int:
        return max(self.batch, self.batch * min(self.round_steps, max(self.steps)) // self.reuse)

    def learning_rate_at(self, step: int, total: int) -> float:
        """Up, level, then down over the last half. While it is level, a run can be given more steps."""
        return self.learning_rate * min((step + 1) / min(100, 1 + total // 10), 1, 2 * (total - step) / total)


class _Saved(BaseModel):
    format: Literal[1] = 1
    card: Card
    stage: int


class Run:
    def __init__(self, folder: Path, model: Model, episodes: int) -> None:
        self.folder, self.model, self.steps = folder, model, [0, 0]
        self._episodes, self._stage = episodes, -1
        self._tensors: dict[str, torch.Tensor] = {}
        if (folder / STATE_FILE).exists():
            self._resume(folder / STATE_FILE)
        elif (folder / MODEL_FILE).exists():
            raise InputError(f"{folder} holds a model but no {STATE_FILE} to go on from. Train into another folder.")
        elif any(model.card.steps):
            # A trained model is fine-tuned through its contact path, on the trunk that it has.
            self.steps = [model.card.steps[0], 0]

    def restore(self, optimisers: Sequence[torch.optim.Optimizer], stage: int) -> None:
        for index, optimiser in enumerate(optimisers if stage == self._stage else ()):
            state: dict[int, dict[str, torch.Tensor]] = {}
            for name, tensor in self._tensors.items():
                if name.startswith(f"optimiser{index}/"):
                    _, parameter, key = name.split("/")
                    state.setdefault(int(parameter), {})[key] = tensor
            optimiser.load_state_dict({**optimiser.state_dict(), "state": state})

    def save(self, optimisers: Sequence[torch.optim.Optimizer], stage: int) -> None:
        self.model.card = self.model.card.model_copy(update={"steps": tuple(self.steps), "episodes": self._episodes})
        tensors = {f"network/{name}": weight for name, weight in self.model.network.state_dict().items()}
        for index, optimiser in enumerate(optimisers):
            for parameter, state in optimiser.state_dict()["state"].items():
                tensors |= {f"optimiser{index}/{parameter}/{key}": value for key, value in state.items()}
        write_tensors(self.folder / STATE_FILE, tensors, _Saved(card=self.model.card, stage=stage))
        save_model(self.model, self.folder)

    def log(self, stage: int, loss: float) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        with (self.folder / LOG_FILE).open("a") as file:
            file.write(("" if file.tell() else "stage,step,loss\n") + f"{stage + 1},{self.steps[stage]},{loss:.5f}\n")

    def _resume(self, path: Path) -> None:
        self._tensors, description = read_tensors(path)
        try:
            saved = _Saved.model_validate_json(description)
        except ValidationError as error:
            raise InputError(f"{path} is not a training state that this version of PhysEval reads.") from error
        if saved.card.config != self.model.card.config:
            raise InputError(
                f"{self.folder} holds a run of another model: {saved.card.config}. Train into another folder."
            )
        self.model.card, self._tensors = upgraded(saved.card, self._tensors)
        self.steps, self._stage = list(saved.card.steps), saved.stage
        weights = {k.removeprefix("network/"): v for k, v in self._tensors.items() if k.startswith("network/")}
        self.model.network.load_state_dict(weights)
