import shutil

import numpy as np
import pytest
from typer.testing import CliRunner

from physeval_model.cli.main import build_app
from physeval_model.errors import InputError
from physeval_model.recordings.episode import find_episodes, read_episode
from physeval_model.recordings.start import read_start
from physeval_model.robot.robot import Robot
from physeval_model.twin.collection import Collection
from physeval_model.twin.starts import Stream, generator
from physeval_model.twin.world import TwinWorld

SETTINGS = "--tasks", "place,push", "--tasks", "stack", "--attempts", "3", "--seed", "4"


def collect(out, *options):
    return CliRunner().invoke(build_app(), ["collect", "--out", str(out), *options], catch_exceptions=False).stdout


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    out = tmp_path_factory.mktemp("collection")
    assert "17 are new" in collect(out, *SETTINGS, "--episodes", "17", "--workers", "2")
    return out


def test_episodes_replay_exactly_from_their_files(folder):
    episodes = {path: read_episode(path) for path in find_episodes(folder)}
    assert [path.name.split("_")[1] for path in episodes][::3] == ["place", "push", "stack"] * 2
    assert {episode.info.success for episode in episodes.values()} == {True, False, None}
    profiles = {episode.info.profile for episode in episodes.values()}
    worlds = {name: TwinWorld(Robot(name if name == "dual_arm" else folder / "episodes" / name)) for name in profiles}
    assert len(worlds) > 1
    for path, episode in episodes.items():
        world = worlds[episode.info.profile]
        moments = world.reset([read_start(path.parent / episode.info.start)], [0]) + world.step([episode.commands])[0]
        reported = episode.joints.clip(world.robot.lower, world.robot.upper)
        np.testing.assert_allclose([moment.joints for moment in moments], reported, atol=1e-6)
        np.testing.assert_allclose([moment.Ts_world_body for moment in moments], episode.tracks, atol=1e-6)
        assert episode.info.success in (None, world.truth()[0].success)


def test_resuming_makes_the_same_episodes_and_touches_nothing_else(folder, tmp_path):
    out = shutil.copytree(folder, tmp_path / "copy")
    (lost := find_episodes(out)[4]).unlink()
    stamps = {path: path.stat().st_mtime_ns for path in out.rglob("*") if path.is_file()}
    assert "2 are new" in collect(out, *SETTINGS, "--episodes", "18", "--workers", "1")
    assert lost.read_bytes() == (folder / "episodes" / lost.name).read_bytes()
    assert all(path.stat().st_mtime_ns == stamp for path, stamp in stamps.items())
    assert "18 of 99 episodes" in collect(out, *SETTINGS, "--episodes", "99", "--minutes", "0")
    assert "0 are new" in collect(out, *SETTINGS[4:], "--episodes", "18"), "the folder's tasks are the default"


def test_other_data_and_other_settings_are_refused(folder, tmp_path):
    with pytest.raises(InputError, match="collected with seed 4"):
        collect(folder, *SETTINGS[:-1], "5")
    with pytest.raises(InputError, match="juggle"):
        collect(tmp_path, "--tasks", "juggle")
    (tmp_path / "thesis.tex").write_text("mine")
    with pytest.raises(InputError, match="not a collection"):
        collect(tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["thesis.tex"]


def test_variants_differ_and_keep_the_joints(robot, folder):
    variants = [Robot(path) for path in sorted(folder.glob("robots/*/profile.yaml"))[:4]]
    assert all(variant.joint_names == robot.joint_names for variant in variants)
    assert len({round(variant.grippers[0].T_palm_tool[2, 3], 5) for variant in variants}) == 4
    for variant in variants:
        for name, mount in variant.cameras.items():
            assert 0.001 < np.abs(mount.T_link_optical - robot.cameras[name].T_link_optical).max() < 0.1


def test_another_profile_is_used_as_it_is(folder, tmp_path):
    profile = folder / "robots/01/profile.yaml"
    collection = Collection(profile=str(profile), tasks=("push",), seed=0, attempts=1)
    collection.open(tmp_path)
    (info,) = collection.make(tmp_path, 0, [0])
    assert (tmp_path / "episodes" / info.profile).resolve() == profile.resolve()
    assert not (tmp_path / "robots").exists()


def test_no_seed_leads_one_stream_into_another():
    draws = [generator(stream, seed, index).random() for stream in Stream for seed in (0, 1, 2**32) for index in (0, 1)]
    assert len(set(draws)) == len(draws)
