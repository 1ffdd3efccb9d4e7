import os
import shutil
import subprocess
import sys
import time

import av
import psutil
import pytest

from physeval_model.errors import InputError
from physeval_model.evaluation.judges.last_frames import last_frames_folder
from physeval_model.evaluation.tables import read_labels

SWAY = "<b>../../sway</b>"


def standings(summary):
    return {standing.policy: standing for standing in summary.overall.standings}


def wait_until(condition, seconds=240):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@pytest.mark.parametrize(
    ("policy", "words"),
    [
        ("raises", "RuntimeError: out of memory"),
        ("nan", "returned nan for left_joint1"),
        ("misshapen", "shape (5, 7)"),
        ("segfaults", "Segmentation fault"),
        ("exits", "exited with code 3"),
        ("missing", "no attribute 'missing'"),
        ("overdraws", "no camera 'ceiling'"),
    ],
)
def test_a_fault_is_an_error_with_its_cause_and_never_a_failure(crowded, policy, words):
    standing = standings(crowded.summary)[policy]
    assert (standing.errors, standing.episodes, standing.rate) == (6, 0, None)
    assert all(words in outcome.reason for outcome, *_ in crowded.episodes(policy).values())


def test_a_fault_costs_no_other_episode(crowded, impatient):
    every = standings(crowded.summary) | standings(impatient.summary)
    assert [every[policy].errors for policy in ("hangs_once", "rests", "shaky", SWAY, "spy")] == [1, 0, 0, 0, 0]


def test_a_policy_that_always_hangs_is_given_up_on_and_leaves_no_process(impatient):
    standing = standings(impatient.summary)["always_hangs"]
    assert (standing.errors, standing.episodes, standing.rate) == (6, 0, None)
    assert all("no answer in 2 s" in outcome.reason for outcome, *_ in impatient.episodes("always_hangs").values())
    pids = [int(pid) for pid in (impatient.folder / "hangs.txt").read_text().split()]
    assert len(pids) < 6 and not any(map(psutil.pid_exists, pids))


def test_names_stay_inside_the_folder(crowded):
    assert {path.parent.parent for path in crowded.files()} == {crowded.out / "episodes/imagined/place"}


def test_the_length_of_chunks_changes_nothing(crowded):
    single, eights = ([motion for _, *motion in crowded.episodes(name).values()] for name in ("single", SWAY))
    assert single == eights and len(single) == 6


def test_policies_share_seeds_and_repeats_do_not(crowded):
    shaky, sway = crowded.episodes("shaky"), crowded.episodes(SWAY)
    assert all(shaky[key][0].seed == sway[key][0].seed for key in shaky)
    assert len({commands for _, commands, _ in shaky.values()}) == 6
    assert {outcome.steps for outcome, *_ in shaky.values()} == {130}


def test_a_killed_run_resumes_on_more_workers_with_the_same_episodes(lab, crowded):
    absent = lab.folder / "absent"
    absent.mkdir()
    for extra in ("mujoco", "ray", "rclpy"):
        (absent / f"{extra}.py").write_text("raise ImportError")
    (lab.folder / "pause").touch()
    command = [sys.executable, "-m", "physeval_model", "evaluate", lab.study, "--out", lab.out, "--no-video"]
    command += ["--workers", "1", "--device", "cpu"]
    with subprocess.Popen(command, env={**os.environ, "PYTHONPATH": str(absent)}, stdout=subprocess.PIPE) as run:
        try:
            wait_until(lambda: run.poll() is not None or (len(lab.files()) >= 4 and lab.begun() == 3))
            with pytest.raises(InputError, match="Another run is using"):
                lab.run()
            family = psutil.Process(run.pid).children(recursive=True)
        finally:
            run.kill()
        assert run.stdout.read() == b""
    wait_until(lambda: not any(member.is_running() and member.status() != "zombie" for member in family), 20)
    (lab.folder / "pause").unlink()
    kept = {path: path.stat().st_mtime_ns for path in lab.files()}

    assert lab.run(workers=2).errors == 0
    assert all(path.stat().st_mtime_ns == time_ns for path, time_ns in kept.items())
    assert lab.begun() == 6 + 1
    for policy in ("shaky", SWAY):
        assert lab.episodes(policy) == crowded.episodes(policy)


@pytest.fixture
def finished(lab, crowded):
    """A moved copy of the crowded study, cut down to one start."""
    shutil.copytree(crowded.out, lab.out)
    (lab.folder / "begun.txt").touch()
    lab.write(tasks={"place": {"starts": "place"}}, repeats=1)
    return lab


def test_labels_and_hardware_apply_without_any_episode(finished):
    (finished.folder / "labels.csv").write_text("task,policy,start,success\nplace,shaky,place,1\n")
    (finished.folder / "robot.csv").write_text("task,policy,start,success\nplace,shaky,place,0\n")
    assert standings(finished.run())["shaky"].successes == 0
    finished.write(labels="labels.csv", hardware="robot.csv")
    summary = finished.run()
    assert standings(summary)["shaky"].successes == 1 and summary.fidelity.episodes.false_successes == 1
    finished.write(labels=None)
    assert standings(finished.run())["shaky"].successes == 0 and finished.begun() == 0


def test_a_new_checkpoint_takes_over_nothing_and_loses_nothing(finished, capfd):
    (labels := finished.folder / "labels.csv").write_text("task,policy,start,success\nplace,shaky,place,1\n")
    finished.run(labels=labels)
    before = set(finished.files())
    (finished.folder / "noise.txt").write_text("0.003")
    policies = finished.content["policies"]
    finished.write(policies=policies | {"raises": "trial_policies.py:raises"})
    (finished.folder / "mended").touch()

    summary = finished.run(labels=labels, videos=True)
    assert summary.errors == 0 and standings(summary)["shaky"].successes == 0 and finished.begun() == 1
    assert "Not applied: 1 label" in capfd.readouterr().err and len(set(finished.files()) - before) == 1
    outcome = finished.episodes(SWAY)["place", 0][0]
    with av.open(finished.out / outcome.video) as video:
        assert len(list(video.decode())) > 5
    assert len(list(last_frames_folder(finished.out, outcome).iterdir())) == 3
    assert len(read_labels(finished.out / "results.csv")) == 3

    (finished.folder / "noise.txt").write_text("0.002")
    finished.write(policies={"shaky": policies["shaky"]})
    assert standings(finished.run(labels=labels))["shaky"].successes == 1 and finished.begun() == 1
