import json

import numpy as np
import pytest

from physeval_model.robot.robot import Robot
from physeval_model.robot.servo import Delay, follow, servo_path, with_servo
from physeval_model.robot.servo_fit import fit_servo, fitted


def test_a_small_step_decays_with_the_profiles_lag(robot):
    path = follow(robot, robot.home, np.tile(robot.home - 0.005, (10, 1)))
    times_s = robot.period_s * np.arange(1, 11)
    np.testing.assert_allclose(path[:, 0], robot.home[0] - 0.005 * (1 - np.exp(-times_s / robot.profile.servo_lag_s)))


def test_far_targets_are_approached_at_top_speed_and_stop_at_the_limits(robot):
    targets = np.full((90, 14), -100.0)
    path = follow(robot, robot.home, targets)
    speeds = np.abs(np.diff(np.vstack([robot.home, path]), axis=0)) / robot.period_s
    np.testing.assert_allclose(speeds.max(axis=0), robot.max_speed)
    np.testing.assert_allclose(path[-1], robot.lower, atol=1e-6)
    assert (path >= robot.lower).all()
    assert (targets == -100).all()


def test_the_path_does_not_depend_on_batching_or_cutting(robot):
    targets = robot.home + np.random.default_rng(0).normal(0, 0.3, (3, 20, 14))
    whole = follow(robot, np.tile(robot.home, (3, 1)), targets)
    first = follow(robot, robot.home, targets[1, :7])
    np.testing.assert_array_equal(np.vstack([first, follow(robot, first[-1], targets[1, 7:])]), whole[1])


@pytest.mark.parametrize("steps", [0, 1, 2.25])
def test_a_delay_shifts_the_targets_however_they_are_cut(robot, steps):
    late = with_servo(robot, 0.05, steps * robot.period_s)
    targets = robot.home + np.random.default_rng(0).normal(0, 0.3, (20, 14))
    whole, delay = Delay(late, robot.home)(targets), Delay(late, robot.home)
    sent = np.append(robot.home[3], targets[:, 3])
    np.testing.assert_allclose(whole[:, 3], np.interp(np.arange(1, 21) - steps, np.arange(21), sent))
    np.testing.assert_array_equal(np.vstack([delay(cut) for cut in np.split(targets, [1, 1, 3, 11])]), whole)


def test_the_fit_finds_lag_and_delay_despite_noise_sag_a_collision_and_stalled_grippers(robot):
    rng, openings = np.random.default_rng(0), [gripper.joint for gripper in robot.grippers]
    commands = robot.home + 0.15 * np.sin(np.arange(90)[:, None] * rng.uniform(0.03, 0.2, (2, 1, 14)))
    joints = servo_path(with_servo(robot, 0.12, 0.05), np.tile(robot.home, (2, 1)), commands)
    joints[:, 1:] += rng.normal(0, 0.001, (2, 90, 14)) + 0.004
    joints[..., openings] = np.maximum(joints[..., openings], 0.03)
    joints[0, 40:50, :6] = joints[0, 40, :6]
    fit = fit_servo(robot, list(zip(commands, joints, strict=True)))
    assert (fit.lag_s, fit.delay_s) == pytest.approx((0.12, 0.05), abs=0.006)
    assert fitted(robot, [fit]).profile.servo_delay_s == fit.delay_s
    assert fitted(changed := with_servo(robot, 0.2, 0), [fit]) is changed
    assert fit_servo(robot, [(commands[0, :1], np.tile(robot.home, (2, 1)))]) is fit_servo(robot, []) is None


def test_on_droid_the_fitted_servo_halves_the_commands_error(test_data, tmp_path):
    joint = '<link name="l{1}"/><joint name="j{1}" type="continuous"><parent link="l{0}"/><child link="l{1}"/></joint>'
    chain = "".join(joint.format(n, n + 1) for n in range(7))
    (tmp_path / "arm.urdf").write_text(f'<robot name="seven"><link name="l0"/>{chain}</robot>')
    (tmp_path / "arm.yaml").write_text("urdf: arm.urdf\nrate_hz: 15\ncameras: {head: {}}\n")
    robot, errors = Robot(tmp_path / "arm.yaml", draft=True), []
    files = [json.loads(path.read_text()) for path in sorted(test_data.glob("droid/*/episode.json"))]
    runs = [(np.array(f["action.joint_position"])[:-1], np.array(f["observation.state.joint_position"])) for f in files]
    for index, (commands, joints) in enumerate(runs):
        fit = fit_servo(robot, runs[:index] + runs[index + 1 :])
        path = servo_path(fitted(robot, [fit]), joints[0], commands)
        errors.append([np.abs(guess - joints[1:]).mean() for guess in (path[1:], commands)])
        print(fit, errors[-1], [np.sqrt(np.square(guess - joints[1:]).mean()) for guess in (path[1:], commands)])
    predicted, commanded = np.mean(errors, axis=0)
    assert len(runs) == 4 and predicted <= commanded / 2
