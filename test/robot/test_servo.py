import numpy as np

from physeval_model.robot.servo import follow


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
