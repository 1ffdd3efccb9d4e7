"""These download facebook/dinov2-small, once."""

import shutil
import sys

import numpy as np
import pytest

from physeval_model.errors import InputError
from physeval_model.evaluation.judges.last_frames import last_frames_folder, write_last_frames
from physeval_model.evaluation.judges.learned import LearnedJudge
from physeval_model.evaluation.outcome import Outcome
from physeval_model.evaluation.tables import write_outcomes
from physeval_model.imagination.checkpoint import model_path
from physeval_model.recordings.start import write_png
from physeval_model.tensor_files import write_tensors
from physeval_model.twin.layout import read_layout
from physeval_model.twin.simulation import Moments
from physeval_model.twin.starts import random_start
from physeval_model.twin.world import TwinObservation

TRAINING = 16


@pytest.fixture(scope="module")
def episodes(robot):
    """Outcomes and last views. In every other one, the red block stands on the green one."""
    made = []
    for seed in range(TRAINING + 10):
        layout = read_layout(random_start(robot, "stack", np.random.default_rng(seed)))
        Ts_world_body = np.array([body.T_world_thing for body in layout.bodies])
        if success := seed % 2 == 0:
            Ts_world_body[0, :3, 3] = Ts_world_body[0, :3, 3] * (0, 0, 1) + Ts_world_body[1, :3, 3] * (1, 1, 2)
        last = TwinObservation(robot, layout, Moments(robot.home.copy(), robot.link_poses(robot.home), Ts_world_body))
        made.append((Outcome(task="mine", policy="../a b", start=str(seed), success=success), last.views(["head"])))
    return made


@pytest.fixture
def study(episodes, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for outcome, views in episodes[:TRAINING]:
        write_last_frames(tmp_path / "study", outcome, views)
    write_outcomes(tmp_path / "labels.csv", [outcome for outcome, _ in episodes[:TRAINING]])
    return "train-judge", "--out", "judge.safetensors", "--study", "study", "--labels", "labels.csv"


def test_a_judge_from_a_study_is_right_on_new_episodes(physeval, study, episodes, tmp_path):
    status, printed = physeval(*study)
    assert status == 0, printed
    judge = LearnedJudge(tmp_path / "judge.safetensors")
    assert judge.card.accuracy > 0.8
    assert f"Cross-validated accuracy: {judge.card.accuracy:.0%}. A constant answer: 50%." in printed
    verdicts = [(judge.verdict(views), outcome.success) for outcome, views in episodes[TRAINING:]]
    assert sum(verdict.success == truth for verdict, truth in verdicts) >= 9
    assert all((verdict.score > 50) == verdict.success and "from start" in verdict.reason for verdict, _ in verdicts)

    with pytest.raises(InputError, match="trained on camera 'head'"):
        judge.verdict({"chin": episodes[0][1]["head"]})
    judge.card.fingerprint = "other"
    with pytest.raises(InputError, match="other weights"):
        judge.verdict(episodes[0][1])
    write_tensors(tmp_path / "empty.safetensors", {}, judge.card)
    for path in model_path("mini"), tmp_path / "empty.safetensors":
        with pytest.raises(InputError, match="not a judge"):
            LearnedJudge(path)


def test_folders_of_pictures_with_meaningless_labels_are_called_so(physeval, episodes, tmp_path):
    # Each picture is both a success and a failure.
    for kind in "yes", "no":
        (tmp_path / kind).mkdir()
        for outcome, views in episodes[:5]:
            write_png(tmp_path / kind / f"{outcome.start}.png", views["head"].rgb)
    command = "train-judge", "--out", tmp_path / "j", "--successes", tmp_path / "yes", "--failures", tmp_path / "no"
    assert "Give --camera once" in physeval(*command)[1]
    assert "no better than the constant answer" in physeval(*command, "--camera", "head")[1]
    assert LearnedJudge(tmp_path / "j").card.cameras == ["head"]


def test_bad_input_is_refused(physeval, study, episodes, tmp_path, monkeypatch):
    outcomes = [outcome for outcome, _ in episodes[:TRAINING]]

    def refusal(labels, *options):
        write_outcomes(tmp_path / "labels.csv", labels)
        status, printed = physeval(*study, *options)
        assert status == 1
        assert not (tmp_path / "judge.safetensors").exists()
        return printed

    assert "at least 10" in refusal(outcomes[:9])
    assert "failures: 0" in refusal([outcome.model_copy(update={"success": True}) for outcome in outcomes])
    assert "mine, other" in refusal([*outcomes, outcomes[0].model_copy(update={"task": "other"})])
    assert "no last frames" in refusal([*outcomes, episodes[-1][0]])
    assert "no picture from camera 'chin'" in refusal(outcomes, "--camera", "chin")
    assert "Cannot load" in refusal(outcomes, "--backbone", tmp_path)
    assert "--study with --labels" in physeval(*study[:-2])[1]
    (last_frames_folder(tmp_path / "study", outcomes[0]) / "head.jpg").write_bytes(b"")
    assert "not a whole image" in refusal(outcomes)
    monkeypatch.setitem(sys.modules, "transformers", None)
    assert "pip install transformers" in refusal(outcomes, "--backbone", "study")
    shutil.rmtree(tmp_path / "study")
    assert "no last_frames folder" in refusal(outcomes)
