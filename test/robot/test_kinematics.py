import copy
import re

import mujoco
import numpy as np
import pytest

from physeval_model.geometry.poses import difference, invert, transform
from physeval_model.robot.digest import profile_digest
from physeval_model.robot.robot import Robot
from two_pipers import data_folder, two_pipers


@pytest.fixture(scope="module", params=["bundled", "pipers", "xarm7"])
def any_robot(request, robot, tmp_path_factory):
    if request.param == "xarm7":
        profile = tmp_path_factory.mktemp("xarm7") / "profile.yaml"
        profile.write_text(
            f"urdf: {data_folder()}/robots/xarm_description/urdf/xarm7.urdf\n"
            f"cameras: {{head: {{T_link_optical: {np.eye(4).tolist()},"
            f" camera_info: {robot.profile_path.parent}/dual_arm/head.yaml}}}}"
        )
        return Robot(profile)
    return robot if request.param == "bundled" else Robot("dual_arm", two_pipers())


def random_joints(robot, count):
    low, high = np.maximum(robot.lower, -3), np.minimum(robot.upper, 3)
    return np.random.default_rng(0).uniform(low, high, (count, len(low)))


def test_link_poses_match_mujocos_own_reading_of_the_urdf(any_robot):
    text = re.sub(r"<(visual|collision)\b.*?</\1>", "", any_robot.description, flags=re.DOTALL)
    spec = mujoco.MjSpec.from_string(text)
    spec.compiler.fusestatic, spec.compiler.balanceinertia = False, True
    spec.compiler.boundmass, spec.compiler.boundinertia = 0.01, 0.01
    model = spec.compile()
    data = mujoco.MjData(model)
    joints, reversed_fingers = random_joints(any_robot, 10), any_robot.name == "two_pipers"
    for positions, Ts_world_link in zip(joints, any_robot.link_poses(joints), strict=True):
        for name, position in zip(any_robot.joint_names, positions, strict=True):
            gripper = any_robot.profile.grippers.get(name)
            for joint, factor in (gripper.joints if gripper else {name: 1}).items():
                data.joint(joint).qpos = factor * position * (-1 if gripper and reversed_fingers else 1)
        mujoco.mj_kinematics(model, data)
        for link, T in zip(any_robot.link_names, Ts_world_link, strict=True):
            np.testing.assert_allclose(T[:3, 3], data.body(link).xpos, atol=2e-6)
            np.testing.assert_allclose(T[:3, :3].ravel(), data.body(link).xmat, atol=2e-6)


def test_jacobian_matches_finite_differences(any_robot):
    joints, nudges = random_joints(any_robot, 1)[0], 1e-3 * np.eye(len(any_robot.joint_names))
    Ts, after, before = (any_robot.link_poses(q) for q in (joints, joints + nudges, joints - nudges))
    for link in range(len(Ts)):
        expected = difference(after[:, link], before[:, link]).T / 2e-3
        np.testing.assert_allclose(any_robot.kinematics.jacobian(Ts, link, Ts[link, :3, 3]), expected, atol=2e-4)


def test_reach_finds_reachable_poses_and_leaves_the_other_arm(robot):
    goals = np.clip(robot.home + np.random.default_rng(1).uniform(-0.4, 0.4, (20, 14)), robot.lower, robot.upper)
    wanted = robot.tool_poses(robot.link_poses(goals))[:, 1]
    joints = robot.reach(robot.grippers[1], wanted, robot.home, iterations=50)
    assert np.abs(difference(wanted, robot.tool_poses(robot.link_poses(joints))[:, 1])).max() < 1e-3
    assert (joints[:, :7] == robot.home[:7]).all()
    np.testing.assert_allclose(robot.reach(robot.grippers[1], wanted[3], robot.home, 50), joints[3], atol=1e-9)


def test_reach_stays_within_limits_for_a_pose_out_of_reach(robot):
    far = robot.tool_poses(robot.link_poses(robot.home))[0]
    far[:3, 3] = 2.0, 0.3, 0.2
    joints = robot.reach(robot.grippers[0], far, robot.home)
    assert ((robot.lower <= joints) & (joints <= robot.upper)).all()
    assert robot.tool_poses(robot.link_poses(joints))[0, 0, 3] > 0.5


@pytest.mark.parametrize("any_robot", ["bundled", "pipers"], indirect=True)
def test_fingers_open_by_the_opening_though_the_published_pipers_would_cross(any_robot):
    joints = any_robot.home.copy()
    for index, gripper in enumerate(any_robot.grippers):
        joints[gripper.joint] = 0.05
        Ts_world_link = any_robot.link_poses(joints)
        Ts_tool_link = invert(any_robot.tool_poses(Ts_world_link)[index]) @ Ts_world_link
        first, second = (
            np.concatenate([transform(Ts_tool_link[link], mesh.vertices)[:, 1] for mesh in any_robot.meshes[link]])
            for (link,) in gripper.fingers
        )
        assert (first.max(), second.min()) == pytest.approx((-0.025, 0.025), abs=0.001)


def test_two_real_pipers_fit_the_bundled_profile(robot):
    pipers = Robot("dual_arm", two_pipers())
    arm = [*(f"joint{index}" for index in range(1, 7)), "gripper"]
    assert pipers.joint_names == robot.joint_names == tuple(f"{side}_{j}" for side in ("left", "right") for j in arm)
    assert pipers.link_names == robot.link_names
    np.testing.assert_allclose([pipers.lower, pipers.upper, pipers.home], [robot.lower, robot.upper, robot.home])
    ours, theirs = (r.link_poses(random_joints(robot, 5)) for r in (robot, pipers))
    arms = [link for link, name in enumerate(robot.link_names) if not name.endswith(("link7", "link8"))]
    np.testing.assert_allclose(ours[:, arms], theirs[:, arms], atol=1e-6)
    np.testing.assert_allclose(robot.tool_poses(ours), pipers.tool_poses(theirs), atol=2e-4)
    # The published URDF gives joint1 a velocity of 0.
    assert pipers.max_speed[0] == np.inf


def test_what_was_cached_with_crossed_fingers_is_not_used_once_they_are_reversed(any_robot):
    as_written = copy.copy(any_robot)
    as_written.uncrossed = []
    assert (profile_digest(as_written) != profile_digest(any_robot)) == (any_robot.name == "two_pipers")
