import shutil
import signal
from dataclasses import replace
from pathlib import Path

import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from physeval_model.imagination.checkpoint import load_model, read_card
from physeval_model.recordings.episode import Episode, find_episodes, read_episode, write_episode
from physeval_model.robot.servo import servo_path, with_servo
from physeval_model.training.learner import Learner
from physeval_model.training.loop import train
from small_runs import LARGE, LORA, SHORT, TINY, assert_same_run, losses


class Killed(BaseException):
    pass


@pytest.fixture(scope="module")
def unbroken(run, tmp_path_factory):
    out = tmp_path_factory.mktemp("unbroken")
    run(TINY, SHORT, out)
    return out


def at_call(patch, target, name, number, act):
    """Acts just before that call of a function."""
    real, calls = getattr(target, name), iter(range(1, 1000))
    patch.setattr(target, name, lambda *inputs: (next(calls) == number and act(), real(*inputs))[1])


def kill():
    raise Killed


@pytest.mark.parametrize(
    ("config", "recipe"),
    [
        (TINY, SHORT),
        (LARGE, replace(LORA, steps=(2, 3), round_steps=2, rollout_chunks=2)),
        (TINY.injected("cross-attention"), replace(SHORT, steps=(2, 2))),
    ],
    ids=["muon", "lora", "poses"],
)
def test_a_run_stopped_after_every_step_ends_as_one_never_stopped(run, tmp_path, monkeypatch, config, recipe):
    # So that the ring wraps.
    monkeypatch.setattr("physeval_model.training.run.MEMORY_ROUNDS", 1)
    run(config, recipe, tmp_path / "unbroken")
    for step in range(sum(recipe.steps)):
        assert sum(run(config, recipe, tmp_path / "stopped", minutes=0).card.steps) == step + 1
    assert_same_run(tmp_path / "unbroken", tmp_path / "stopped")
    assert not (tmp_path / "stopped" / "memory").exists()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_is_held_until_the_step_is_saved(run, unbroken, tmp_path, number):
    before = signal.signal(number, signal.default_int_handler)
    try:
        with pytest.MonkeyPatch.context() as patch, pytest.raises(KeyboardInterrupt):
            at_call(patch, Learner, "step", 7, lambda: signal.raise_signal(number))
            run(TINY, SHORT, tmp_path)
    finally:
        assert signal.signal(number, before) is signal.default_int_handler
    assert load_model(tmp_path).card.steps == (5, 2)
    run(TINY, SHORT, tmp_path)
    assert_same_run(unbroken, tmp_path)


def test_a_run_killed_between_saves_takes_those_steps_again(run, unbroken, tmp_path):
    run(TINY, SHORT, tmp_path, minutes=0)
    with pytest.MonkeyPatch.context() as patch, pytest.raises(Killed):
        at_call(patch, Learner, "step", 4, kill)
        run(TINY, SHORT, tmp_path)
    assert (load_model(tmp_path).card.steps, list(losses(tmp_path))) == ((1, 0), [(1, 3)])
    run(TINY, SHORT, tmp_path)
    assert_same_run(unbroken, tmp_path)
    assert [event.step for event in EventAccumulator(str(tmp_path / "tensorboard")).Reload().Scalars("loss")] == [
        3, 5, 8, 10
    ]  # fmt: skip


@pytest.mark.parametrize(("writer", "call"), [("stream_tensors", 4), ("save_model", 4), ("save_model", 10)])
def test_a_run_killed_in_the_middle_of_a_save_goes_on(run, unbroken, tmp_path, writer, call):
    from physeval_model.training import run as module

    with pytest.MonkeyPatch.context() as patch, pytest.raises(Killed):
        patch.setattr("physeval_model.training.loop.SAVE_EVERY_S", 0)
        patch.setattr("physeval_model.training.loop.SAVED_BYTES_A_SECOND", 1e18)
        at_call(patch, module, writer, call, kill)
        run(TINY, SHORT, tmp_path)
    run(TINY, SHORT, tmp_path)
    assert_same_run(unbroken, tmp_path)


def test_without_its_samples_a_run_says_so_and_goes_on(run, tmp_path, caplog):
    run(TINY, SHORT, tmp_path, minutes=0)
    shutil.rmtree(tmp_path / "memory")
    assert run(TINY, SHORT, tmp_path).card.steps == (5, 5)
    assert "goes on with new samples" in caplog.text


def test_a_run_of_format_1_goes_on(run, tmp_path):
    out = shutil.copytree(Path(__file__).parents[1] / "released" / "checkpoint_1", tmp_path / "run")
    card = run(load_model(out).card.config, replace(SHORT, steps=(40, 4)), out).card
    assert (card.format, card.steps, load_model(out).card) == (2, (40, 4), card)


def test_a_run_that_goes_on_with_other_recordings_takes_their_servo(data, cache, robot, tmp_path):
    data, out = shutil.copytree(data, tmp_path / "data"), tmp_path / "model"
    path = next(p for p in find_episodes(data) if read_episode(p).info.task)
    episode = read_episode(path)
    # With no start, it shows its servo and is not tracked.
    info = episode.info.model_copy(update={"profile": "dual_arm", "footage": "film", "start": "gone"})
    for count, lag_s in enumerate((0.06, 0.15), 1):
        commands = episode.commands[:30]
        joints = servo_path(with_servo(robot, lag_s, 0), episode.joints[0], commands)
        write_episode(Episode(info, episode.stamps_s[:31], commands, joints), data / "recorded.episode")
        train(TINY, SHORT, data, out, minutes=0, cache=cache)
        card = read_card(out / "model.safetensors")
        assert [fit.lag_s for fit in card.servos] == [pytest.approx(lag_s, abs=0.005)]
        assert len(card.recordings) == count
