import json

import cv2
import numpy as np
import pytest
import yaml

from physeval_model.checkup import install, run
from physeval_model.checkup.findings import Area, Checkup
from physeval_model.checkup.run import run_checkup


@pytest.fixture
def check(robot, tmp_path, monkeypatch):
    """Findings by level, for the bundled profile with one camera. Another test checks the install."""
    monkeypatch.setattr(run, "check_install", lambda *_, **__: None)

    def check(starts=(), model="mini", shift_m=0.0, **changes):
        T = robot.cameras["head"].T_link_optical + shift_m * np.outer([0, 1, 0, 0], [0, 0, 0, 1])
        head = {"T_link_optical": T.tolist(), "camera_info": str(robot.profile_path.parent / "dual_arm/head.yaml")}
        (tmp_path / "p.yaml").write_text(yaml.safe_dump({"extends": "dual_arm", "cameras": {"head": head}, **changes}))
        found = run_checkup(str(tmp_path / "p.yaml"), model, starts, None, tmp_path / "overlays").findings
        return {level: " ".join(f.text for f in found if f.level == level) for level in ("ok", "warning", "fault")}

    return check


def test_the_bundled_robot_is_well(physeval, tmp_path):
    status, printed = physeval("doctor", "place", "--out", tmp_path / "overlays", "--json")
    found = json.loads(printed)
    assert (status, found["faults"]) == (0, 0)
    assert {finding["level"] for finding in found["findings"]} == {"ok"}
    assert "OpenGL works" in printed and "ROS 2" in printed and "can move: " in printed
    assert [cv2.imread(path).shape for path in found["overlays"]] == [(480, 640, 3)] * 3


def test_a_fault_gives_status_1(physeval, check):
    assert physeval("doctor", "--profile", "absent.yaml")[0] == 1


def test_an_opengl_that_fails_is_a_fault_with_its_fix(monkeypatch):
    monkeypatch.setenv("MUJOCO_GL", "absent")
    install._check_opengl(Area(checkup := Checkup(), "install"))
    assert checkup.faults == 1 and "MUJOCO_GL" in checkup.findings[0].text


@pytest.mark.parametrize(("shift_m", "level"), [(0.025, "warning"), (0.1, "fault")])
def test_a_camera_that_has_moved_needs_calibrating(check, shift_m, level):
    found = check(["place"], shift_m=shift_m)
    assert "physeval calibrate" in found[level] and "head.png" in found[level]


def test_each_fault_is_reported_not_only_the_first(check):
    grippers = {"left_gripper": {"joints": {"left_joint7": 0.5, "left_joint8": -0.5}}}
    grippers["left_gripper"]["closed"] = {"left_joint7": -0.038, "left_joint8": 0.038}
    wire = {"states": {"arm": {"joints": ["elbow"]}}}
    found = check(["nowhere"], "nothing", cameras={"new": {}}, grippers=grippers, home={"left_joint1": 9}, wire=wire)
    for cause in "Camera new has no T_link_optical", "'elbow'", "nothing", "Start 'nowhere'":
        assert cause in found["fault"]
    for cause in "'left_joint7': -0.5", "profile lacks", "home.left_joint1 is 9":
        assert cause in found["warning"]


def test_a_rate_that_the_model_was_not_trained_at_is_a_fault(check):
    assert "rate_hz 10" in check(rate_hz=10)["fault"]
