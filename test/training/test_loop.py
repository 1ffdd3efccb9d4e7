import io
import shutil
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from physeval_model.errors import InputError
from physeval_model.imagination.checkpoint import Model, load_model
from physeval_model.imagination.config import PRESETS
from physeval_model.recordings.episode import find_episodes, read_episode, write_episode
from physeval_model.training.loop import train
from physeval_model.training.rehearsal import held_out_loss
from small_runs import RECIPE, SHORT, TINY, changed, losses, weights


@pytest.fixture(scope="module")
def first_stage(run, tmp_path_factory):
    out = tmp_path_factory.mktemp("run")
    run(TINY, replace(RECIPE, steps=(40, 0), video_steps=1000), out)
    return out


@pytest.fixture
def out(first_stage, tmp_path):
    return shutil.copytree(first_stage, tmp_path / "run")


def test_stage_one_learns_and_leaves_the_contact_path_at_zero(first_stage):
    assert losses(first_stage)[1, 40] < 0.8 * losses(first_stage)[1, 10]
    assert not any(weight.any() for weight in load_model(first_stage).network.context.projections.parameters())


def test_stage_two_trains_the_contact_path_alone(run, out):
    before = weights(out), weights(out, "training.safetensors")
    card = run(TINY, replace(RECIPE, steps=(40, 10)), out).card
    assert changed(before[0], weights(out)) == {name for name in before[0] if name.startswith("context.")}
    trunk = {name: weight for name, weight in before[1].items() if name.startswith("network/trunk.")}
    assert trunk and not changed(trunk, weights(out, "training.safetensors"))
    assert (card.steps, card.episodes, load_model(out).card) == ((40, 10), 6, card)


def test_tensorboard_has_the_curves_and_a_video_that_moves(first_stage):
    events = EventAccumulator(str(first_stage / "tensorboard")).Reload()
    assert {(1, e.step): e.value for e in events.Scalars("loss")} == pytest.approx(losses(first_stage), abs=1e-4)
    assert events.Scalars("learning_rate")[0].value == pytest.approx(RECIPE.learning_rate)
    (sample,) = events.Images("sample")
    video = Image.open(io.BytesIO(sample.encoded_image_string))
    first = np.array(video.convert("RGB"), int)
    video.seek(video.n_frames // 2)
    imagined, recorded = np.split(np.abs(np.array(video.convert("RGB")) - first), 2)
    assert (sample.step, imagined.mean() > 5, recorded.mean() > 5) == (40, True, True)


def test_the_held_out_loss_falls_with_training_and_does_not_depend_on_the_seed(data, cache, first_stage):
    def loss(model, recipe):
        return held_out_loss(model, find_episodes(data), cache, recipe, samples=200)

    trained = loss(load_model(first_stage), RECIPE)
    assert trained == loss(load_model(first_stage), replace(RECIPE, seed=1, batch=3))
    assert trained < 0.8 * loss(Model.untrained(TINY), RECIPE)


def test_fine_tuning_keeps_the_trunk_and_leaves_the_original(run, first_stage, tmp_path):
    run(TINY, replace(SHORT, steps=(40, 3)), tmp_path, init=load_model(first_stage))
    assert (load_model(tmp_path).card.steps, load_model(first_stage).card.steps) == ((40, 3), (40, 0))
    assert {name.partition(".")[0] for name in changed(weights(first_stage), weights(tmp_path))} == {"context"}


def test_a_folder_with_another_run_or_a_bare_model_is_left_alone(run, out):
    before = (out / "model.safetensors").read_bytes()
    with pytest.raises(InputError, match="run of another model"):
        run(PRESETS["mini"], RECIPE, out)
    with pytest.raises(InputError, match="began with muon and --lora-rank 0"):
        run(TINY, replace(RECIPE, steps=(50, 0), lora_rank=4), out)
    (out / "training.safetensors").unlink()
    with pytest.raises(InputError, match="holds a model but no"):
        run(TINY, RECIPE, out)
    assert (out / "model.safetensors").read_bytes() == before


def test_a_run_that_diverges_keeps_its_last_good_save(run, out):
    before = (out / "training.safetensors").read_bytes()
    with pytest.raises(FloatingPointError, match="not finite by step 3 of stage 2"):
        run(TINY, replace(SHORT, steps=(40, 5), learning_rate=1e30), out)
    assert (out / "training.safetensors").read_bytes() == before


def test_episodes_that_cannot_be_trained_on_are_named(run, data, tmp_path):
    with pytest.raises(InputError, match=r"holds no \.episode file"):
        train(TINY, RECIPE, tmp_path, tmp_path / "out")
    with pytest.raises(InputError, match="too few samples: they need contact, and 5000 strides"):
        run(TINY, replace(RECIPE, rollout_chunks=5000), tmp_path / "out")
    copy = shutil.copytree(data, tmp_path / "copy")
    path = find_episodes(copy)[3]
    episode = read_episode(path)
    write_episode(replace(episode, tracks=episode.tracks[:0]), path)
    with pytest.raises(InputError, match=f"{path.name} has no object tracks"):
        train(TINY, RECIPE, copy, tmp_path / "out")
