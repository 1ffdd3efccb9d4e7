import json

import numpy as np
import pytest
from typer.testing import CliRunner

from physeval_model.cli.main import build_app
from physeval_model.evaluation.pictures import psnr_db
from physeval_model.evaluation.trials import Trial
from physeval_model.evaluation.validation import as_text, summarise
from physeval_model.tasks import TASK_NAMES


def validate(*options):
    arguments = ["validate", "--seed=3", "--workers=1", "--json", *options]
    return json.loads(CliRunner().invoke(build_app(), arguments, catch_exceptions=False).stdout)


def test_the_command_beats_a_constant_answer_and_shuffled_actions(monkeypatch):
    # Playing each episode again from moved starts takes half of the time, and changes none of these figures.
    monkeypatch.setattr("physeval_model.evaluation.trials._outcome", lambda *_: True)
    report = validate("--episodes=6", "--pictured=0")
    assert sorted(report["tasks"]) == list(TASK_NAMES)
    assert report["agreement"] >= 0.85
    assert report["agreement"] > max(report["majority"], report["shuffled_agreement"]) + 0.15


def test_it_compares_frames_and_plays_the_twin_from_moved_starts():
    report = validate("--episodes=1", "--pictured=1", "--task=place", "--task=stack")
    assert report["psnr_db"]["imagined_changed"] > report["psnr_db"]["repeated_changed"] + 8
    assert report["twin_self_agreement"] == 1
    assert f"{100 * report['agreement']:.1f}%" in as_text(report)


def test_figures_of_known_trials():
    outcomes = [(True, True)] * 5 + [(False, False)] * 2 + [(False, True)] * 2 + [(True, False)]
    figures = summarise(
        [Trial("t", n, real, dreamt, False, real, real, n >= 8, []) for n, (real, dreamt) in enumerate(outcomes)]
    )
    assert (figures["agreement"], figures["majority"]) == (0.7, 0.6)
    assert (figures["false_successes"], figures["false_failures"]) == (2, 1)
    assert (figures["close"], figures["clear"]["agreement"]) == ({"episodes": 2, "agreement": 0.0}, 7 / 8)
    assert figures["interval"] == pytest.approx([0.397, 0.892], abs=0.001)
    assert figures["psnr_db"]["imagined"] is None


def test_psnr_pools_errors_rather_than_decibels():
    assert psnr_db([0.0, 2 * 65.025, np.nan]) == 30.0
