import csv
import shutil
from dataclasses import replace
from pathlib import Path

import pytest
import torch

from physeval_model.cli.collect import collect
from physeval_model.errors import InputError
from physeval_model.imagination.checkpoint import load_model
from physeval_model.imagination.config import PRESETS
from physeval_model.recordings.episode import find_episodes, read_episode, write_episode
from physeval_model.training.loop import train
from physeval_model.training.run import Recipe

TINY = PRESETS["tiny"]
RECIPE = Recipe((40, 40), batch=32, learning_rate=3e-3, rollout_chunks=4, round_steps=10)


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("episodes")
    collect(out=folder, episodes=8, attempts=8, tasks=["place"], workers=1)
    return folder


@pytest.fixture(scope="module")
def first_stage(data, tmp_path_factory):
    out = tmp_path_factory.mktemp("run")
    train(TINY, replace(RECIPE, steps=(40, 0)), data, out)
    return out


@pytest.fixture
def out(first_stage, tmp_path):
    return shutil.copytree(first_stage, tmp_path / "run")


def losses(out):
    with (out / "loss.csv").open() as file:
        return {(int(row["stage"]), int(row["step"])): float(row["loss"]) for row in csv.DictReader(file)}


def test_stage_one_learns_and_leaves_the_contact_path_at_zero(first_stage):
    assert losses(first_stage)[1, 40] < 0.8 * losses(first_stage)[1, 10]
    assert not any(weight.any() for weight in load_model(first_stage).network.context.projections.parameters())


def test_stage_two_trains_the_contact_path_alone(data, out):
    before = load_model(out).network.state_dict()
    train(TINY, RECIPE, data, out)
    model = load_model(out)
    changed = {name for name, weight in model.network.state_dict().items() if not torch.equal(weight, before[name])}
    assert changed == {name for name in before if name.startswith("context.")}
    assert (model.card.steps, model.card.episodes) == ((40, 40), 8)


def test_a_killed_run_goes_on_from_its_last_save(data, out, monkeypatch):
    monkeypatch.setattr("physeval_model.training.loop.SAVE_EVERY_S", 0)
    rate_at = Recipe.learning_rate_at

    def interrupted(recipe, step, total):
        if step == 25:
            raise KeyboardInterrupt
        return rate_at(recipe, step, total)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Recipe, "learning_rate_at", interrupted)
        train(TINY, RECIPE, data, out)
    assert load_model(out).card.steps == (40, 20)
    assert train(TINY, RECIPE, data, out).card.steps == (40, 40)
    assert [step for stage, step in losses(out) if stage == 2] == [10, 20, 30, 40]


def test_fine_tuning_keeps_the_trunk_and_leaves_the_original(data, first_stage, tmp_path):
    original = load_model(first_stage).network.trunk.state_dict()
    train(TINY, replace(RECIPE, steps=(40, 3)), data, tmp_path, init=load_model(first_stage))
    tuned = load_model(tmp_path)
    assert (tuned.card.steps, load_model(first_stage).card.steps) == ((40, 3), (40, 0))
    assert all(torch.equal(weight, original[name]) for name, weight in tuned.network.trunk.state_dict().items())
    assert tuned.network.context.projections[0].weight.any()


def test_a_run_of_format_1_goes_on(data, tmp_path):
    out = shutil.copytree(Path(__file__).parents[1] / "released" / "checkpoint_1", tmp_path / "run")
    card = train(load_model(out).card.config, replace(RECIPE, steps=(40, 4)), data, out).card
    assert (card.format, card.steps) == (2, (40, 4))


def test_a_folder_with_another_run_or_a_bare_model_is_left_alone(data, out):
    weights = (out / "model.safetensors").read_bytes()
    with pytest.raises(InputError, match="run of another model"):
        train(PRESETS["mini"], RECIPE, data, out)
    (out / "training.safetensors").unlink()
    with pytest.raises(InputError, match="holds a model but no"):
        train(TINY, RECIPE, data, out)
    assert (out / "model.safetensors").read_bytes() == weights


def test_episodes_that_cannot_be_trained_on_are_named(data, tmp_path):
    with pytest.raises(InputError, match=r"holds no \.episode file"):
        train(TINY, RECIPE, tmp_path, tmp_path / "out")
    copy = shutil.copytree(data, tmp_path / "copy")
    path = find_episodes(copy)[3]
    episode = read_episode(path)
    write_episode(replace(episode, tracks=episode.tracks[:0]), path)
    with pytest.raises(InputError, match=f"{path.name} has no object tracks"):
        train(TINY, RECIPE, copy, tmp_path / "out")
