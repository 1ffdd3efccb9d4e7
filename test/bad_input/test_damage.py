"""Files that are cut short or damaged. Most of these were found by changing whole files at random."""

import json
import re
from dataclasses import replace

import cv2
import numpy as np
import pytest
import trimesh

from bag_writer import Bag, encoded
from lerobot_writer import Take, write_lerobot
from physeval_model.errors import InputError
from physeval_model.evaluation.replay.recording import Recording
from physeval_model.importing.lerobot_files import list_episodes
from physeval_model.recordings.bags import open_bag
from physeval_model.recordings.episode import Episode, EpisodeInfo, read_episode, write_episode
from physeval_model.recordings.footage import FootageWriter, Frame, read_frames
from physeval_model.recordings.new_bag import open_writer
from physeval_model.recordings.pictures import read_picture
from physeval_model.recordings.start import read_start, write_start
from physeval_model.robot.urdf import link_meshes, parse_urdf
from physeval_model.scene.scene import reconstruct
from physeval_ros.bag_recovery import recover

RNG = np.random.default_rng(0)
RGB, DEPTH_M = RNG.integers(0, 256, (16, 16, 3), np.uint8), np.ones((16, 16), np.float32)
URDF = """<robot name="r"><link name="a"/><link name="b"><visual><geometry><box size="1 1 1"/></geometry></visual>
</link><joint name="j" type="revolute"><parent link="a"/><child link="b"/><origin xyz="0 0 2"/><axis xyz="0 1 0"/>
<limit lower="-3" upper="3" effort="1" velocity="1"/></joint></robot>"""


def cuts(path):
    """Leaves the file cut short at one place after another."""
    whole = path.read_bytes()
    for kept in (0, 30, *np.linspace(100, len(whole) - 40, 8).astype(int), len(whole) - 17, len(whole) - 1):
        path.write_bytes(whole[:kept])
        yield kept


@pytest.fixture
def episode(robot):
    info = EpisodeInfo(profile="dual_arm", start="start", footage=".", joint_names=robot.joint_names, success=True)
    return Episode(info, np.arange(4) / 30, np.tile(robot.home, (3, 1)), np.tile(robot.home, (4, 1)))


@pytest.mark.parametrize("name", ["head.mkv", "head.depth.nut", "left_wrist.mkv"])
def test_footage_that_is_cut_anywhere_is_neither_read_nor_replayed(robot, episode, tmp_path, name):
    write_episode(episode, tmp_path / "a.episode")
    with FootageWriter(tmp_path) as writer:
        for stamp_s in episode.stamps_s:
            writer.add("head", Frame(stamp_s, RGB, DEPTH_M))
            writer.add_jpeg("left_wrist", stamp_s, encoded(RGB), (16, 16))
    assert Recording(tmp_path / "a.episode", robot).cameras == ["head", "left_wrist"]
    for _ in cuts(tmp_path / name):
        with pytest.raises(InputError, match=f"{name} is not a whole video"):
            next(read_frames(tmp_path, name.split(".")[0]))
        with pytest.raises(InputError, match=f"{name} is not a whole video"):
            Recording(tmp_path / "a.episode", robot)


@pytest.mark.parametrize("lost", [1, 3])
def test_a_picture_never_gets_the_depth_of_another(tmp_path, lost):
    with FootageWriter(tmp_path) as writer:
        for number in range(4):
            writer.add("head", Frame(number / 8, RGB, None if number == lost else DEPTH_M))
    with pytest.raises(InputError, match=rf"head\.depth\.nut is damaged: they differ at {lost / 8} s"):
        list(read_frames(tmp_path, "head"))


@pytest.mark.parametrize("storage", ["mcap", "sqlite3", "ros1"])
def test_a_bag_that_is_cut_anywhere_is_named(tmp_path, storage):
    bag = Bag(storage)
    for number in range(8):
        bag.image("/image", number, RGB)
    path = bag.write(tmp_path / "bag")
    for _ in cuts(path if storage == "ros1" else next(path.glob("bag*"))):
        with pytest.raises(InputError, match=re.escape(f"{path} is cut short")), open_bag(path) as reader:
            list(reader.messages(["/image"]))


@pytest.mark.parametrize("suffix", [".png", ".jpg"])
def test_a_picture_that_is_cut_anywhere_is_named(tmp_path, suffix):
    (path := tmp_path / f"a{suffix}").write_bytes(encoded(RGB, suffix))
    for _ in cuts(path):
        with pytest.raises(InputError, match=f"a{suffix} is not a whole image"):
            read_picture(path, cv2.IMREAD_COLOR)


def test_a_start_with_no_valid_depth_is_named(robot, tmp_path):
    write_start(start := read_start("place"), tmp_path)
    for name, view in start.views.items():
        cv2.imwrite(str(tmp_path / f"{name}.depth.png"), np.zeros(view.depth_m.shape, np.uint16))
    with pytest.raises(InputError, match=re.escape(f"Start {tmp_path} has no valid depth")):
        reconstruct(robot, read_start(tmp_path))


@pytest.mark.parametrize(
    ("name", "change", "cause"),
    [
        ("commands", lambda array: array[:1], "`commands` has shape"),
        ("joints", lambda array: array[:, :2], "`joints` has shape"),
        ("joints", lambda array: array * [[1], [1], [np.nan], [1]], "`joints` is not finite at step 2"),
        ("tracks", lambda _: np.zeros((2, 1, 4, 4)), "`tracks` has shape"),
        ("stamps_s", np.zeros_like, "its stamps do not rise"),
    ],
)
def test_an_episodes_arrays_must_fit_each_other(episode, tmp_path, name, change, cause):
    write_episode(replace(episode, **{name: change(getattr(episode, name))}), tmp_path / "a.episode")
    with pytest.raises(InputError, match=rf"a\.episode is not a whole PhysEval episode: {cause}"):
        read_episode(tmp_path / "a.episode")


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("0 0 2", "0 0 nan", "origin of joint 'j' is not a number"),
        ("0 1 0", "0 inf 0", "axis of joint 'j' is not a number"),
        ("-3", "nan", "a limit of joint 'j'"),
        ("1 1 1", "1 1", "size of a visual of link 'b' needs 3 numbers"),
        ("1 1 1", "1 1 1e308", "size of a visual of link 'b'"),
        ('box size="1 1 1"', 'mesh filename="far.stl" scale="1 2"', "scale of a visual of link 'b' needs 3 numbers"),
        ('box size="1 1 1"', 'mesh filename="far.stl"', "far.stl is damaged"),
        ('box size="1 1 1"', 'mesh filename="flat.obj"', "flat.obj"),
    ],
)
def test_a_urdfs_numbers_are_checked_before_anything_is_drawn(tmp_path, old, new, cause):
    trimesh.creation.box((1, 1, 1e9)).export(tmp_path / "far.stl")
    (tmp_path / "flat.obj").write_text("v 0 0\nv 0 1\nv 1 0\nf 1 2 3\n")
    with pytest.raises(InputError, match=cause):
        link_meshes(parse_urdf(URDF.replace(old, new), "r.urdf", [tmp_path]).link_map["b"])


@pytest.mark.parametrize("change", [{"episode_index": 1e308}, {"length": np.inf}, {"tasks": [1]}])
def test_a_lerobot_list_with_a_wild_value_is_named(tmp_path, change):
    write_lerobot(tmp_path, [Take(np.zeros((2, 1)), None, {})], 30, "v2.1")
    (tmp_path / "meta/episodes.jsonl").write_text(json.dumps({"episode_index": 0, "length": 2} | change))
    with pytest.raises(InputError, match=r"meta/(episodes\.jsonl|info\.json)"):
        list_episodes(tmp_path)


def test_recovery_keeps_what_came_before_a_record_that_makes_no_sense(tmp_path):
    writer = open_writer(tmp_path / "bag")
    for number, definition in enumerate(["string data", "not a definition"]):
        kind = {"msgtype": f"a/msg/B{number}", "msgdef": definition, "rihs01": "RIHS01_" + "0" * 64}
        # Large enough to end a chunk.
        writer.write(writer.add_connection(f"/t{number}", **kind), number, bytes(2**21))
    writer.close()
    done = recover(tmp_path / "bag")
    assert done.messages == 1 and done.unread_bytes > 0
