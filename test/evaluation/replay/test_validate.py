import json
import pickle
import shutil
import sys
from dataclasses import replace
from multiprocessing import Pipe

import av
import cv2
import numpy as np
import pytest
import yaml

from physeval_model.cli.main import main
from physeval_model.errors import InputError
from physeval_model.evaluation.replay import spoiling
from physeval_model.evaluation.replay.actions import Viewer
from physeval_model.evaluation.replay.choosing import NO_TASK, held_out, subjects_of
from physeval_model.evaluation.replay.recording import Recording
from physeval_model.evaluation.replay.request import Request, resolve
from physeval_model.evaluation.replay.store import RESULT_FILE, check_folder, last_check
from physeval_model.evaluation.replay.validate import validate
from physeval_model.evaluation.report.files import Stored
from physeval_model.evaluation.statistics import check_text
from physeval_model.evaluation.statistics.summary import as_text
from physeval_model.evaluation.study import pool, worker
from physeval_model.evaluation.study.episodes import Player
from physeval_model.evaluation.study.evaluate import evaluate
from physeval_model.evaluation.study.hosting import Host
from physeval_model.evaluation.study.nursery import Nursery
from physeval_model.evaluation.study.pool import Resources
from physeval_model.recordings.episode import Episode, EpisodeInfo, read_episode, write_episode
from physeval_model.recordings.fingerprint import fingerprints
from physeval_model.recordings.footage import FootageWriter, Frame, read_frames
from physeval_model.recordings.start import StartInfo, read_start, write_start
from physeval_model.recordings.stills import frames_near
from physeval_model.robot.camera_info import write_camera
from physeval_model.robot.moves import tool_pose
from physeval_model.robot.robot import Robot
from physeval_model.scene.sighting import grown
from physeval_model.tasks import read_task
from physeval_model.tasks.colours import colour_mask
from physeval_model.twin.demonstrator import attempt
from physeval_model.twin.world import TwinWorld
from physeval_model.world import Start, View

POLICY = """
import numpy as np
from physeval_model.tasks.colours import colour_mask

def act(observation):
    rgb, _ = observation.views(["head"])["head"]
    turn = np.nonzero(colour_mask(rgb, "red"))[1].mean() / 1000
    return {"left_joint1": turn + np.random.normal(0, 0.1)} if observation.step != 1 else None
"""


class WorkerHere(worker.LocalWorker):
    """Does a worker's jobs in this process, which has the libraries loaded already."""

    def __init__(self, setting, gpu):
        super().__init__(setting, gpu)
        self.robot = Robot(setting.profile)
        nursery = Nursery(lambda end: Host(end, self.robot, "cpu").serve(), Pipe()[0])
        self.player = Player(self.robot, setting, nursery, "cpu", {})

    def submit(self, job):
        self.events = worker._events(pickle.loads(pickle.dumps(job)), self.robot, self.player)

    def next_event(self):
        return pickle.loads(pickle.dumps(next(self.events, None)))


def demonstration(robot, task):
    start, twin = read_start(task), TwinWorld(robot)
    commands = attempt(robot, start, task, np.random.default_rng(0), sloppiness=0)
    return played(twin, start, commands)


def played(twin, start, commands):
    moments = twin.reset([start], [0]) + twin.step([commands])[0]
    info = EpisodeInfo(profile="../profile.yaml", start="", joint_names=list(twin.joint_names), held_out=True)
    stamps_s, joints = twin.robot.period_s * np.arange(len(moments)), np.array([m.joints for m in moments])
    return Episode(info, stamps_s, commands, joints), moments, twin.truth()[0].success


@pytest.fixture(scope="module")
def data(tmp_path_factory, robot):
    """An imported folder, filmed by one small camera."""
    folder = tmp_path_factory.mktemp("cell") / "data"
    folder.mkdir()
    write_camera(robot.cameras["head"].camera.resized((320, 240)), folder.parent / "head.yaml")
    head = {"T_link_optical": robot.cameras["head"].pose(robot.link_poses(robot.home)).tolist()}
    mine = {"extends": "dual_arm", "cameras": {"head": head | {"camera_info": "head.yaml"}}}
    (folder.parent / "mine.yaml").write_text(yaml.safe_dump(mine))
    (folder / "profile.yaml").write_text("extends: ../mine.yaml")
    (folder.parent / "policy.py").write_text(POLICY)
    small = Robot(folder / "profile.yaml")
    good, moments, _ = demonstration(small, "place")
    (opened,) = spoiling.held_open(small, good, None)
    miss, missing, _ = played(TwinWorld(small), read_start("place"), opened)
    for name, run in ("good", moments), ("miss", missing):
        with FootageWriter(folder / "footage" / name) as writer:
            for stamp_s, moment in list(zip(good.stamps_s, run, strict=True))[::8]:
                writer.add("head", Frame(stamp_s, *moment.views()["head"]))
    rgb, depth_m = first = moments[0].views()["head"]
    glass = View(rgb, np.where(grown(colour_mask(rgb, "red"), 2), 0, depth_m))
    for name, episode, view, info in [
        ("good", good, first, {"success": True, "footage": "../footage/good"}),
        ("miss", miss, first, {"footage": "../footage/miss"}),
        ("glass", good, glass, {"success": True}),
        ("broken", good, View(rgb[::2], depth_m[::2]), {"success": True}),
        ("learned", miss, first, {"held_out": False}),
    ]:
        start = Start(read_start("place").joints, {"head": view})
        write_start(start, folder / "starts" / name, StartInfo(episode=f"../../episodes/{name}.episode"))
        info = episode.info.model_copy(update={"start": f"../starts/{name}", "task": "place", **info})
        write_episode(replace(episode, info=info), folder / "episodes" / f"{name}.episode")
    return folder


@pytest.fixture(scope="module")
def check(data):
    return validate(Request(data, pictured=3, out=data.parent / "check", workers=1))


def test_outcomes_come_from_labels_or_else_from_the_judge(check):
    rows = {row.episode: (row.label, row.judged, row.imagined) for row in check.replays}
    assert rows == {"good": (True, True, True), "miss": (None, False, False), "glass": (True, None, False)}
    assert (check.agreement, check.majority) == pytest.approx((2 / 3, 2 / 3))
    assert (check.false_successes, check.false_failures, check.judge_accuracy, check.judge_episodes) == (0, 1, 1, 1)
    assert list(check.refused) == ["broken"] and "320×120" in check.refused["broken"]
    assert "broken: Start" in check_text.as_text(check)


def test_spoilt_replays_fail(check):
    assert (check.moved.episodes, check.moved.failed, check.moved.replays) == (1, 1, 2)
    assert (check.held_open.episodes, check.held_open.failed) == (1, 1)


def test_things_and_frames_are_nearer_than_if_nothing_moved(check):
    assert check.position_error_m["imagined"] < 0.015 and check.position_error_m["still"] > 0.08
    midway = check.horizon[2]
    assert midway.psnr_db["imagined"] > midway.psnr_db["repeated"] + 3
    assert midway.ssim["imagined"] > midway.ssim["repeated"]


def test_the_video_has_recorded_frames_above_imagined_ones(check, data):
    (video,) = [row.video for row in check.replays if row.video]
    with av.open(data.parent / "check" / video) as container:
        *_, last = container.decode(video=0)
    recorded = list(read_frames(data / "footage" / "good", "head"))[-1].rgb
    for half in last.to_ndarray(format="rgb24")[40:].reshape(2, 240, 320, 3):
        assert np.abs(half.astype(int) - recorded).mean() < 8


def test_the_result_is_found_by_the_content_of_model_and_profile(check, data, capsys):
    run = resolve(Request(data))
    model, mine = run.setting.model_digest, Robot(data.parent / "mine.yaml")
    assert last_check(model, mine) == check and last_check("another", mine) is None
    (data.parent / "slower.yaml").write_text("extends: mine.yaml\nservo_lag_s: 0.2")
    slower = Robot(data.parent / "slower.yaml")
    assert last_check(model, slower) is None
    shutil.copytree(check_folder(model, mine), check_folder(model, slower))
    (check_folder(model, slower) / RESULT_FILE).write_text(check.model_dump_json().replace('"format":1', '"format":9'))
    assert last_check(model, slower) is None and "cannot read" in capsys.readouterr().err


def test_a_study_carries_the_check_and_leaves_out_what_the_model_cannot_move(check, data, monkeypatch):
    monkeypatch.setattr(pool, "LocalWorker", WorkerHere)
    tasks = {"place": {"starts": "data/starts/*"}, "<b>wine</b>": {"file": "place", "starts": "data/starts/broken"}}
    content = {"profile": "mine.yaml", "time_limit_s": 0.1, "policies": {"mine": "policy.py:act"}, "tasks": tasks}
    (study := data.parent / "study.yaml").write_text(yaml.safe_dump(content))
    out = data.parent / "runs"
    summary = evaluate(study, out, Resources(1, "cpu"), videos=False)
    stored, page = Stored.model_validate_json((out / "results.json").read_bytes()), (out / "report.html").read_text()
    assert sorted(outcome.start for outcome in stored.imagined) == ["good", "learned", "miss"]
    assert stored.summary == summary and summary.check.agreement == check.agreement
    assert as_text(summary).startswith("Checked on") and page.index("agree with 66.7%") < page.index('id="answer"')
    (picture,) = [one.picture for one in summary.left_out if one.start == "glass"]
    assert f'src="./{picture}"' in page and cv2.imread(str(out / picture)).shape[1] == 640
    assert "1 of the 2 starts" in summary.notes[0] and "Task '<b>wine</b>' has no start left" in summary.notes[2]
    assert "<b>wine" not in page

    # What was found is kept, so this needs no worker.
    monkeypatch.setattr(pool, "LocalWorker", None)
    out = shutil.copytree(out, data.parent / "copy")
    study.write_text(yaml.safe_dump(content | {"tasks": {"place": {"starts": "data/starts/glass"}}}))
    with pytest.raises(InputError, match="No start is left to rank: 1 left out"):
        evaluate(study, out, Resources(1, "cpu"), videos=False)


def test_a_policy_acts_alike_on_like_frames(data, monkeypatch):
    monkeypatch.chdir(data.parent)
    run = resolve(Request(data, policy="policy.py:act"))
    recording, viewer = Recording(run.paths["good"], run.robot), Viewer(run.robot, run.policy, run.setting, "cpu", None)
    shot, start = recording.last_shot(), recording.start("")
    rgb, depth_m = shot.photographs["head"]
    aside = replace(shot, photographs={"head": View(np.roll(rgb, 2, axis=1), depth_m)})
    gaps = viewer.gaps(read_task("place"), 0, shot, aside, start)
    assert gaps["recorded"] == (0, 0, 0) and gaps["imagined"].joints_rad == pytest.approx(0.002, abs=1e-6)
    assert 0 < gaps["imagined"].tool_m < gaps["start"].tool_m / 3
    blind = replace(shot, photographs={"head": View(0 * rgb, depth_m)})
    assert "returned nan" in viewer.gaps(read_task("place"), 0, shot, blind, start)


@pytest.mark.parametrize(("task", "grasps"), [("place", True), ("push", False), ("handover", True)])
def test_spoilt_commands_fail_in_the_twin(robot, task, grasps):
    episode, _, success = demonstration(robot, task)
    moved, opened = spoiling.moved(robot, episode, 1), spoiling.held_open(robot, episode, read_task(task).goal)
    assert success and len(moved) == 2 and len(opened) == grasps

    def succeeds(commands):
        return played(TwinWorld(robot), read_start(task), commands)[2]

    assert not all(map(succeeds, moved)) and not any(map(succeeds, opened))
    paths = np.array([[tool_pose(robot, g, c)[:, :3, 3] for g in robot.grippers] for c in (episode.commands, *moved)])
    apart_m = np.median(np.linalg.norm(paths[1:] - paths[0], axis=-1), axis=-1)
    assert apart_m.max(axis=1) == pytest.approx(0.04, abs=0.001)
    assert apart_m.min(axis=1) == pytest.approx(0.04 * (task == "handover"), abs=0.001)


def test_stills_are_the_nearest_frames(data):
    frames = list(read_frames(footage := data / "footage" / "good", "head"))
    stamps_s = [0, 0.3, 0.5, 3.15, frames[-1].stamp_s + 0.3]
    *stills, beyond = frames_near(footage, "head", [*stamps_s, 99])
    for stamp_s, still in zip(stamps_s, stills, strict=True):
        nearest = min(frames, key=lambda frame: abs(frame.stamp_s - stamp_s))
        assert still.stamp_s == nearest.stamp_s and (still.depth_m == nearest.depth_m).all()
    assert beyond is None


def test_what_the_model_learned_from_is_never_replayed(data):
    good, miss = (fingerprints(read_episode(data / "episodes" / f"{name}.episode")) for name in ("good", "miss"))
    paths, seen = held_out(data, good)
    assert (list(paths), seen) == (["miss"], ["broken", "glass", "good"])
    with pytest.raises(InputError, match="trained on every held-out episode"):
        held_out(data, good | miss)


def test_tasks_are_found_by_name_file_or_instruction(data, tmp_path):
    episode, paths = read_episode(data / "episodes" / "good.episode"), {}
    (tidy := tmp_path / "tidy.yaml").write_text(
        "instruction: Tidy up.\ngoal: {thing: red, relation: into, target: blue}"
    )
    for name, (task, words) in {"a": ("stack", ""), "b": ("tidy", ""), "c": (None, "tidy up"), "d": (None, "")}.items():
        info = episode.info.model_copy(update={"task": task, "instruction": words})
        write_episode(replace(episode, info=info), paths.setdefault(name, tmp_path / f"{name}.episode"))

    def found(*only):
        return {n: (s.task.name, s.is_judged) for n, s in subjects_of(paths, [], only, None, tmp_path).items()}

    assert found() == {"a": ("stack", True), "b": ("tidy", False), "c": (NO_TASK, False), "d": (NO_TASK, False)}
    assert found(str(tidy)) == dict.fromkeys("bcd", ("tidy", True))
    assert list(found(str(tidy), "stack")) == ["a", "b", "c"]
    with pytest.raises(InputError, match="has task 'push'"):
        found("stack", "push")


def test_the_command_gives_other_figures_with_no_task_and_says_what_to_do(data, monkeypatch, capsys, tmp_path):
    def physeval(*options):
        monkeypatch.setattr(sys, "argv", ["physeval", "validate", "--episodes-from", str(tmp_path), *options])
        with pytest.raises(SystemExit):
            main()
        return capsys.readouterr()

    monkeypatch.setenv("PHYSEVAL_HOME", str(tmp_path / "home"))
    monkeypatch.setitem(sys.modules, "mujoco", None)
    assert "physeval import" in physeval().err
    whole = read_episode(data / "episodes" / "good.episode")
    places = {key: str(data / "episodes" / getattr(whole.info, key)) for key in ("profile", "start", "footage")}
    for is_held_out in False, True:
        info = whole.info.model_copy(update={**places, "task": None, "held_out": is_held_out})
        write_episode(
            Episode(info, whole.stamps_s[:17], whole.commands[:16], whole.joints[:17]), tmp_path / "a.episode"
        )
        printed = physeval("--json", "--no-video")
        assert ("--held-out" in printed.err) != is_held_out
    figures = json.loads(printed.out)
    assert (figures["agreement"], figures["majority"], list(figures["tasks"])) == (None, None, [NO_TASK])
    assert figures["psnr_db"]["imagined"] > 20 and "No judge for 1 recording" in figures["notes"][0]
