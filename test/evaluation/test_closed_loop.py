import json

import numpy as np
import pytest

from physeval_model.evaluation.closed_loop import validate_closed_loop
from physeval_model.evaluation.closed_loop.figures import figures
from physeval_model.evaluation.closed_loop.text import as_text
from physeval_model.evaluation.outcome import Outcome
from physeval_model.evaluation.study.jobs import Record
from physeval_model.evaluation.study.pool import Resources
from physeval_model.evaluation.study.sides import jittered
from physeval_model.twin.starts import random_start


def records(task, verdicts, judged=None):
    """One character for each start: 1, 0, or a space for no episode."""
    return [
        Record(
            outcome=Outcome(task=task, policy="p", start=f"s{start}", success=verdict == "1"),
            state="done",
            policy_identity="",
            judge_digest="",
            judged=judged and judged[start] == "1",
        )
        for start, verdict in enumerate(verdicts)
        if verdict != " "
    ]


def test_figures_match_a_count_by_hand():
    easy = records("easy", "1" * 20, "1" * 20)
    report = figures(
        {
            "twin": records("hard", "11100", "01100") + easy,
            "imagined": records("hard", "00110") + records("easy", "1" * 19 + "0"),
            "replayed": records("hard", "00 0 ") + records("easy", " " * 19 + "0"),
            "jittered": records("hard", "11101") + easy,
            "rules": records("hard", "00011") + easy,
        }
    )
    assert report["agreement"] == pytest.approx((0.4 + 0.95) / 2)
    assert report["majority"] == pytest.approx((0.6 + 1) / 2)
    assert (report["worst_task"], report["false_successes"], report["false_failures"]) == ("hard", 1, 3)
    assert report["causes"] == {"judge": 1, "dynamics": 2, "appearance": 1}
    assert report["twin_self_agreement"] == pytest.approx(0.9)
    assert report["judge_accuracy"] == pytest.approx(24 / 25)
    assert report["error_ratio"] == pytest.approx(0.325 / 0.5) and report["tasks"]["easy"]["error_ratio"] is None
    assert report["first_15"]["agreement"] == pytest.approx(0.7) and report["first_15"]["episodes"] == 20
    assert "On the first 15 starts" in as_text({"model": "m", "seed": 0, **report})


def test_things_move_a_millimetre_and_balls_go_with_their_cup(robot):
    start = random_start(robot, "pour", np.random.default_rng(0))
    before, after = ([thing["position_m"] for thing in s.layout["things"]] for s in (start, jittered(start)))
    shifts = np.subtract(after, before)
    np.testing.assert_allclose(np.linalg.norm(shifts, axis=1), 0.001)
    assert len(np.unique(shifts.round(9), axis=0)) == len(shifts) - 3


def test_every_side_runs_and_the_twin_is_reused(tmp_path):
    def run(**options):
        policies, resources = ["planner-coarse", "planner-fine"], Resources(1, "cpu")
        return validate_closed_loop(["place"], 4, out=tmp_path, resources=resources, policies=policies, **options)

    report = json.loads(json.dumps(run(), allow_nan=False))
    assert (report["episodes"], report["errors"]) == (4, 0) and report["twin_success"] > 0
    assert all(report[name] >= 0.5 for name in ("agreement", "twin_self_agreement", "judge_accuracy"))
    assert sum(report["causes"].values()) == report["false_successes"] + report["false_failures"]
    assert report["rules_agreement"] is not None and (tmp_path / "report.html").is_file()

    written = {path: path.stat().st_mtime_ns for path in tmp_path.glob("episodes/**/*.json")}
    (tmp_path / "model.safetensors").write_bytes(b"still in training")
    alone = run(model=str(tmp_path), sides=["twin"])
    assert alone["twin_success"] == report["twin_success"] and alone["agreement"] is None
    assert written == {path: path.stat().st_mtime_ns for path in tmp_path.glob("episodes/**/*.json")}
    assert "undefined" in as_text(alone)
