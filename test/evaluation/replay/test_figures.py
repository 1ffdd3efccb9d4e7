import json

import numpy as np
import pytest
from scipy.stats import binomtest

from physeval_model.evaluation.outcome import Outcome
from physeval_model.evaluation.pictures import ssim
from physeval_model.evaluation.replay.replayer import Measured
from physeval_model.evaluation.replay.tallies import horizon, notes, tally
from physeval_model.evaluation.report import write_report
from physeval_model.evaluation.report.files import Stored
from physeval_model.evaluation.statistics import check_text
from physeval_model.evaluation.statistics.checks import Check, Replayed
from physeval_model.evaluation.statistics.summary import as_text


def measured(task, label, imagined, count=1, **more):
    return [Measured(Replayed(episode="e", task=task, label=label, judged=None, imagined=imagined, **more), 5)] * count


def test_figures_of_known_replays():
    place = measured("place", True, True, 5) + measured("place", False, True, 2) + measured("place", None, True)
    figures = tally(place + measured("push", False, False, 2) + measured("push", True, False))
    assert (figures.episodes, figures.agreement, figures.majority) == (11, 0.7, 0.7)
    assert (figures.false_successes, figures.false_failures) == (2, 1)
    assert figures.interval == pytest.approx(tuple(binomtest(7, 10).proportion_ci()))


def test_a_model_that_always_grasps_earns_no_agreement_and_a_warning():
    replays = measured("place", True, True, 9, moved=[True, True], held_open=[True])
    replays += measured("place", True, True, moved=[True, False], held_open=[False])
    figures = tally(replays)
    assert (figures.agreement, figures.interval, figures.majority) == (None, None, None)
    assert figures.moved.model_dump() == {"episodes": 10, "failed": 1, "replays": 20, "failed_replays": 1}
    about = dict.fromkeys(("model", "profile", "episodes_from", "date", "folder"), "")
    parts = {"tasks": {"place": figures}, "horizon": horizon(replays), "notes": list(notes(figures, replays))}
    text = check_text.as_text(Check(**dict(figures), **about, **parts, policy=None, refused={}, replays=[]))
    assert "no agreement figure: the recorded outcomes are all successes" in text and "100.0%" not in text
    assert "9 of 10 replays still succeed moved 4 cm" in text and "still succeed with the gripper held open" in text


def test_ssim_equals_its_definition():
    rng = np.random.default_rng(0)
    first = rng.integers(60, 200, (14, 16))
    second = first // 2 + rng.integers(0, 60, first.shape)
    weights = np.exp(-(np.mgrid[-5:6, -5:6] ** 2).sum(axis=0).ravel() / (2 * 1.5**2))
    values = []
    for row, column in np.ndindex(4, 6):
        pair = [image[row : row + 11, column : column + 11].ravel() for image in (first, second)]
        (a, b), spread = np.average(pair, axis=1, weights=weights), np.cov(pair, aweights=weights, ddof=0)
        brightness = (2 * a * b + 2.55**2) / (a * a + b * b + 2.55**2)
        values.append(brightness * (2 * spread[0, 1] + 7.65**2) / (np.trace(spread) + 7.65**2))
    greys = (np.repeat(image[..., None], 3, axis=-1).astype(np.uint8) for image in (first, second))
    assert ssim(*greys) == pytest.approx(np.mean(values), abs=1e-4)


def test_a_report_without_a_check_says_so_first_and_so_does_an_earlier_releases(tmp_path):
    summary = write_report(tmp_path, "", {}, {}, [Outcome(task="t", policy="p", start="s", success=True)])
    page, stored = (tmp_path / "report.html").read_text("utf-8"), json.loads((tmp_path / "results.json").read_bytes())
    assert page.index("has not been checked") < page.index('id="answer"')
    assert as_text(summary).startswith("This model has not been checked")
    assert [stored["summary"].pop(key) for key in ("trust", "check", "left_out")] == [summary.trust, None, []]
    assert Stored.model_validate(stored).summary == summary
