import json
import shutil
import time
from pathlib import Path

import numpy as np
import pytest
from sensor_msgs.msg import JointState
from std_msgs.msg import Header
from typer.testing import CliRunner

from bags import files, read_bag, read_notes, read_raw
from physeval_model.cli.main import build_app
from physeval_model.errors import InputError
from physeval_ros.bag import Bag
from physeval_ros.bag_files import is_whole
from physeval_ros.bag_recovery import recover
from physeval_ros.demo_bag import read_recording
from sandboxes import host

RELEASED = Path(__file__).parents[1] / "released/bag_1/episode_0001"
NOTES = {"seed": "7", "instruction": 'Put the "rød" block: away\n# now'}


def record(bag, frames):
    """Depth that does not compress, 120 kB a frame."""
    for frame in range(frames):
        depth = np.random.default_rng(frame).integers(2**16, size=(200, 300), dtype=np.uint16)
        bag.write("/joint_states", JointState(position=[float(frame)]), frame)
        bag.write_views({"/depth": (depth, Header())}, frame)
    return bag


def cut(bag, folder, size):
    (folder / bag.name).mkdir(parents=True)
    (file,) = bag.glob("*.mcap")
    (folder / bag.name / file.name).write_bytes(file.read_bytes()[:size])
    return folder / bag.name


def run(*arguments):
    return CliRunner().invoke(build_app(), ["recover", *map(str, arguments)])


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    bag = record(Bag(tmp_path_factory.mktemp("whole"), NOTES, print), 30)
    bag.close({"verdict": "success"})
    return bag.path


def test_a_bag_cut_anywhere_gives_its_beginning(whole, tmp_path):
    size, original, counts = (whole / "episode_0000.mcap").stat().st_size, read_raw(whole), []
    for end in [*sorted(np.random.default_rng(0).integers(1_300_000, size - 9000, 6)), size - 100, size - 1]:
        bag = cut(whole, tmp_path / str(end), end)
        before = files(bag)
        done = recover(bag)
        assert files(bag) == before
        assert read_raw(done.path) == original[: done.messages]
        assert NOTES.items() <= read_notes(done.path).items()
        assert sum(len(message[-1]) for message in original[: done.messages]) > end - 1_300_000
        assert ("verdict" in read_notes(done.path)) == (done.messages == len(original))
        counts.append(done.messages)
    assert counts[0] < counts[-1] == len(original)


@pytest.mark.parametrize("size", [0, 5, 30, 200])
def test_a_bag_with_no_message_is_named_and_leaves_nothing(whole, tmp_path, size):
    bag = cut(whole, tmp_path, size)
    with pytest.raises(InputError, match="episode_0000 holds no message"):
        recover(bag)
    assert list(tmp_path.iterdir()) == [bag]


def test_a_quiet_bag_reaches_the_file_and_is_left_to_its_node(tmp_path):
    bag = Bag(tmp_path / "live", NOTES, print)
    bag.write("/joint_states", JointState(position=[0.5]), 1)
    deadline_s = time.monotonic() + 60
    while (bag.path / "episode_0000.mcap").stat().st_size < 200 and time.monotonic() < deadline_s:
        time.sleep(0.02)
    assert "still being recorded" in run(tmp_path / "live").output
    copy = recover(cut(bag.path, tmp_path / "killed", None)).path
    bag.close()
    assert list((tmp_path / "live").iterdir()) == [bag.path]
    assert json.loads(read_bag(copy)["/episode_notes"][0].data) == {"format": "2", **NOTES}


def test_a_full_disk_spares_finished_bags_and_the_open_one_is_recovered(tmp_path):
    errors = []
    (tmp_path / "disk").mkdir()
    with host() as machine:
        disk = machine.disk(tmp_path / "disk", "4m")
        record(Bag(disk, NOTES, errors.append), 10).close()
        finished = files(disk)
        (bag := record(Bag(disk, NOTES, errors.append), 100)).close({"verdict": "success"})
        assert errors == [bag.problem]
        assert "No space left on device" in bag.problem and f"physeval recover {bag.path}" in bag.problem
        with pytest.raises(InputError, match="No space left on device"):
            Bag(disk, NOTES, errors.append)
        assert (refused := run(disk)).exit_code == 1 and "--out" in refused.output
        assert sorted(path.name for path in disk.iterdir()) == ["episode_0000", "episode_0001"]
        assert run(disk, "--out", tmp_path / "saved").exit_code == 0
        assert files(disk / "episode_0000") == finished and len(read_bag(disk / "episode_0000")["/depth"]) == 10
        shutil.rmtree(bag.path)
        record(Bag(disk, NOTES, errors.append), 1).close()
        assert len(errors) == 1 and is_whole(disk / "episode_0001")
    saved = read_bag(tmp_path / "saved/episode_0001_recovered")
    assert 14 <= len(saved["/depth"]) < 25
    assert [state.position[0] for state in saved["/joint_states"]] == list(range(len(saved["/joint_states"])))


def test_the_command_saves_what_it_can_and_overwrites_nothing(whole, tmp_path):
    cut(whole, tmp_path, 0)
    cut(whole, tmp_path / "x", -100).rename(tmp_path / "episode_0001")
    cut(whole, tmp_path / "x", -100).rename(tmp_path / "episode_0002")
    shutil.copy(whole / "metadata.yaml", tmp_path / "episode_0002")
    (tmp_path / "episode_0001_recovered").write_text("someone else's")
    before = files(tmp_path)
    result = run(tmp_path)
    assert result.exit_code == 1
    assert "holds no message" in result.output and "episode_0001_recovered exists already" in result.output
    assert read_raw(tmp_path / "episode_0002_recovered") == read_raw(whole)
    assert before.items() <= files(tmp_path).items()
    assert "recovered before" in run(tmp_path / "episode_0002").output
    assert run(whole).output == "Every bag is whole.\n"
    assert "holds no MCAP bag" in str(run(tmp_path / "x").exception)
    shutil.rmtree(tmp_path / "episode_0002")
    (bag := Bag(tmp_path, {}, print)).close()
    assert bag.path.name == "episode_0003"


def test_a_released_bag_opens_and_can_be_recovered(robot, tmp_path):
    recording = read_recording(RELEASED, robot)
    assert recording.joints.shape == (9, 14) and recording.targets[-1, 5] == 0.1 and len(recording.chunks) == 1
    assert recording.last_views["head"].rgb.shape == (24, 32, 3)
    assert read_notes(RELEASED)["seed"] == "7"
    assert read_raw(recover(cut(RELEASED, tmp_path, -2000)).path) == read_raw(RELEASED)
