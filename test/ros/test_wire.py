"""Profiles' wires, with no node."""

import runpy
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
import yaml
from scipy.spatial.transform import Rotation

from physeval_model.bundled import SHARE
from physeval_model.errors import InputError
from physeval_model.robot.conventions import conventions
from physeval_model.robot.digest import robot_digest
from physeval_model.robot.robot import Robot
from physeval_ros.tf import description_with_cameras
from physeval_ros.topics import CONTROLS, Stream
from physeval_ros.wire import Wire
from two_pipers import two_pipers


@pytest.fixture(scope="module")
def cobot():
    return Robot("cobot_magic")


@pytest.fixture
def load(tmp_path):
    def load(text):
        (tmp_path / "mine.yaml").write_text(text if text.startswith("extends") else f"extends: dual_arm\n{text}")
        return Robot(tmp_path / "mine.yaml")

    return load


def test_cobot_magic_has_the_kinematics_and_the_limits_of_the_sdk(cobot):
    fingertips = runpy.run_path(str(Path(__file__).with_name("piper_policy.py")))["fingertips"]
    scale, offset = conventions(cobot)
    limits = np.sort([scale * cobot.lower + offset, scale * cobot.upper + offset], axis=0)
    sdk = [[-2.618, 0, -2.967, -1.745, -1.22, -2.094], [2.618, 3.14, 0, 1.745, 1.22, 2.094]]
    for arm, side, tool in ((slice(0, 6), "left", 0), (slice(7, 13), "right", 1)):
        np.testing.assert_allclose(limits[:, arm], sdk, atol=0.001)
        for joints in np.random.default_rng(0).uniform(cobot.lower, cobot.upper, (20, 14)):
            Ts = cobot.link_poses(joints)
            base, flange = (Ts[cobot.link_names.index(f"{side}_{link}")] for link in ("base_link", "link6"))
            ours = np.linalg.solve(base, cobot.tool_poses(Ts)[tool])
            theirs = fingertips((scale * joints + offset)[arm])
            assert np.linalg.norm(np.linalg.solve(base, flange) @ (0, 0, 0.135, 1) - theirs[:, 3]) < 0.003
            assert abs(ours[:3, 1] @ theirs[:3, 1]) > 0.9999


def test_a_wire_changes_no_stored_result_but_limits_do(robot, cobot):
    assert robot_digest(Robot("ros2_control")) == robot_digest(robot) != robot_digest(cobot)
    released = ["format", "urdf", "cameras", "grippers", "rate_hz", "servo_lag_s", "home"]
    assert list(robot.profile.model_dump()) == released


def test_ros2_control_has_the_usual_names():
    wire = Wire(Robot("ros2_control"))
    assert {"joint_trajectory_controller/joint_trajectory", "forward_position_controller/commands"} < {*wire.commands}
    assert {"joint_trajectory_controller/follow_joint_trajectory", "gripper_controller/gripper_cmd"} < {*wire.actions}


def test_units_and_fingers(load):
    robot = load("""wire:
      conventions: {left_gripper: {unit: fraction, sign: -1, offset: 1}, left_joint1: {scale: 1000}}
      commands: {c: {type: JointState, joints: [left_gripper, left_joint1, right_joint7, right_joint8]}}""")
    joints = Wire(robot).commands["c"].joints
    used, positions = joints.to_robot(np.array([[0.25, 500, -0.01, 0.02]]))
    assert [robot.joint_names[joint] for joint in used] == ["left_gripper", "left_joint1", "right_gripper"]
    np.testing.assert_allclose(positions, [[0.75 * 0.076, 0.5, 0.03]])
    np.testing.assert_allclose(joints.positions(robot.home), [1 - 0.07 / 0.076, -520, -0.035, 0.035])


def test_limits_override_the_urdf(load):
    robot = load("limits: {left_joint1: {upper: 3, max_speed: 0.5}}")
    assert (robot.lower[0], robot.upper[0], robot.max_speed[0], robot.max_speed[1]) == (-2.618, 3, 0.5, 3)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("wires: {}", "wires: no such key. The keys here: .*wire"),
        ("wire: {states: {s: {rate: 5}}}", r"wire\.states\.s\.rate: no such key.*joints, rate_hz, qos"),
        ("wire: {states: {s: {rate_hz: 5000}}}", r"wire\.states\.s\.rate_hz.*1000"),
        ("wire: {states: {s: {joints: [elbow]}}}", r"wire\.states\.s\.joints.*'elbow'.*left_joint1"),
        ("wire: {states: {s: {joints: [left_joint1, left_joint1]}}}", r"wire\.states\.s\.joints.*twice"),
        ("wire: {states: {s: {joints: {a: left_joint1, b: left_joint1}}}}", r"wire\.states\.s\.joints.*two names"),
        ("wire: {states: {my topic: {}}}", "'my topic' is no ROS name"),
        ("wire: {states: {/joint_commands: {}}}", "'joint_commands' two uses"),
        ("wire: {commands: {c: {type: Twist}}}", r"wire\.commands\.c\.type.*JointState.*Float64MultiArray"),
        ("wire: {commands: {c: {type: JointState, qos: {reliability: sure}}}}", "reliability.*best_effort"),
        ("wire: {actions: {a: {type: GripperCommand}}}", r"wire\.actions\.a\.joints.*left_gripper, right_gripper"),
        ("wire: {conventions: {elbow: {sign: -1}}}", r"wire\.conventions.*'elbow'.*left_joint1"),
        ("wire: {conventions: {left_joint1: {sign: 2}}}", r"left_joint1\.sign.*1 or -1"),
        ("wire: {conventions: {left_gripper: {unit: deg}}}", r"left_gripper\.unit.*m, mm, fraction"),
        ("wire: {cameras: {nose: {}}}", r"wire\.cameras\.nose.*head, left_wrist"),
        ("wire: {cameras: {head: {color_encoding: yuv}}}", "color_encoding.*rgb8.*bgr8"),
        ("wire: {cameras: {head: {rate_hz: 20}}}", r"head\.rate_hz is 20.*30, 15, 10"),
        ("limits: {elbow: {upper: 1}}", "limits names joint 'elbow'.*left_joint1"),
        ("limits: {left_joint2: {upper: -1}}", r"limits\.left_joint2.*not below"),
        ("extends: nobody", "extends.*'nobody'.*cobot_magic, dual_arm, ros2_control"),
        ("extends: mine.yaml", "extends itself"),
    ],
)
def test_a_mistake_names_the_key_and_the_choices(load, text, cause):
    with pytest.raises(InputError, match=f"mine.yaml.*{cause}"):
        Wire(load(text))


def test_the_description_for_tf_has_each_cameras_frame(cobot):
    root = ElementTree.fromstring(description_with_cameras(cobot, Wire(cobot)))
    for name, port in Wire(cobot).cameras.items():
        (joint,) = [joint for joint in root.iter("joint") if joint.find("child").get("link") == port.frame_id]
        xyz, (roll, pitch, yaw) = (np.array(joint.find("origin").get(key).split(), float) for key in ("xyz", "rpy"))
        mounted = cobot.cameras[name]
        assert joint.find("parent").get("link") == cobot.link_names[mounted.link]
        np.testing.assert_allclose(xyz, mounted.T_link_optical[:3, 3])
        turned = Rotation.from_euler("ZYX", [yaw, pitch, roll]).as_matrix()
        np.testing.assert_allclose(turned, mounted.T_link_optical[:3, :3], atol=1e-7)


def test_the_description_for_tf_has_fingers_as_they_are_drawn():
    pipers = Robot("dual_arm", two_pipers())
    published = Robot("dual_arm", description_with_cameras(pipers, Wire(pipers)))
    assert pipers.uncrossed and not published.uncrossed
    links = [published.link_names.index(name) for name in pipers.link_names]
    np.testing.assert_allclose(published.link_poses(pipers.upper)[links], pipers.link_poses(pipers.upper), atol=1e-5)


def test_rviz_shows_topics_that_the_node_has(robot):
    displays = yaml.safe_load((SHARE / "config/sim_robot.rviz").read_text())["Visualization Manager"]["Displays"]
    shown = {display["Topic"]["Value"].lstrip("/") for display in displays if "Topic" in display}
    controls = {Stream("head", kind).topic for kind in CONTROLS}
    assert controls < shown < controls | {*Wire(robot).driver_topics}
