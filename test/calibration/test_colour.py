from dataclasses import replace

import numpy as np
import pytest

from colour_videos import record, waving
from physeval_model.calibration.colour import calibrate_from_video, fixed, fixed_search, wrist_search
from physeval_model.calibration.colour.clips import CLIPS, choose_clips
from physeval_model.calibration.colour.fitting import settle
from physeval_model.calibration.colour.guess import UNKNOWNS, Guess
from physeval_model.calibration.colour.mechanism import Mechanism, Shots
from physeval_model.calibration.colour.quality import judge
from physeval_model.calibration.colour.videos import film_of
from physeval_model.errors import InputError
from physeval_model.geometry.camera import Camera
from physeval_model.geometry.lens import Lens
from physeval_model.geometry.poses import difference, displace
from physeval_model.recordings.episode import read_episode, write_episode
from physeval_model.robot.robot import Robot

DELAY_S, ELBOW_OFFSET_RAD = 0.05, 0.015
WRIST_LENS = Lens(Camera(160, 120, 105, 105, 81, 58.5), coefficients=(-0.1, 0, 0, 0))


@pytest.fixture(scope="module", autouse=True)
def shorter_searches():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(fixed_search, "DRAWS", 500)
        patch.setattr(fixed_search, "POLISHED", 6)
        patch.setattr(fixed_search, "KEPT", 1)
        patch.setattr(fixed, "FEW_STILLS", 6)
        patch.setattr(wrist_search, "ROTATIONS", 150)
        patch.setattr(wrist_search, "POLISHED", 4)
        yield


@pytest.fixture(scope="module")
def draft(tmp_path_factory):
    path = tmp_path_factory.mktemp("draft") / "draft.yaml"
    path.write_text("extends: dual_arm\ncameras: {head: {}, left_wrist: {link: left_link6}}\n")
    return Robot(path, draft=True)


@pytest.fixture(scope="module")
def mounts(robot):
    head, wrist = robot.cameras["head"], robot.cameras["left_wrist"]
    moved = displace(head.T_link_optical, np.array([-0.1, 0.1, 0.25, 0.1, 0, -0.2]))
    return {
        "head": replace(head, camera=Camera(320, 240, 270, 270, 157, 121), T_link_optical=moved),
        "left_wrist": replace(wrist, camera=WRIST_LENS.pinhole, lens=WRIST_LENS),
    }


@pytest.fixture(scope="module")
def episodes(robot, mounts, tmp_path_factory):
    rng, offsets = np.random.default_rng(1), ELBOW_OFFSET_RAD * np.equal(robot.joint_names, "left_joint3")
    return record(
        robot, tmp_path_factory.mktemp("waving"), [waving(robot, rng) for _ in range(2)], mounts, DELAY_S, offsets
    )


@pytest.fixture(scope="module")
def head(draft, episodes):
    mechanism, film = Mechanism(draft, held=False), film_of(draft, episodes, "head")
    return mechanism, fixed.fit_fixed(mechanism, film, Guess.blank(film.size, None))


def assert_near(T_found, T_true, quality):
    position_m, angle_rad = np.linalg.norm(difference(T_found, T_true).reshape(2, 3), axis=1)
    assert position_m < min(0.02, 3 * quality.position_m)
    assert angle_rad < min(np.radians(2), 3 * quality.angle_rad)


def test_a_fixed_camera_is_found_with_no_guess(head, mounts):
    mechanism, fit = head
    assert_near(fit.guess.T_link_optical, mounts["head"].T_link_optical, judge(mechanism, fit))
    assert fit.guess.pinhole.resized((320, 240)).intrinsics == pytest.approx((270, 270, 157, 121), abs=4)
    assert mechanism.corrections(fit.errors)[0]["left_joint3"] == pytest.approx(ELBOW_OFFSET_RAD, abs=0.005)


def test_a_wrist_camera_is_found_with_its_lens_and_its_delay(draft, episodes, mounts):
    found = calibrate_from_video(draft, episodes, ["left_wrist"])
    lens, T_link_optical, quality = found.cameras["left_wrist"]
    assert_near(T_link_optical, mounts["left_wrist"].T_link_optical, quality)
    assert lens.raw.intrinsics == pytest.approx(WRIST_LENS.raw.intrinsics, abs=2)
    assert lens.coefficients[0] == pytest.approx(-0.1, abs=0.025)
    assert quality.delay_s == pytest.approx(DELAY_S, abs=0.01)
    assert "ms behind the joints" in str(quality)


def test_wrong_fixed_poses_are_refused(head):
    mechanism, fit = head
    beside = fit.guess.stepped(0.03 * np.eye(UNKNOWNS)[0] + 0.02 * np.eye(UNKNOWNS)[1])
    assert "no fixed camera draws the robot" in judge(mechanism, replace(fit, guess=beside))
    (away,) = settle(mechanism, [replace(fit, guess=fit.guess.stepped(np.pi * np.eye(UNKNOWNS)[3]), stills=2)], [3], 1)
    assert "at best 0%" in judge(mechanism, away)
    assert "fixes it only to" in judge(mechanism, replace(fit, doubt=np.array([0.03, 0, 0])))
    errors = fit.errors.copy()
    errors[mechanism.rig(errors).arm_columns(1)][:2] += 0.03
    assert "the arm on joint 'right" in judge(mechanism, replace(fit, errors=errors))
    stills = {n: np.roll(rgb, 15 * fit.film.clips[n], (0, 1)) for n, rgb in fit.film.stills.items()}
    assert "moved between episodes" in judge(mechanism, replace(fit, film=replace(fit.film, stills=stills)))


def test_a_joint_with_the_wrong_sign_is_refused(draft, episodes):
    episode, path = read_episode(episodes[0]), episodes[0].with_suffix(".flipped")
    write_episode(
        replace(episode, joints=episode.joints * np.where(np.equal(draft.joint_names, "left_joint4"), -1, 1)), path
    )
    found = calibrate_from_video(draft, [path], ["left_wrist"])
    assert not found.cameras and not any(found.joint_offsets.values())
    assert "joints' order and units" in found.refused["left_wrist"]


@pytest.mark.parametrize("urdf_fingers", [True, False])
def test_turning_about_one_axis_is_enough_only_with_the_fingers(robot, mounts, tmp_path, monkeypatch, urdf_fingers):
    joints = waving(robot, np.random.default_rng(2), {"1": 0.3, "2": 0.2, "3": 0.1, "6": 0.6})
    joints[:, 1] += 0.3
    joints[:, 4] = np.pi / 2 - joints[:, 1] - joints[:, 2]
    mount = replace(robot.cameras["left_wrist"], camera=robot.cameras["left_wrist"].camera.resized((160, 120)))
    with monkeypatch.context() as patch:
        patch.setattr(robot, "meshes", robot.meshes if urdf_fingers else [()] * len(robot.meshes))
        paths = record(robot, tmp_path, [joints], {"left_wrist": mount})
    found = calibrate_from_video(robot, paths, ["left_wrist"], hold_joints=True)
    assert found.joint_offsets == found.joint_origins == {}
    if urdf_fingers:
        lens, T_link_optical, quality = found.cameras["left_wrist"]
        assert lens is robot.lenses["left_wrist"]
        assert_near(T_link_optical, mount.T_link_optical, quality)
    else:
        assert "tilts and turns" in found.refused["left_wrist"]


def test_what_is_missing_is_named(robot, episodes, tmp_path):
    episode, still = read_episode(episodes[0]), episodes[0].with_suffix(".still")
    write_episode(replace(episode, joints=0 * episode.joints), still)
    assert "in which the robot moves" in calibrate_from_video(robot, [still], ["head"]).refused["head"]
    assert "no episode has a video" in calibrate_from_video(robot, episodes, ["right_wrist"]).refused["right_wrist"]
    with pytest.raises(InputError, match="no camera 'top'"):
        calibrate_from_video(robot, episodes, ["top"])


def test_a_long_recording_gives_few_clips_and_those_that_move(robot, episodes):
    episode, path = read_episode(episodes[0]), episodes[0].with_suffix(".long")
    stamps_s = np.arange(0, 600, 0.1)
    joints = robot.home + np.maximum(stamps_s - 300, 0).clip(0, 0.5)[:, None] * np.sin(stamps_s)[:, None]
    write_episode(replace(episode, stamps_s=stamps_s, joints=joints, commands=joints[1:]), path)
    clips = choose_clips(robot, [path], "head", [robot.cameras["left_wrist"].link])
    assert 5 < len(clips) <= CLIPS
    assert all(clip.end_s > 300 and clip.end_s - clip.start_s < 4 for clip in clips)


def test_slopes_agree_with_finite_differences(head):
    mechanism, fit = head
    film = replace(fit.film, link=mechanism.robot.link_names.index("left_link6"))
    guess = replace(fit.guess, T_link_optical=np.eye(4), optics=fit.guess.optics + np.array([0, 0.05, 0, 0, -0.1]))
    frames, first, other_arm = np.array([10]), np.array([0]), mechanism.robot.link_names.index("right_link3")
    shots = Shots(mechanism, fit.errors, film, guess, frames)
    point = np.linalg.solve(shots.Ts_world_link[0, other_arm], shots.Ts_world_camera[0] @ (0.1, -0.05, 0.4, 1))

    def project(step):
        shots = Shots(mechanism, fit.errors + step[UNKNOWNS:], film, guess.stepped(step[:UNKNOWNS]), frames)
        return shots.project(first, np.array([other_arm]), (shots.Ts_world_link[:, other_arm] @ point)[:, :3])

    steps = 1e-4 * np.eye(UNKNOWNS + len(fit.errors))
    measured = np.stack([(project(step)[0] - project(-step)[0]) / 2e-4 for step in steps], axis=-1)
    assert project(0 * steps[0])[2] == pytest.approx(measured, abs=0.02 * np.abs(measured).max(), rel=0.02)
