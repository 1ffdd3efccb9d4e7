"""Starts and episodes on disk."""

import cv2
import numpy as np
import pytest

from physeval_model.errors import InputError
from physeval_model.recordings.episode import (
    Episode,
    EpisodeInfo,
    find_episodes,
    read_episode,
    read_sources,
    write_episode,
)
from physeval_model.recordings.start import read_start, write_start
from physeval_model.world import Start, View

RNG = np.random.default_rng(0)
VIEW = View(RNG.integers(256, size=(6, 8, 3), dtype=np.uint8), RNG.uniform(0, 60, (6, 8)).astype(np.float32))
START = Start({"b": 0.25, "a": -1e-7}, {"head": VIEW}, layout={"task": "place"})
INFO = EpisodeInfo(profile="dual_arm", start="../start", joint_names=["b", "a"], instruction="Süß", success=False)
EPISODE = Episode(INFO, 1.7e9 + np.arange(4) / 30, RNG.random((3, 2)), RNG.random((4, 2)), RNG.random((4, 1, 4, 4)))


@pytest.fixture
def folder(tmp_path):
    write_start(START, tmp_path)
    return tmp_path


def test_a_start_comes_back_to_the_millimetre(folder):
    start = read_start(folder)
    assert (list(start.joints.items()), start.layout) == (list(START.joints.items()), START.layout)
    assert np.array_equal(start.views["head"].rgb, VIEW.rgb)
    assert np.array_equal(cv2.imread(str(folder / "head.png"))[..., ::-1], VIEW.rgb)
    assert np.abs(start.views["head"].depth_m - VIEW.depth_m).max() < 0.00051


@pytest.mark.parametrize(
    "data",
    [
        "b: 0.25\r\na: -1e-7\r\n".encode("utf-16"),
        "# 15° up\nb: '0.25'\na: -1e-7\n---\n".encode("cp1252"),
        "b:\xa00.25\na: -1e-7".encode("utf-8-sig"),
    ],
)
def test_joints_read_alike_however_they_were_saved(folder, data):
    (folder / "joints.yaml").write_bytes(data)
    assert read_start(folder).joints == START.joints


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("joints.yaml", None, "Cannot read .*joints.yaml"),
        ("joints.yaml", b"", "joints.yaml is empty"),
        ("joints.yaml", b"a: .nan", "joints.yaml: a: .*finite"),
        ("joints.yaml", b"a: 1\nb: 2\na: 3", "'a' is given twice.*line 3"),
        ("joints.yaml", b"a:\n\t1", "line 2.*spaces, not tabs"),
        ("head.png", None, "head.png is missing"),
        ("head.depth.png", b"\x89PNG", "head.depth.png is not a whole image"),
        ("head.depth.png", cv2.imencode(".png", VIEW.rgb)[1].tobytes(), "16-bit, one-channel"),
        ("twin.json", b"{", "twin.json is not valid JSON"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_start_names_its_file(folder, name, data, cause):
    (folder / name).unlink()
    if data is not None:
        (folder / name).write_bytes(data)
    with pytest.raises(InputError, match=cause):
        read_start(folder)


def test_an_episode_comes_back_with_exact_stamps(tmp_path):
    write_episode(EPISODE, tmp_path / "a.episode")
    (path,) = find_episodes(tmp_path)
    episode = read_episode(path)
    assert episode.info == INFO
    assert np.array_equal(episode.stamps_s, EPISODE.stamps_s)
    for name in "commands", "joints", "tracks":
        assert np.array_equal(getattr(episode, name), getattr(EPISODE, name).astype(np.float32))
    assert read_sources(path) == ("dual_arm", tmp_path.parent / "start")


@pytest.mark.parametrize("kept", [0, 20, -4])
def test_a_truncated_episode_is_named(tmp_path, kept):
    write_episode(EPISODE, path := tmp_path / "a.episode")
    path.write_bytes(path.read_bytes()[:kept])
    with pytest.raises(InputError, match=r"a\.episode is not a whole PhysEval episode"):
        read_episode(path)


def test_a_folder_with_no_episodes_says_how_to_make_some(tmp_path):
    with pytest.raises(InputError, match="physeval collect"):
        find_episodes(tmp_path)
