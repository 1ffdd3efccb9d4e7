import json
import os
import shutil
import sys
import time
from pathlib import Path

import numpy as np
import psutil
import pytest
import yaml

from physeval_model.errors import InputError
from physeval_model.evaluation.statistics.summary import summarise
from physeval_model.evaluation.study.evaluate import evaluate
from physeval_model.evaluation.study.isolation import Stuck
from physeval_model.evaluation.study.plan import Plan, read_study
from physeval_model.evaluation.study.pool import Resources
from physeval_model.recordings.episode import read_episode
from physeval_model.recordings.start import read_start
from physeval_model.robot.servo import follow
from physeval_model.world import Observation, World
from physeval_ros.evaluation.adapter import CommandAdapter
from physeval_ros.evaluation.launching import ARGUMENTS, command_line

RUN = f"{sys.executable} runner.py"
PROMPTED = {"ready": "Enter the task:", "stdin": "$INSTRUCTION", "clock": "lockstep", "patience_s": 10}
START = read_start("place")


class Still(Observation):
    def __init__(self, joints):
        self.joints = joints

    def views(self, cameras=None, size=None):
        return {name: START.views[name] for name in cameras or START.views}


class Servos(World):
    """Only the arms move, and each stride takes as long as a test likes."""

    stride = 2

    def __init__(self, robot, delay_s=0.0):
        self.robot, self.joint_names, self.delay_s = robot, robot.joint_names, delay_s

    def _reset(self, starts, seeds):
        self.joints = self.robot.joint_array(starts[0].joints, "")
        return [Still(self.joints)]

    def _advance(self, targets):
        time.sleep(self.delay_s)
        path = follow(self.robot, self.joints, targets[0])
        self.joints = path[-1]
        return {0: list(map(Still, path))}


def write_study(folder, ros, **keys):
    shutil.copy(Path(__file__).with_name("runner.py"), folder)
    study = {"tasks": {"place": {"starts": "place"}}, "time_limit_s": 0.5, "policies": {"runner": {"ros": ros}}}
    (folder / "study.yaml").write_text(yaml.safe_dump(study | keys))
    return folder / "study.yaml"


@pytest.fixture
def play(robot, tmp_path, monkeypatch):
    """One episode, as a worker plays it."""
    monkeypatch.setattr("physeval_model.evaluation.study.plan.Robot", lambda _: robot)
    monkeypatch.setattr("physeval_ros.evaluation.episode.REFUSED_S", 0.2)

    def play(ros, delay_s=0.0, **keys):
        plan = Plan(*read_study(write_study(tmp_path, ros, **keys)), tmp_path)
        (play.slot,) = plan.slots("imagined")
        adapter = CommandAdapter(robot, plan.setting, os.environ, settling_steps=9)
        try:
            return adapter.play(Servos(robot, delay_s), START, play.slot, None)[0]
        finally:
            adapter.close()

    return play


def test_a_study_runs_a_new_confined_process_for_each_episode_on_both_sides(tmp_path, monkeypatch, domain):
    monkeypatch.setenv("ROS_STATIC_PEERS", "127.0.0.1")
    study = write_study(tmp_path, {"command": f"{RUN} blocks", **PROMPTED, "warm_up_s": 0.2}, hardware="twin")
    summary = evaluate(study, tmp_path / "out", Resources(1, "cpu"), videos=False)
    assert summary.errors == 0 and summary.fidelity.episodes.pairs == 1
    logs = sorted(tmp_path.glob("out/episodes/*/place/runner/*.log"))
    assert len(logs) == 2
    for log in logs:
        _, pid, own_domain, *rest = log.read_text().splitlines()[0].split()
        assert not psutil.pid_exists(int(pid)) and int(own_domain) not in (0, domain)
        assert rest == ["LOCALHOST", "None", "first", f"{START.joints['left_joint1']:.3f}"]
        assert "Told: Put the red object" in log.read_text()
        episode = read_episode(log.with_suffix(".episode"))
        moved = episode.commands[:, 0] - episode.joints[0, 0]
        assert episode.commands[:2, 6].min() == 0 and 0.2 < moved[-1] <= 0.31 and np.ptp(moved[-10:]) == 0
    assert "Enter the task:" in json.loads((tmp_path / "out/results.json").read_text())["about"]["Policy runner"]


def test_a_policy_that_exits_has_its_last_trajectory_played_out(play):
    run = play({"command": f"{RUN} trajectory", "clock": "lockstep", "patience_s": 0}, time_limit_s=60)
    assert run.error is None and len(run.commands) < 900
    assert run.observations[-1].joints[0] == pytest.approx(START.joints["left_joint1"] + 0.3, abs=0.01)


def test_a_policy_can_say_that_it_is_done(play):
    run = play({"command": f"{RUN} says", "done": "Finished.", **PROMPTED}, time_limit_s=60)
    assert run.error is None and len(run.commands) < 900


def test_a_streaming_policy_in_a_slow_world_is_invalid_and_the_report_says_so(play):
    run = play({"command": f"{RUN} streams", **PROMPTED, "clock": "auto"}, delay_s=0.3)
    summary = summarise([play.slot.outcome(success=None, reason=str(run.error))])
    assert summary.notes[0].startswith("Invalid, and listed as errors: 1 episode")


@pytest.mark.parametrize(
    ("ros", "keys", "words"),
    [
        ({"command": f"{RUN} crashes", **PROMPTED}, {"time_limit_s": 60}, "code 1. It last printed: .*out of memory"),
        (f"{RUN} misnames", {}, "refused all .* 'elbow'"),
        ("no_such_program", {}, "not sent a command when it exited with code 127.*command not found"),
        ("sleep 1000", {"load_timeout_s": 0.2}, "not sent a command in 0.2 s .*joint_commands"),
        ({"command": "sleep 1000", "ready": "Go"}, {"load_timeout_s": 0.2}, "not printed 'Go' in 0.2 s"),
    ],
)
def test_a_fault_is_an_error_with_its_cause(play, ros, keys, words):
    error = play(ros, **keys).error
    assert isinstance(error, Stuck) == ("crashes" not in str(ros))
    with pytest.raises(type(error), match=words):
        raise error


def test_a_script_that_leaves_the_private_domain_ends_the_study(play, tmp_path):
    (tmp_path / "robot.sh").write_text("export ROS_DOMAIN_ID=0\nsleep 1000\n")
    with pytest.raises(InputError, match="changed ROS_DOMAIN_ID to '0'"):
        play("bash robot.sh")


def test_so_does_one_that_leaves_it_after_the_first_command(play, tmp_path):
    (tmp_path / "robot.sh").write_text(f"{RUN} trajectory\nexport ROS_DOMAIN_ID=0\nsleep 1000\n")
    with pytest.raises(InputError, match="changed ROS_DOMAIN_ID to '0'"):
        play({"command": "bash robot.sh", "clock": "lockstep", "patience_s": 0}, time_limit_s=60)


def test_a_command_that_also_starts_a_driver_ends_the_study(play):
    with pytest.raises(InputError, match=r"live driver.*runner"):
        play(f"{RUN} drives")


def test_the_launch_file_passes_on_only_what_was_given():
    values = {name: default for name, (default, _) in ARGUMENTS.items()} | {"study": "my study.yaml", "out": "runs"}
    assert command_line(values)[3:] == ["evaluate", "--out=runs", "--video", "--", "my study.yaml"]
    assert command_line(values | {"seed": "0", "video": "False"})[5:7] == ["--seed=0", "--no-video"]
