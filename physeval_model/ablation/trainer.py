"""Training the rows: one set of episodes, one budget for each codec, and one way to find a learning rate."""

import math
import shutil
import time
from dataclasses import replace
from pathlib import Path
from typing import Literal

import yaml
from pydantic import BaseModel

from physeval_model.ablation.rows import ROWS, Row
from physeval_model.errors import InputError
from physeval_model.evaluation.study.turn import say
from physeval_model.imagination.checkpoint import Model
from physeval_model.recordings.episode import find_episodes
from physeval_model.robot.profile import DEFAULT_PROFILE
from physeval_model.training.loop import train
from physeval_model.training.recipe import Recipe
from physeval_model.training.rehearsal import held_out_loss
from physeval_model.twin.collection import Collection, read_collection
from physeval_model.twin.settings_file import check_unchanged, write_settings
from physeval_model.whole_files import write_whole
from physeval_model.yaml_files import read_yaml

RATE_RATIO, MOST_TRIALS = 2.5, 5
TRIAL_SHARE = 1 / 10
"""Of a row's steps."""
TRIAL_HASTE = TRIAL_SHARE ** (-1 / 3)
"""A shorter run does best at a higher rate, so a trial stands for a rate this much lower than its own."""
HELD_OUT_BATCHES = 42
HELD_OUT_ATTEMPTS, HELD_OUT_STARTS = 4, 3
"""For each start, and for each task."""


class OutOfTime(Exception):
    """What has been done is kept."""


class Settings(BaseModel):
    format: Literal[1] = 1
    data: str
    episodes: int
    budget: float


class Trials(BaseModel):
    format: Literal[1] = 1
    losses: dict[float, float] = {}
    """On held-out episodes, by learning rate."""


class Trainer:
    def __init__(self, data: Path, out: Path, budget: float, deadline: float) -> None:
        self._cache, self._data, self._out, self._budget, self._deadline = out / "cache", data, out, budget, deadline
        episodes = len(find_episodes(data))
        if (collection := read_collection(data)) is None or collection.profile != DEFAULT_PROFILE:
            raise InputError(f"{data} is not a folder that `physeval collect` made with the bundled robot.")
        self._collection: Collection = collection
        settings, path = Settings(data=str(data.resolve()), episodes=episodes, budget=budget), out / "ablation.yaml"
        if path.exists():
            check_unchanged(settings, path, f"The rows in {out} were trained")
        else:
            write_settings(settings, path)

    def folder(self, row: Row) -> Path:
        return self._out / "models" / row.name

    def trained(self, row: Row) -> Model:
        return self._train(row, self._recipe(row, self.learning_rate(row), 1), self.folder(row))

    def learning_rate(self, row: Row) -> float:
        """The best of three, and of further ones for as long as the best is at an end."""
        if not row.tuned:
            return self.learning_rate(ROWS[str(row.versus)])
        tried = {step: self._trial(row, step) for step in (-1, 0, 1)}
        while (best := min(tried, key=tried.__getitem__)) in (min(tried), max(tried)) and len(tried) < MOST_TRIALS:
            further = best + (1 if best > 0 else -1)
            tried[further] = self._trial(row, further)
        return _rate(row.recipe.learning_rate * RATE_RATIO**best)

    def held_out(self, index: int) -> list[Path]:
        """Each index gives episodes from starts of its own, none of which is in the training data."""
        seed, folder = self._collection.seed + 1 + index, self._out / "held_out" / str(index)
        collection = self._collection.model_copy(update={"seed": seed, "attempts": HELD_OUT_ATTEMPTS})
        collection.open(folder)
        count = HELD_OUT_ATTEMPTS * HELD_OUT_STARTS * len(collection.tasks)
        for start, numbers in collection.missing(folder, count).items():
            collection.make(folder, start, numbers)
        return find_episodes(folder)

    def _trial(self, row: Row, step: int) -> float:
        rate = _rate(row.recipe.learning_rate * RATE_RATIO**step * TRIAL_HASTE)
        path, folder = self._out / "tuning" / f"{row.name}.yaml", self._out / "tuning" / row.name
        trials = read_yaml(path, Trials) if path.exists() else Trials()
        if rate not in trials.losses:
            recipe = self._recipe(row, rate, TRIAL_SHARE)
            try:
                model = self._train(row, recipe, folder / str(rate))
                loss = held_out_loss(model, self.held_out(0), self._cache, recipe, HELD_OUT_BATCHES * recipe.batch)
            except FloatingPointError:
                loss = math.inf
            trials.losses[rate] = loss if math.isfinite(loss) else math.inf
            write_whole(path, yaml.safe_dump(trials.model_dump(), sort_keys=False).encode())
            shutil.rmtree(folder, ignore_errors=True)
        return trials.losses[rate]

    def _recipe(self, row: Row, rate: float, share: float) -> Recipe:
        first, second = (math.ceil(self._budget * share * steps) for steps in row.recipe.steps)
        return replace(row.recipe, steps=(first, second), learning_rate=rate)

    def _train(self, row: Row, recipe: Recipe, folder: Path) -> Model:
        say(f"{row.name}: {sum(recipe.steps)} steps at a learning rate of {recipe.learning_rate:g}")
        minutes = max(self._deadline - time.monotonic(), 0) / 60
        model = train(row.config, recipe, self._data, folder, minutes, cache=self._cache)
        if sum(model.card.steps) < sum(recipe.steps):
            raise OutOfTime
        return model


def _rate(exact: float) -> float:
    return float(f"{exact:.2g}")
