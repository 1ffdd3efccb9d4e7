"""Paths as people type them."""

import shutil
from pathlib import Path

import av
import numpy as np
import pytest
import yaml

from physeval_model.errors import InputError
from physeval_model.evaluation.study.plan import read_study
from physeval_model.imagination.checkpoint import model_path
from physeval_model.recordings.start import read_start
from physeval_model.recordings.video import Video
from physeval_model.robot.description import profile_description
from physeval_model.robot.profile import Profile, profile_path, read_profile
from physeval_model.tasks import read_task

URDF = '<robot name="r"><link name="a"><visual><geometry><mesh filename="a.stl"/></geometry></visual></link></robot>'


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    return tmp_path


@pytest.mark.parametrize("find", [model_path, profile_path, read_start, read_study, read_task])
def test_the_home_of_no_user_is_a_path_that_does_not_exist(find):
    with pytest.raises(InputError, match="~nosuchuser/x"):
        find("~nosuchuser/x")


def test_every_command_takes_a_path_in_the_home_folder(home, physeval):
    (home / "scores.csv").write_text("task,policy,hardware,predicted\na,b,0.2,0.3\na,c,0.8,0.7\n")
    assert physeval("compare", "~/scores.csv")[0] == 0
    assert "Cannot read ~nosuchuser/x" in physeval("compare", "~nosuchuser/x")[1]


def test_a_missing_workbook_is_called_missing(tmp_path, physeval):
    assert physeval("compare", tmp_path / "scores.xlsx")[1].endswith("scores.xlsx is missing.\n")


def test_a_video_may_go_in_a_folder_that_is_named_after_a_time(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (folder := Path("2026-05-01T12:00")).mkdir()
    with Video(folder / "video.mp4", 10) as video:
        video.add(np.zeros((16, 16, 3), np.uint8))
    with av.open(str(tmp_path / folder / "video.mp4")) as container:
        assert len(list(container.decode(video=0))) == 1


def test_a_profile_that_is_extended_may_name_files_in_the_home_folder(home):
    (folder := home / "profiles").mkdir()
    base = {"urdf": "~/robot.urdf", "cameras": {"head": {"camera_info": "~/head.yaml"}}}
    (folder / "base.yaml").write_text(yaml.safe_dump(base))
    (folder / "mine.yaml").write_text("extends: base.yaml")
    profile = read_profile(folder / "mine.yaml")
    assert (folder / profile.urdf).resolve() == (home / "robot.urdf").resolve()
    assert (folder / profile.cameras["head"].camera_info).resolve() == (home / "head.yaml").resolve()


@pytest.mark.parametrize("place", ["given", "replaced"])
def test_meshes_are_found_beside_a_given_urdf_or_the_one_that_it_replaces(tmp_path, place):
    (tmp_path / "given").mkdir()
    (tmp_path / "given" / "robot.urdf").write_text(URDF)
    shutil.copytree(tmp_path / "given", tmp_path / "replaced")
    (mesh := tmp_path / place / "a.stl").touch()
    profile, given = Profile(urdf="replaced/robot.urdf"), str(tmp_path / "given" / "robot.urdf")
    (visual,) = profile_description(profile, tmp_path / "profile.yaml", given).parse().links[0].visuals
    assert visual.geometry.mesh.filename == str(mesh.resolve())
