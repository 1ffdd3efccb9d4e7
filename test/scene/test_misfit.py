"""Starts in which the drawn robot misses the real one are refused, and no others."""

import os
import re
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest

from physeval_model.errors import InputError
from physeval_model.geometry.poses import displace
from physeval_model.recordings.start import read_start
from physeval_model.robot.robot import Robot
from physeval_model.scene.misfit import check_fit, measure_misfit
from physeval_model.scene.scene import reconstruct
from physeval_model.scene.sighting import sight
from physeval_model.world import View
from xarm_stills import Stills


def test_a_real_start_passes_with_its_own_joints_and_is_refused_with_anothers(test_data, tmp_path):
    stills = Stills(test_data, tmp_path)
    robot, starts = Robot(stills.profile), [read_start(stills.start(index)) for index in range(3)]
    for start in starts:
        Ts = robot.link_poses(robot.joint_array(start.joints, start.name))
        misfit = measure_misfit(robot, sight(robot, start, "head", Ts), Ts)
        assert misfit.robot_seen and misfit.missed < 0.05
    with pytest.raises(InputError, match=r"camera 'head'.*\d+ cm.*physeval calibrate") as refusal:
        reconstruct(robot, replace(starts[0], joints=starts[1].joints))
    path = Path(re.search(r"overlay (\S+\.png)", str(refusal.value))[1])
    assert cv2.imread(str(path)).shape == (720, 1280, 3) and Path(starts[0].name) not in path.parents


@pytest.mark.parametrize("name", ["head", "left_wrist"])
def test_2_cm_and_2_degrees_pass(robot, name):
    start = read_start("place")
    Ts = robot.link_poses(robot.joint_array(start.joints, start.name))
    sighting = sight(robot, start, name, Ts)
    for shift, turn in np.random.default_rng(0).normal(size=(20, 2, 3)):
        error = np.append(0.02 * shift / np.linalg.norm(shift), np.radians(2) * turn / np.linalg.norm(turn))
        moved = replace(sighting, T_world_camera=displace(sighting.T_world_camera, error))
        assert not measure_misfit(robot, moved, Ts).plain


def test_a_camera_that_was_moved_is_told_from_a_hidden_robot(robot):
    start = read_start("place")
    Ts = robot.link_poses(robot.joint_array(start.joints, start.name))
    sighting = sight(robot, start, "head", Ts)
    for shift_m in (-0.15, 0, 0), (0.08, 0.08, 0.08):
        moved = displace(sighting.T_world_camera, np.append(shift_m, np.zeros(3)))
        assert measure_misfit(robot, replace(sighting, T_world_camera=moved), Ts).plain
    for depth_m in 0.0, 0.2:
        covered = np.where(sighting.halo, np.float32(depth_m), sighting.depth_m)
        assert not measure_misfit(robot, replace(sighting, depth_m=covered), Ts).plain


def test_a_table_with_no_robot_is_an_empty_scene(robot):
    start, views = read_start("place"), {}
    Ts = robot.link_poses(robot.joint_array(start.joints, start.name))
    for name, mount in robot.cameras.items():
        T, rgb = mount.pose(Ts), start.views[name].rgb
        views[name] = View(rgb, -T[2, 3] / (mount.camera.unproject(np.ones(rgb.shape[:2])) @ T[2, :3]))
    scene = reconstruct(robot, replace(start, views=views))
    assert scene.table is not None and scene.parts == []
    assert measure_misfit(robot, scene.sightings["head"], Ts).missed > 0.5


def test_refusals_leave_only_the_newest_overlays(robot, tmp_path, monkeypatch):
    monkeypatch.setattr("physeval_model.scene.misfit.KEPT_OVERLAYS", 1)
    monkeypatch.setenv("PHYSEVAL_HOME", str(tmp_path))
    (old := tmp_path / "overlays" / "head-00000000.png").parent.mkdir()
    old.touch()
    os.utime(old, (0, 0))
    start = read_start("place")
    Ts = robot.link_poses(robot.joint_array(start.joints, start.name))
    sighting = sight(robot, start, "head", Ts)
    moved = replace(sighting, T_world_camera=displace(sighting.T_world_camera, np.array([-0.15, 0, 0, 0, 0, 0])))
    with pytest.raises(InputError) as refusal:
        check_fit(robot, start.name, {"head": moved}, Ts)
    (kept,) = old.parent.iterdir()
    assert kept != old and f"overlay {kept}. " in str(refusal.value)
    monkeypatch.setenv("PHYSEVAL_HOME", str(kept))
    with pytest.raises(InputError, match=r"anything seen\. Check"):
        check_fit(robot, start.name, {"head": moved}, Ts)
