"""Wrong mappings are refused, and the override that the error names sets them right."""

import copy
import re

import cv2
import numpy as np
import pytest

from bag_writer import Bag
from physeval_model.importing.overrides import delays, listed, named
from physeval_model.recordings.fingerprint import fingerprints

SIZE, TIMES_S = (160, 120), np.arange(71) / 10
TABLE = cv2.resize(
    np.random.default_rng(0).integers(40, 216, (120, 120), np.uint8), (600, 600), None, 0, 0, cv2.INTER_CUBIC
)


@pytest.fixture(scope="module")
def scene(robot):
    """The left arm moves by fits and starts over a mottled table. The head camera sees it as blobs."""
    swing = np.interp(TIMES_S, [0.5, 1.6, 2.1, 2.8, 3.7, 5.2, 5.6, 6.5], [0, 1, 1, 0.4, 0.4, -1, -1, 0])
    joints = np.tile(robot.home, (len(TIMES_S), 1))
    joints[:, 1:6] += np.outer(swing, [0.1, -0.1, 0.3, 0.05, 0.1]) + np.outer(np.abs(swing), [0, 0, 0, 0.1, 0.3])
    pictures, Ts = {name: [] for name in robot.cameras}, robot.link_poses(joints)
    for name, mounted in robot.cameras.items():
        camera = mounted.camera.resized(SIZE)
        for Ts_link, T in zip(Ts, np.linalg.inv(mounted.pose(Ts)), strict=True):
            plane = np.array([[0.004, 0, -0.8], [0, 0.004, -1.2], [0, 0, 1]])
            grey = cv2.warpPerspective(TABLE, camera.matrix @ T[:3, [0, 1, 3]] @ plane, SIZE)
            for u, v in camera.project((T @ Ts_link)[:, :3, 3]).clip(-99, 999) if mounted.fixed else ():
                cv2.circle(grey, (round(16 * u), round(16 * v)), 80, 255, -1, cv2.LINE_AA, 4)
            pictures[name].append(np.dstack([grey] * 3))
    return joints, pictures


@pytest.fixture(scope="module")
def draft(robot):
    uncalibrated = copy.copy(robot)
    uncalibrated.cameras = {}
    return uncalibrated


def written(robot, folder, joints, pictures, late_s=0.0):
    bag = Bag()
    for time_s, row in zip(TIMES_S, joints, strict=False):
        bag.joints("/joint_states", time_s, robot.joint_names, row)
    for name, rgbs in pictures.items():
        for time_s, rgb in zip(TIMES_S, rgbs, strict=False):
            bag.image(f"/camera/{name}/color/image_raw", time_s + late_s, rgb)
    return bag.write(folder / "bag")


def advice(error, option):
    return [re.search(rf"--{option}[ =](\S+?)\.?,?(\s|$)", error)[1]]


def test_the_true_mapping_agrees(robot, scene, imported, tmp_path):
    assert imported(written(robot, tmp_path, *scene, late_s=0.08)).entry.motion == "agrees"


def test_swapped_arms_or_wrist_cameras_need_no_calibration(draft, scene, imported, tmp_path):
    joints, pictures = scene
    bag = written(draft, tmp_path, np.roll(joints, 7, axis=1), pictures)
    error = imported(bag, draft).error
    assert "joints move camera right_wrist, it is the picture of left_wrist that moves" in error
    got = imported(bag, draft, joints=listed(advice(error, "joints")))
    np.testing.assert_allclose(got.episode.joints[::3], joints, atol=1e-6)
    assert imported(bag, draft, cameras=named(advice(error, "camera"), "")).entry.motion == "agrees"


def test_a_time_offset_is_measured(draft, scene, imported, tmp_path):
    bag = written(draft, tmp_path, scene[0], {"left_wrist": scene[1]["left_wrist"]}, late_s=-0.6)
    delays_s = delays(advice(imported(bag, draft).error, "delay"))
    assert delays_s[""] == pytest.approx(-0.6, abs=0.051)
    assert imported(bag, draft, delays_s=delays_s).entry.motion == "agrees"


def test_a_frozen_wrist_camera_is_refused_unless_the_check_is_off(draft, scene, imported, tmp_path):
    bag = written(draft, tmp_path, scene[0], {"left_wrist": scene[1]["left_wrist"][:1] * 71})
    assert "left_wrist stands still" in imported(bag, draft).error
    assert "not checked" in imported(bag, draft, check=False).notes


def test_a_wrist_camera_that_moves_while_its_arm_rests_is_refused(draft, scene, imported, tmp_path):
    bag = written(draft, tmp_path, np.roll(scene[0], 7, axis=1), {"left_wrist": scene[1]["left_wrist"]})
    assert re.search("left_wrist moves as a whole .* --joints right_joint1,", imported(bag, draft).error)


def test_a_calibrated_wrist_camera_shows_a_reversed_joint(robot, scene, imported, tmp_path):
    joints = scene[0] * np.where(np.arange(14) == 3, -1, 1)
    bag = written(robot, tmp_path, joints, {"left_wrist": scene[1]["left_wrist"]})
    units = named(advice(imported(bag).error, "units"), "")
    assert units == {"left_joint4": "-rad"}
    np.testing.assert_allclose(imported(bag, units=units).episode.joints[::3], scene[0], atol=1e-6)


def test_a_calibrated_fixed_camera_shows_which_arm_moves(robot, scene, imported, tmp_path):
    bag = written(robot, tmp_path, np.roll(scene[0], 7, axis=1), {"head": scene[1]["head"]})
    assert listed(advice(imported(bag).error, "joints")) == tuple(np.roll(robot.joint_names, 7))


def test_too_little_motion_is_not_judged(robot, scene, imported, tmp_path):
    pictures = {name: rgbs[:12] for name, rgbs in scene[1].items()}
    assert imported(written(robot, tmp_path, np.roll(scene[0][:12], 7, axis=1), pictures)).entry.motion == "not judged"


def test_a_recording_is_known_again_under_another_mapping(draft, scene, imported, tmp_path):
    joints, pictures = scene[0][:4], {"head": scene[1]["head"][:4]}
    bag, other = written(draft, tmp_path / "a", joints, pictures), written(draft, tmp_path / "b", joints / 2, pictures)
    first, swapped, stranger = (
        imported(source, draft, check=False, joints=tuple(np.roll(draft.joint_names, by).tolist())).episode
        for source, by in ((bag, 0), (bag, 7), (other, 0))
    )
    assert (first.joints != swapped.joints).any()
    assert fingerprints(first) & fingerprints(swapped) and not fingerprints(first) & fingerprints(stranger)
