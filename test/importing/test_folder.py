"""Whole imports, as the commands run them."""

import json
import shutil

import h5py
import numpy as np
import pytest
from typer.testing import CliRunner

from bags import files
from physeval_model.cli import depth
from physeval_model.cli.main import build_app
from physeval_model.errors import InputError
from physeval_model.importing.outcomes import read_outcomes
from physeval_model.importing.overrides import Overrides
from physeval_model.importing.reading import Labels
from physeval_model.importing.report import Entry
from physeval_model.importing.run import Import
from physeval_model.importing.sources import Recording
from physeval_model.importing.split import hold_out
from physeval_model.importing.staging import Stager
from physeval_model.recordings.episode import read_info, read_sources
from physeval_model.recordings.start import read_start, read_start_info, source_episode
from physeval_model.robot.profile import read_profile


def record(robot, folder, numbers, scale=1.0):
    folder.mkdir(exist_ok=True)
    for number in numbers:
        with h5py.File(folder / f"episode_{number}.hdf5", "w") as file:
            file["observations/qpos"] = file["action"] = np.tile(robot.home * scale, (3, 1))
            file["observations/images/cam_high"] = np.full((3, 8, 8, 3), (number, len(folder.name), 0), np.uint8)
    return folder


def physeval(*arguments):
    return CliRunner().invoke(build_app(), list(map(str, arguments)), catch_exceptions=False)


def test_import_and_then_capture(robot, tmp_path):
    source, data, starts = record(robot, tmp_path / "day", range(4)), tmp_path / "data", tmp_path / "starts"
    (source / "episode_9.hdf5").write_text("not yet")
    outcomes = tmp_path / "outcomes.csv"
    outcomes.write_text("Episode;Task;Success;Instruction\n0;;yes;Lift\nepisode_1.hdf5;push;1\n2;;no\n3;;0\n77;;1\n")
    options = "--profile", "dual_arm", "--out", data, "--outcomes", outcomes, "--task", "place", "--json"
    result = physeval("import", source, *options)
    report = json.loads(result.stdout)
    assert result.exit_code == 1 and report == json.loads((data / "import.json").read_text())
    assert [entry["name"] for entry in report["refused"]] == ["episode_9"] and "such as '77'" in report["notes"][0]
    episodes = sorted((data / "episodes").iterdir())
    infos = list(map(read_info, episodes))
    assert [(i.task, i.success) for i in infos] == [("place", True), ("push", True), ("place", False), ("place", False)]
    assert sorted(info.success for info in infos if info.held_out) == [False, True] and infos[0].instruction == "Lift"
    assert read_profile(read_sources(episodes[0])[0]).cameras.keys() == robot.cameras.keys()
    assert source_episode(read_sources(episodes[0])[1]) == episodes[0]

    assert "4 new" in physeval("capture", "--from", data, "--out", starts).stdout
    for episode, info in zip(episodes, infos, strict=True):
        folder = starts / ("held_out" if info.held_out else "train") / info.task / episode.stem
        assert source_episode(folder) == episode and read_start_info(folder).held_out == info.held_out
        assert read_start(folder).views["head"].rgb[0, 0, 0] == int(episode.stem[-1])
    assert "0 new" in physeval("capture", "--from", data, "--out", starts).stdout
    assert depth._starts([starts], None).keys() == set(starts.glob("*/*/episode_*"))


def test_each_task_has_a_folder_of_its_own_inside_the_starts(robot, tmp_path):
    source, outcomes, starts = record(robot, tmp_path / "day", range(5)), tmp_path / "outcomes.csv", tmp_path / "starts"
    outcomes.write_text(f"episode,task,success\n0,../../up,1\n1,a b,1\n2,a/b,1\n3,..,1\n4,{'箱' * 99},1\n", "utf-8")
    physeval("capture", "--from", source, "--profile", "dual_arm", "--outcomes", outcomes, "--out", starts)
    found = [path for side in ("train", "held_out") for path in starts.glob(f"{side}/[!.]*/episode_*")]
    assert len({path.parent.name for path in found}) == 5


def test_a_copy_cannot_lie_on_the_other_side_of_the_split(robot, tmp_path):
    source = record(robot, tmp_path / "day", [0])
    shutil.copy(source / "episode_0.hdf5", source / "episode_0_again.hdf5")
    report = Import(workers=1).run(robot, [source], tmp_path / "out")
    assert len(report.imported) == 1 and "were passed over: 1" in str(report)


def test_capture_from_recordings_keeps_their_episodes(robot, tmp_path):
    source = record(robot, tmp_path / "day", range(2))
    physeval("capture", "--from", source, "--profile", "dual_arm", "--out", tmp_path / "starts")
    (held_out,) = (tmp_path / "starts" / "held_out").iterdir()
    assert read_info(source_episode(held_out)).held_out


def test_a_second_run_adds_and_changes_nothing(robot, tmp_path):
    first, out = record(robot, tmp_path / "monday", range(3)), tmp_path / "out"
    Import().run(robot, [first], out)
    before = {path: data for path, data in files(out).items() if path.name != "import.json"}
    moved, second = first.rename(tmp_path / "moved"), record(robot, tmp_path / "tuesday", [0])
    report = Import(Overrides(bgr=True), seed=5).run(robot, [moved, second], out)
    assert report.new == 1 and report.imported[-1].name == "tuesday_episode_0"
    assert before.items() <= files(out).items() and "left as they are" in str(report)
    (moved / "episode_2.hdf5").rename(moved / "renamed.hdf5")
    assert "were passed over: 1" in str(Import().run(robot, [moved], out))
    (outcomes := tmp_path / "late.csv").write_text("episode,success\nmoved/episode_1,no\n")
    Import(outcomes=outcomes).run(robot, [moved], out)
    assert read_info(out / "episodes" / "episode_1.episode").success is False


def test_an_interrupted_import_goes_on_where_it_was(robot, tmp_path, monkeypatch):
    source, read, stage = record(robot, tmp_path / "day", range(3)), [], Stager.__call__

    def interrupted_once(*job):
        read.append(job[2].name)
        if len(read) == 3:
            raise KeyboardInterrupt
        return stage(*job)

    monkeypatch.setattr(Stager, "__call__", interrupted_once)
    with pytest.raises(KeyboardInterrupt):
        Import(workers=1).run(robot, [source], tmp_path / "out")
    assert not list(tmp_path.rglob("*.episode"))
    assert Import(workers=1).run(robot, [source], tmp_path / "out").new == 3
    assert read == ["episode_0", "episode_1", "episode_2", "episode_2"]


def test_a_mapping_that_most_recordings_contradict_is_refused_for_all(robot, tmp_path):
    source = record(robot, record(robot, tmp_path / "day", [0]), range(1, 8), scale=57.3)
    report = Import(workers=1).run(robot, [source], tmp_path / "out")
    assert not report.imported
    assert [entry.error[:8] for entry in report.refused] == ["It shows", *["left_joi"] * 5, *["Not read"] * 2]


def test_other_files_are_never_written_over(robot, tmp_path):
    (tmp_path / "profile.yaml").write_text("mine")
    with pytest.raises(InputError, match=r"has profile\.yaml, which no import made"):
        Import().run(robot, [record(robot, tmp_path / "day", [0])], tmp_path)


@pytest.mark.parametrize(
    ("overrides", "cause"),
    [
        (Overrides(joints=("elbow",)), "--joints names joint 'elbow'"),
        (Overrides(units={"left_gripper": "deg"}), "Its units: m, mm, fraction"),
        (Overrides(cameras={"top": "cam_high"}), "one of head, left_wrist, right_wrist, not 'top'"),
        (Overrides(rate_hz=float("nan")), "--rate is nan"),
    ],
)
def test_a_bad_override_is_refused_before_anything_is_written(robot, tmp_path, overrides, cause):
    with pytest.raises(InputError, match=cause):
        Import(overrides).run(robot, [tmp_path], tmp_path / "out")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("a/run_1,maybe", "line 2 gives 'maybe' for success"),
        ("a/run_1,yes\na/run_1.bag,no", "line 2 has already labelled otherwise"),
        ("run_1,yes", "fits 2 recordings"),
        ("walk,yes", "labels none of the recordings"),
    ],
)
def test_outcomes_that_cannot_be_applied_are_refused(tmp_path, rows, cause):
    recordings = {f"{day}_run_1": Recording(tmp_path / day / "run_1.bag", "bag") for day in "ab"}
    (path := tmp_path / "outcomes.csv").write_text("episode,success\nC:\\data\\b\\run_1.bag,FALSE\n")
    assert read_outcomes(path, recordings)[0] == {"b_run_1": Labels(success=False)}
    path.write_text(f"episode,success\n{rows}\n")
    with pytest.raises(InputError, match=cause):
        read_outcomes(path, recordings)


def test_the_split_has_its_share_of_each_outcome_and_task_whatever_the_order():
    def held(seed, order=1):
        entries = [Entry(source="", name=str(n), task="ab"[n % 2], success=n >= 2) for n in range(42)]
        hold_out([], entries[::order], 0.2, seed)
        return [entry for entry in entries if entry.held_out]

    assert sorted(entry.task for entry in held(0) if entry.success) == ["a"] * 4 + ["b"] * 4
    assert sum(not entry.success for entry in held(0)) == 1
    assert held(0) == held(0, -1) != held(1)
