"""`physeval calibrate` on depth, against a published pose and against the twin's truth."""

import json
from dataclasses import replace

import cv2
import numpy as np
import pytest
import yaml

from physeval_model.calibration.inputs import find_inputs
from physeval_model.calibration.landmarks import by_landmarks
from physeval_model.calibration.quality import assess
from physeval_model.calibration.refinement import refine
from physeval_model.calibration.rig import Rig
from physeval_model.calibration.run import calibrate
from physeval_model.calibration.sources import recorded_shots
from physeval_model.calibration.spacing import place_arms
from physeval_model.cli.calibrate import calibrate as command
from physeval_model.errors import InputError
from physeval_model.geometry.poses import difference, invert
from physeval_model.recordings.episode import write_episode
from physeval_model.recordings.footage import FootageWriter
from physeval_model.recordings.start import STARTS
from physeval_model.robot.profile import read_profile
from physeval_model.robot.robot import Robot
from physeval_model.twin.cell.folder import Cell, digest
from physeval_model.twin.cell.rig import ROUGH_FILE, TRUE_FILE, portable_urdf
from physeval_model.twin.cell.studio import Studio
from xarm_stills import Stills


def errors(T, T_true):
    """In millimetres and degrees."""
    shift, turn = np.linalg.norm(difference(np.array(T), T_true).reshape(2, 3), axis=1)
    return 1000 * shift, np.degrees(turn)


def without_poses(path, cameras):
    content = yaml.safe_load(path.read_text())
    content["cameras"] = {name: content["cameras"][name] | {"T_link_optical": None} for name in cameras}
    (draft := path.with_name("draft.yaml")).write_text(yaml.safe_dump(content))
    return draft


@pytest.fixture
def stills(test_data, tmp_path):
    return Stills(test_data, tmp_path)


def test_a_real_camera_is_found_with_no_guess_and_no_masks(stills, tmp_path, capsys):
    published = np.array(read_profile(stills.profile).cameras["head"].T_link_optical)
    draft, out = without_poses(stills.profile, ["head"]), tmp_path / "new" / "mine.yaml"
    command([str(stills.start(index)) for index in range(3)], out, str(draft), as_json=True)
    report, robot = json.loads(capsys.readouterr().out), Robot(out)
    millimetres, degrees = errors(robot.cameras["head"].T_link_optical, published)
    assert millimetres < 30 and degrees < 2
    # An xArm leaves its factory calibrated, and this camera's depth is 2 cm off.
    assert robot.profile.joint_offsets == {}
    assert all(offset["error"] > 0 for offset in report["joint_offsets"].values())
    assert cv2.imread(report["overlays"]["head"]).shape[1] == 3 * 640


def test_a_room_without_the_robot_gives_no_pose(stills, tmp_path):
    starts = [stills.start(index) for index in range(3)]
    for index, start in enumerate(starts):
        gone = cv2.dilate(stills.mask(index).view(np.uint8), np.ones((31, 31))) > 0
        cv2.imwrite(str(start / "head.depth.png"), stills.depth_mm(index) * ~gone)
    with pytest.raises(InputError, match=r"(?s)Camera 'head'.*Record the arm.*No profile was written"):
        command(list(map(str, starts)), tmp_path / "mine.yaml", str(stills.profile))
    assert not (tmp_path / "mine.yaml").exists()


@pytest.fixture(scope="module")
def cell(tmp_path_factory):
    """A tiny practice cell, as an imported folder whose profile has no poses, and the true robot."""
    folder, description = tmp_path_factory.mktemp("cell"), portable_urdf(None)
    Cell(urdf=digest(description), tasks=("place",), seed=6, width=160, camera_hz=1).open(folder, description)
    studio, data = Studio(folder / TRUE_FILE, 6), folder / "data"
    without_poses(folder / ROUGH_FILE, ["head", "left_wrist"])
    for index, task in enumerate(("place", "stack", "push", "bowl")):
        take = studio.perform(index, task)
        with FootageWriter(data / "footage" / str(index)) as writer:
            for name in "head", "left_wrist":
                for frame in studio.film(take, name, 1):
                    writer.add(name, frame._replace(stamp_s=max(frame.stamp_s, 0)))
        info = take.episode.info.model_copy(update={"footage": f"../footage/{index}", "profile": "../profile.yaml"})
        write_episode(replace(take.episode, info=info), data / "episodes" / f"{index}.episode")
    held_out = info.model_copy(update={"held_out": True, "footage": "../footage/none"})
    write_episode(replace(take.episode, info=held_out), data / "episodes" / "held_out.episode")
    (data / "profile.yaml").write_text("extends: ../draft.yaml\n")
    return data, studio.robot


@pytest.fixture(scope="module")
def shots(cell):
    data, true = cell
    return recorded_shots(true, find_inputs([str(data)]).episodes, ["head", "left_wrist"], moments=8)


def test_recordings_calibrate_cameras_joints_and_servo(cell):
    data, true = cell
    assert len(find_inputs([str(data)]).episodes) == 4
    report = calibrate(None, [str(data)], data.parent / "mine.yaml")
    robot = Robot(data / "profile.yaml")
    assert not report.refused and robot.profile.joint_offsets
    assert robot.profile.servo_lag_s == pytest.approx(true.profile.servo_lag_s, abs=0.01)
    joints = np.array([shot.joints for shot in recorded_shots(true, find_inputs([str(data)]).episodes, ["head"])])

    def fingertips(robot, name):
        Ts = robot.link_poses(joints)
        return (invert(robot.cameras[name].pose(Ts))[:, None] @ robot.tool_poses(Ts))[..., :3, 3]

    for name in "head", "left_wrist":
        millimetres, degrees = errors(robot.cameras[name].T_link_optical, true.cameras[name].T_link_optical)
        assert millimetres < 20 and degrees < 1.5
        # Under half a pixel of the head camera.
        assert np.linalg.norm(fingertips(robot, name) - fingertips(true, name), axis=-1).mean() < 0.0025


def test_a_wrist_camera_that_sees_no_fingers_is_found_by_the_table(cell, shots):
    true = cell[1]
    rig = Rig.of(true).with_camera("head", true.cameras["head"].T_link_optical)
    own = [shot for shot in shots if shot.name == "left_wrist"]
    own = [replace(s, view=s.view._replace(depth_m=s.view.depth_m * (s.view.depth_m > 0.15))) for s in own]
    millimetres, degrees = errors(by_landmarks(rig, own, shots), true.cameras["left_wrist"].T_link_optical)
    assert millimetres < 30 and degrees < 5


def test_a_camera_on_the_wrong_arm_is_not_vouched_for(cell, shots):
    """While both arms rest, it fits."""
    true, shots = cell[1], [replace(s, name=s.name.replace("left", "right")) for s in shots]
    Ts = true.link_poses(true.home)
    T_link_optical = invert(Ts[true.cameras["right_wrist"].link]) @ true.cameras["left_wrist"].pose(Ts)
    rig = Rig.of(true).with_camera("head", true.cameras["head"].T_link_optical)
    refined = refine(rig.with_camera("right_wrist", T_link_optical), shots)
    assert assess(refined, [shot for shot in shots if shot.name == "head"])[1] is None
    assert assess(refined, [shot for shot in shots if shot.name == "right_wrist"])[1].startswith("at the best pose")


def test_an_arm_that_stands_10_cm_from_its_place_is_found(cell, shots):
    true, shots = cell[1], [shot for shot in shots if shot.name == "head"]
    rig = Rig.of(true).with_camera("head", true.cameras["head"].T_link_optical)
    wrong = rig.moved(0.1 * np.eye(rig.size)[rig.arm_columns(1)][1])
    assert np.linalg.norm(place_arms(wrong, shots).corrections[rig.arm_columns(1)][:3]) < 0.03


def test_twists_are_the_derivatives_of_poses(robot):
    rig = Rig.of(robot).with_camera("right_wrist", robot.cameras["right_wrist"].T_link_optical)
    step, Ts = np.random.default_rng(0).normal(0, 1e-4, rig.size), rig.link_poses(robot.home[None])
    twist = rig.camera_twists("right_wrist", Ts[0], rig.link_twists(Ts)[0]) @ step
    before, after = (r.camera_pose("right_wrist", r.link_poses(robot.home)) for r in (rig, rig.moved(step)))
    np.testing.assert_allclose(difference(after @ invert(before), np.eye(4)), twist, atol=1e-6)


def test_a_camera_that_fails_gets_no_pose_and_no_file_is_lost(tmp_path):
    start = tmp_path / "start"
    start.mkdir()
    for name in "joints.yaml", "head.png", "head.depth.png", "left_wrist.png":
        (start / name).write_bytes((STARTS / "place" / name).read_bytes())
    cv2.imwrite(str(start / "left_wrist.depth.png"), np.full((480, 640), 900, np.uint16))
    report = calibrate("dual_arm", [str(start)], out := tmp_path / "mine.yaml")
    assert (list(report.cameras), list(report.refused), report.kept) == (["head"], ["left_wrist"], ["right_wrist"])
    cameras, before = read_profile(out).cameras, read_profile("dual_arm").cameras
    assert cameras["left_wrist"].T_link_optical is None
    assert cameras["right_wrist"].T_link_optical == before["right_wrist"].T_link_optical
    np.testing.assert_allclose(cameras["head"].T_link_optical, before["head"].T_link_optical, atol=0.003)
    with pytest.raises(InputError, match="--force"):
        calibrate("dual_arm", [str(start)], out)


@pytest.mark.parametrize(
    ("profile", "source", "keep", "message"),
    [
        ("dual_arm", "nowhere", [], "neither a folder nor a bundled start"),
        ("dual_arm", ".", [], "holds neither starts nor imported recordings"),
        (None, "place", [], "Give --profile"),
        ("dual_arm", "place", ["top"], "Those are: head, left_wrist, right_wrist"),
    ],
)
def test_bad_arguments_are_named(tmp_path, monkeypatch, profile, source, keep, message):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match=message):
        calibrate(profile, [source], tmp_path / "mine.yaml", keep)
    assert not any(tmp_path.iterdir())
