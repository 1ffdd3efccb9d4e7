import json
import shutil
import socket
import sys

import psutil
import pytest

import openpi_server
from physeval_model.errors import InputError
from physeval_model.evaluation.study.plan import Plan, read_study
from physeval_model.tasks import read_task

OPENPI = {
    "images": {"cam_high": "head"},
    "unused_cameras": ["left_wrist", "right_wrist"],
    "rate_hz": 50,
    "horizon": 25,
    "latency_s": 0,
}
SERVE = f'{sys.executable} openpi_server.py $PORT "$CHECKPOINT"'


def served(lab, name, weights="sway", **changes):
    shutil.copy(openpi_server.__file__, lab.folder)
    (lab.folder / name).write_text(weights)
    return {"checkpoint": name, "server": SERVE, "openpi": OPENPI} | changes


def test_each_checkpoint_has_one_server_at_a_time_and_a_fault_costs_only_its_own(lab):
    with socket.create_server(("127.0.0.1", 0)) as leftover:
        taken = {"command": SERVE, "port": leftover.getsockname()[1]}
        policies = {
            "first": served(lab, "a; $(touch b)"),
            "corrupt": served(lab, "corrupt", "corrupt"),
            "dies": served(lab, "dies", "dies"),
            "shadowed": served(lab, "shadowed", server=taken),
        }
        lab.write(policies=policies, tasks={"place": {"starts": ["place", "place_2"]}}, repeats=1, time_limit_s=1)
        lab.write(hardware="twin")
        summary = lab.run()
    errors = {standing.policy: standing.errors for standing in summary.overall.standings}
    assert errors == {"first": 0, "corrupt": 2, "dies": 1, "shadowed": 2}
    reasons = {one["policy"]: one["reason"] for one in json.loads((lab.out / "results.json").read_text())["imagined"]}
    assert "code 1. It last printed: The checkpoint is corrupt." in reasons["corrupt"]
    assert "is taken" in reasons["shadowed"]

    events = [json.loads(line) for line in (lab.folder / "events.jsonl").read_text().splitlines()]
    lives = [(event["event"], event["checkpoint"][0]) for event in events if event["event"] != "infer"]
    assert lives == [("start", "a"), ("stop", "a"), ("start", "d"), ("start", "d"), ("stop", "d")]
    assert events[0]["preallocates"] == "false" and not any(psutil.pid_exists(event["pid"]) for event in events)
    asked = [event for event in events if event["event"] == "infer" and event["checkpoint"][0] == "a"]
    assert len(asked) == 2 * 2 * 2 and {event["prompt"] for event in asked} == {read_task("place").instruction}
    assert asked[1]["joint"] - asked[0]["joint"] == pytest.approx(0.05, abs=0.005)

    lab.write(policies={"first": policies["first"]})
    (lab.folder / "events.jsonl").unlink()
    assert lab.run().errors == 0 and not (lab.folder / "events.jsonl").exists()


@pytest.fixture
def plan(lab, robot, monkeypatch):
    monkeypatch.setattr("physeval_model.evaluation.study.plan.Robot", lambda _: robot)

    def plan(**policies):
        lab.write(policies=policies)
        return Plan(*read_study(lab.study), lab.out)

    return plan


def test_identity_follows_the_checkpoint_the_settings_and_the_scripts_but_not_outputs(lab, plan):
    (lab.folder / "src").mkdir()
    for name, text in {"run.py": "import gain", "gain.py": "GAIN = 1", "a.yaml": "", "log.yaml": ""}.items():
        (lab.folder / "src" / name).write_text(text)
    entry = served(lab, "weights", server='cd src && python "run.py" --config=a.yaml $PORT $CHECKPOINT >log.yaml')
    seen = {plan(a=entry).entrants[0].identity}
    for name in ("src/log.yaml", "src/gain.py", "src/a.yaml", "weights"):
        (lab.folder / name).write_text("GAIN = 2")
        seen.add(plan(a=entry).entrants[0].identity)
    assert len(seen) == 4
    for change in ({"openpi": OPENPI | {"horizon": 20}}, {"checkpoint": "gs://a/1"}, {"checkpoint": "gs://b/1"}):
        seen.add(plan(a=entry | change).entrants[0].identity)
    assert len(seen) == 7


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"openpi": OPENPI | {"unused_cameras": []}}, "leaves out camera 'left_wrist'"),
        ({"openpi": OPENPI | {"images": {"cam_high": "top"}}}, "no camera 'top'"),
        ({"openpi": OPENPI | {"joints": ["elbow"]}}, "joint 'elbow'"),
        ({"openpi": OPENPI | {"scale": {"elbow": 2}}}, "names 'elbow'"),
        ({"openpi": OPENPI | {"prompt": {"stack": "Stack."}}}, "none for task 'place'"),
        ({"openpi": OPENPI | {"horizon": 1}}, "every 0.020 s"),
        ({"openpi": OPENPI | {"address": "localhost:8000"}}, "either a `server`"),
        ({"openpi": {"images": {"cam_high": "head"}}}, "rate_hz: Field required"),
        ({"openpi": None}, "needs its client"),
        ({"server": "serve $CHECKPOINT"}, r"pass \$PORT"),
        ({"server": "serve $PORT {checkpoint}"}, r'write "\$CHECKPOINT"'),
        ({"server": {"command": SERVE, "sources": ["absent"]}}, "Cannot read .*absent"),
        ({"checkpoint": None}, "has no `checkpoint`"),
        ({"call": "planner-fine"}, "not both"),
        ({"openpi": None, "ros": {"command": "run", "stdin": True}}, "in quotes"),
        ({"openpi": None, "ros": "ROS_DOMAIN_ID=0 python run.py"}, "sets ROS_DOMAIN_ID"),
    ],
)
def test_mistakes_are_named_before_anything_runs(lab, plan, changes, words):
    with pytest.raises(InputError, match=words):
        plan(a=served(lab, "weights") | changes)


def test_checkpoints_that_would_all_be_one_policy_are_refused(lab, plan):
    with pytest.raises(InputError, match="'a' and 'b' differ only in their checkpoints"):
        plan(**{name: served(lab, name, server="serve $PORT") for name in "ab"})
