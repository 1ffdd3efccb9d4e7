"""`physeval demo` as a user runs it, over real DDS."""

import json
import os
import signal
import subprocess
import sys
import time

import av
import cv2
import psutil
import pytest

from physeval_model.errors import InputError
from physeval_ros.demo_inputs import read_description, read_episode

COMMAND = [sys.executable, "-m", "physeval_model", "demo"]


def test_a_policy_process_places_in_imagined_images(tmp_path):
    (earlier := tmp_path / "run_0000").mkdir()
    run = subprocess.run([*COMMAND, "--out", tmp_path, "--starts", "place"], capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    assert not list(earlier.iterdir())
    folder = tmp_path / "run_0001"
    (row,) = json.loads((folder / "verdicts.json").read_text())
    assert row["success"] and row["reason"] in run.stdout
    assert "replay" not in run.stdout
    assert len(list((folder / row["bag"]).glob("*.mcap"))) == 1
    with av.open(str(folder / "demo.mp4")) as video:
        stream, codec = video.streams.video[0], video.streams.video[0].codec_context
        assert stream.frames > 60
        assert cv2.imread(str(folder / "grasp_0000.png")).shape == (codec.height, codec.width, 3)


def test_a_node_that_fails_shows_its_cause(tmp_path):
    run = subprocess.run([*COMMAND, "--out", tmp_path, "--world", "dream"], capture_output=True, text=True)
    assert run.returncode == 1
    assert "World 'dream' is not one of" in run.stderr and "Traceback" not in run.stderr
    assert not list(tmp_path.iterdir())


def test_killing_the_demo_ends_its_children(small_profile, tmp_path):
    command = [*COMMAND, "--out", tmp_path, "--world", "twin", "--profile", small_profile]
    with subprocess.Popen(command, start_new_session=True) as demo:
        while not ((tmp_path / "run_0000/episode_0000").is_dir() and len(psutil.Process(demo.pid).children()) > 1):
            assert demo.poll() is None
            time.sleep(0.05)
        demo.send_signal(signal.SIGTERM)
        assert demo.wait() != 0
    with pytest.raises(ProcessLookupError):
        os.killpg(demo.pid, 0)
    assert (tmp_path / "run_0000/episode_0000/metadata.yaml").is_file()


@pytest.mark.parametrize(
    ("text", "aim_error_cm", "cause"),
    [
        ("kitchen", 0, "neither a folder nor a bundled start"),
        ("juggle=place", 0, "nor a bundled task"),
        ("", 0, "no start"),
        ("place", 400, "400 cm"),
    ],
)
def test_bad_episodes_are_refused(text, aim_error_cm, cause):
    with pytest.raises(InputError, match=cause):
        read_episode(text, aim_error_cm)


def test_an_empty_description_does_not_fall_back_on_the_bundled_robot(tmp_path):
    (tmp_path / "robot.urdf").touch()
    with pytest.raises(InputError, match="is empty"):
        read_description(tmp_path / "robot.urdf")
