import json
from dataclasses import replace

import cv2
import pytest
import yaml

from physeval_model.ablation import trainer
from physeval_model.ablation.episodes import Episodes
from physeval_model.ablation.rows import ROWS
from physeval_model.ablation.study import ablate
from physeval_model.ablation.text import as_text
from physeval_model.errors import InputError
from physeval_model.evaluation.study.pool import Resources
from physeval_model.imagination.checkpoint import load_model
from physeval_model.robot.profile import DEFAULT_PROFILE
from physeval_model.twin.collection import Collection


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("episodes")
    collection = Collection(profile=DEFAULT_PROFILE, tasks=("place",), seed=0, attempts=2)
    collection.open(folder)
    collection.make(folder, 0, range(2))
    return folder


def test_a_row_is_tuned_trained_played_and_kept(data, tmp_path, monkeypatch):
    monkeypatch.setattr(trainer, "HELD_OUT_BATCHES", 2)
    monkeypatch.setattr("physeval_model.ablation.episodes.BUNDLED", ["planner-coarse", "planner-fine"])
    row = ROWS["pixels-naive"]
    row = replace(row, recipe=replace(row.recipe, batch=2, rollout_chunks=2))
    arguments = data, Episodes(tmp_path, ("place",), 1, 0, Resources(1)), [row], []
    stopped = ablate(*arguments, budget=0.006, minutes=0)
    assert not stopped.evaluators and as_text(stopped) == "Stopped; the same command goes on."

    result = ablate(*arguments, budget=0.006)
    assert result.finished and result.evaluators[row.name].episodes.pairs == 2
    assert load_model(tmp_path / "models" / row.name).card.steps == (12, 0)
    losses = yaml.safe_load((tmp_path / "tuning" / f"{row.name}.yaml").read_text())["losses"]
    assert result.learning_rates[row.name] * trainer.TRIAL_HASTE == pytest.approx(min(losses, key=losses.get), rel=0.1)
    assert cv2.imread(str(tmp_path / result.leaks[row.name].picture)).std() > 10
    assert json.loads((tmp_path / "results.json").read_text()) == result.model_dump(mode="json")
    with pytest.raises(InputError, match=r"trained with budget 0\.006"):
        ablate(*arguments, budget=1)


@pytest.mark.parametrize(("best", "tried"), [(0, 3), (1, 4), (-2, 5), (9, 5)])
def test_tuning_goes_on_while_the_best_rate_is_at_an_end(data, tmp_path, best, tried):
    class Known(trainer.Trainer):
        def _trial(self, row, step):
            steps.add(step)
            return abs(step - best)

    steps, tuner = set(), Known(data, tmp_path, 1, 0)
    rate = ROWS["motion-hybrid"].recipe.learning_rate * trainer.RATE_RATIO ** min(best, 3)
    assert tuner.learning_rate(ROWS["motion-no-rollout"]) == pytest.approx(rate, rel=0.05)
    assert len(steps) == tried
