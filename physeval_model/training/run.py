"""A training run's folder, which lets it go on after a stop as if there had been none."""

import gc
import logging
from functools import partial
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError
from torch import Tensor

from physeval_model.errors import InputError
from physeval_model.imagination.checkpoint import (
    MODEL_FILE,
    Card,
    Model,
    assembled,
    empty_network,
    read_card,
    save_model,
    upgraded,
)
from physeval_model.tensor_files import read_description, read_tensors, stream_tensors
from physeval_model.training.learner import WEIGHTS, Learner
from physeval_model.training.lora import is_adapter, merged
from physeval_model.training.memory import Memory, Stored, remove_unused
from physeval_model.training.recipe import Optimiser, Recipe
from physeval_model.training.sharding import gathered
from physeval_model.training.team import team

STATE_FILE, MEMORY_FOLDER = "training.safetensors", "memory"
MEMORY_ROUNDS = 12

log = logging.getLogger(__name__)


class _Saved(BaseModel):
    format: Literal[1, 2] = 2
    card: Card
    stage: int
    inherited: int = 0
    optimiser: Optimiser = "muon"
    lora_rank: int = 0
    memory: Stored | None = None
    unlogged: list[tuple[float, float]] = []


class Run:
    def __init__(self, folder: Path, model: Model, recipe: Recipe, episodes: int) -> None:
        self.folder, self.model, self.recipe, self._episodes = folder, model, recipe, episodes
        self.inherited = model.card.steps[0]
        """Steps of stage 1 that a model to be fine-tuned came with."""
        self.steps = [self.inherited, 0]
        self.unlogged: list[tuple[float, float]] = []
        """The loss and the gradient's norm of each step that is not in the curves yet."""
        self._saved: _Saved | None = None
        if (folder / STATE_FILE).exists():
            self._resume(folder / STATE_FILE)
        elif (folder / MODEL_FILE).exists():
            raise InputError(f"{folder} holds a model but no {STATE_FILE} to go on from. Train into another folder.")

    def memory(self) -> Memory:
        if self._saved and self._saved.memory:
            if memory := Memory.restored(self.folder / MEMORY_FOLDER, self._saved.memory):
                return memory
            log.warning("Files of %s are gone, so the run goes on with new samples.", self.folder / MEMORY_FOLDER)
        return Memory(MEMORY_ROUNDS * self.recipe.round_samples)

    def learner(self, stage: int) -> Learner:
        going_on = self._saved is not None and self._saved.stage == stage
        self.reload(merge=not going_on)
        if team().device.type == "cuda":
            gc.collect()  # The last stage's network has cycles, and two do not fit.
        return Learner(self.model, self.recipe, stage, self._tensors() if going_on else None)

    def reload(self, merge: bool = True) -> None:
        """Gives the model a plain network with the weights last saved, in place of one that a learner has had."""
        if self._saved:
            saved = self._weights()
            weights = {name: merged(saved, name) if merge else saved[name] for name in saved if not is_adapter(name)}
            self.model.network = assembled(self.model.card, weights, self.model.codec).network

    def save(self, learner: Learner, memory: Memory) -> None:
        self.model.card = self.model.card.model_copy(update={"steps": tuple(self.steps), "episodes": self._episodes})
        tensors, needed = learner.state(), team().is_main_process and self.recipe.stages_left(self.steps)
        self._saved = _Saved(
            card=self.model.card,
            stage=learner.stage,
            inherited=self.inherited,
            optimiser=self.recipe.optimiser,
            lora_rank=self.recipe.lora_rank,
            memory=memory.store(self.folder / MEMORY_FOLDER) if needed else None,
            unlogged=self.unlogged,
        )
        if team().is_main_process:
            layout = {name: (tensor.shape, tensor.dtype) for name, tensor in tensors.items()}
            stream_tensors(self.folder / STATE_FILE, layout, lambda name: gathered(tensors[name]), self._saved)
        else:
            for tensor in tensors.values():
                gathered(tensor)
        self.publish()

    def publish(self) -> None:
        """Brings the rest of the folder up to the state file, which a kill may have left ahead of it."""
        model, path = self.model, self.folder / MODEL_FILE
        if self._saved and team().is_main_process:
            if not path.exists() or read_card(path).steps != model.card.steps:
                shapes = Model(model.card, model.codec, empty_network(model.card.config, model.codec))
                save_model(shapes, self.folder, partial(merged, self._weights()))
            remove_unused(self.folder / MEMORY_FOLDER, self._saved.memory)
        team().wait_for_everyone()

    def _tensors(self) -> dict[str, Tensor]:
        assert self._saved
        return upgraded(self._saved.card, read_tensors(self.folder / STATE_FILE)[0])[1]

    def _weights(self) -> dict[str, Tensor]:
        return {k.removeprefix(WEIGHTS): v for k, v in self._tensors().items() if k.startswith(WEIGHTS)}

    def _resume(self, path: Path) -> None:
        try:
            saved = _Saved.model_validate_json(read_description(path))
        except ValidationError as error:
            raise InputError(f"{path} is not a training state that this version of PhysEval reads.") from error
        if saved.card.config != self.model.card.config:
            raise InputError(
                f"{self.folder} holds a run of another model: {saved.card.config}. Train into another folder."
            )
        began, given = ((of.optimiser, of.lora_rank) for of in (saved, self.recipe))
        if saved.stage in self.recipe.stages_left(saved.card.steps) and began != given:
            raise InputError(
                f"Stage {saved.stage + 1} of the run in {self.folder} began with {began[0]} and --lora-rank "
                f"{began[1]}, and cannot go on with {given[0]} and --lora-rank {given[1]}."
            )
        self.model.card, self._saved = upgraded(saved.card, {})[0], saved
        self.steps, self.inherited, self.unlogged = list(saved.card.steps), saved.inherited, saved.unlogged
