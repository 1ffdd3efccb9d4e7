import shutil
import signal
from pathlib import Path

import pytest
from typer import Exit

from physeval_model.cli.train import train
from physeval_model.errors import InputError
from physeval_model.imagination.checkpoint import load_model
from physeval_model.imagination.config import PRESETS
from physeval_model.training.learner import Learner
from small_runs import assert_same_run, changed, weights
from stock_wan import stock_wan


@pytest.fixture
def command(data, cache, capsys):
    def run(out, **options):
        train(data, out, **{"preset": "tiny", "batch": 8, "video_steps": 0, "cache": cache} | options)
        return capsys.readouterr().out.strip()

    return run


def test_a_model_with_no_branch_spends_all_its_steps_in_stage_one(command, tmp_path, monkeypatch):
    out, tuned, options = tmp_path / "run", tmp_path / "tuned", {"stage1_steps": 2, "stage2_steps": 3}
    assert command(out, injection="naive", minutes=0, **options).startswith("Stopped; the same command goes on")
    assert command(out, injection="naive", **options) == f"Finished: 5 steps are in {out}."

    rates, step = [], Learner.step
    monkeypatch.setattr(Learner, "step", lambda *inputs: rates.append(inputs[3]) or step(*inputs))
    for minutes in 0, None:
        printed = command(tuned, init=str(out), stage2_steps=10, learning_rate=0.002, minutes=minutes)
    assert printed == f"Finished: 15 steps are in {tuned}."
    assert rates[:3] == pytest.approx([0.001, 0.002, 0.002])
    assert changed(weights(out), weights(tuned)) == set(weights(out))


def test_action_maps_are_said_to_need_stage_two_and_may_be_given_it_later(command, tmp_path):
    printed = command(tmp_path / "run", injection="action-maps", stage1_steps=2, stage2_steps=0)
    assert printed.endswith("It cannot predict until it has had steps of stage 2.")
    printed = command(tmp_path / "more", init=str(tmp_path / "run"), stage2_steps=1)
    assert printed == f"Finished: 2 steps of stage 1 and 1 of stage 2 are in {tmp_path / 'more'}."
    assert load_model(tmp_path / "more").card.config.injection == "action-maps"


def test_ctrl_c_saves_and_says_so(command, tmp_path, monkeypatch, capsys):
    step = Learner.step
    monkeypatch.setattr(Learner, "step", lambda *inputs: signal.raise_signal(signal.SIGINT) or step(*inputs))
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(Exit) as stop:
            command(tmp_path, stage1_steps=5, stage2_steps=5)
    finally:
        signal.signal(signal.SIGINT, before)
    assert (stop.value.exit_code, load_model(tmp_path).card.steps) == (130, (1, 0))
    assert "the same command goes on" in capsys.readouterr().out


def test_a_run_goes_on_with_the_sizes_that_its_preset_had(command, tmp_path):
    out = shutil.copytree(Path(__file__).parents[1] / "released" / "checkpoint_1", tmp_path / "run")
    assert command(out, stage1_steps=40, stage2_steps=4).startswith("Finished: 40 steps of stage 1 and 4")


def test_the_large_recipe_trains_a_base_and_goes_on_without_it(command, tmp_path, tmp_path_factory, monkeypatch):
    tiny = PRESETS["wan-tiny"]
    network = tiny.network.model_copy(update={"precision": "bfloat16"})
    monkeypatch.setitem(PRESETS, "wan-5b", tiny.model_copy(update={"network": network}))
    # Compiling the VAE would take minutes.
    monkeypatch.setattr("torch.compile", lambda function, **_: function)
    base = shutil.copytree(stock_wan(tmp_path_factory.getbasetemp()), tmp_path / "base")
    options = {"preset": "wan-5b", "base": str(base), "stage1_steps": 2, "stage2_steps": 2}
    options |= {"batch": 2, "rollout_chunks": 2}
    command(tmp_path / "stopped", minutes=0, **options)
    command(tmp_path / "unbroken", **options)
    shutil.rmtree(base)
    assert command(tmp_path / "stopped", **options).startswith("Finished: 2 steps of stage 1 and 2 of stage 2")
    assert_same_run(tmp_path / "unbroken", tmp_path / "stopped")
    assert any(".lora_" in name for name in weights(tmp_path / "stopped", "training.safetensors"))
    assert load_model(tmp_path / "stopped").card.config.wan.base == str(base)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"preset": "maxi"}, "no preset 'maxi'. The presets: mini, tiny"),
        ({"injection": "deep"}, "no injection 'deep'. The injections: hybrid, cross-attention"),
        ({"init": "mini", "injection": "naive"}, "injection 'hybrid', which fine-tuning cannot change to 'naive'"),
        ({"init": "mini", "base": "wan"}, "Leave out --base"),
        ({"base": "wan"}, "motion codec has no base"),
        ({"preset": "wan-tiny"}, "needs --base"),
        ({"init": "mini", "stage1_steps": 5}, "Leave out --stage1-steps"),
    ],
)
def test_options_that_cannot_be_are_refused(command, tmp_path, options, words):
    with pytest.raises(InputError, match=words):
        command(tmp_path, **options)
    assert not any(tmp_path.iterdir())
