import numpy as np
import pytest

from physeval_model.errors import InputError
from physeval_model.robot.command import MAX_POINTS, Command, chunk, set_point, trajectory
from physeval_model.robot.scheduler import MAX_LAG_S, MAX_QUEUED_POINTS, Scheduler

PERIOD_S = 1 / 30
JOINT = ["left_joint1"]
RAMP = np.linspace(0.005, 1, 200)


def play(robot, arrivals, steps, stride=2, slowness=1.0):
    """The rows that a world takes, given (time, command) pairs. It takes its first stride at time 0."""
    scheduler, rows = Scheduler(robot, stride, np.zeros(len(robot.joint_names))), []
    arrivals = sorted(arrivals, key=lambda arrival: arrival[0])
    while scheduler.steps < steps:
        now_s = scheduler.steps * PERIOD_S * slowness
        while arrivals and arrivals[0][0] <= now_s:
            arrival_s, command = arrivals.pop(0)
            scheduler.submit(command, arrival_s)
        rows.append(scheduler.take(now_s))
    return dict(zip(robot.joint_names, np.concatenate(rows).T, strict=True))


def moving(rows):
    """From the first row that is not 0 to the first that has the last value."""
    return rows[np.flatnonzero(rows)[0] : np.flatnonzero(rows != rows[-1])[-1] + 2]


@pytest.mark.parametrize("stride", [1, 2, 4])
@pytest.mark.parametrize("length", [1, 8, 50])
@pytest.mark.parametrize("pace", [0, 1], ids=["all at once", "each as the last ends"])
@pytest.mark.parametrize("slowness", [1, 3])
def test_the_cut_into_chunks_does_not_matter(robot, stride, length, pace, slowness):
    arrivals = [
        (0.001 + i * PERIOD_S * pace, chunk(JOINT, RAMP[i : i + length], PERIOD_S)) for i in range(0, 200, length)
    ]
    np.testing.assert_allclose(moving(play(robot, arrivals, 230, stride, slowness)["left_joint1"]), RAMP)


@pytest.mark.parametrize("length", [1, 8, 50])
@pytest.mark.parametrize("period_s", [0.02, 0.1])
def test_chunks_at_another_rate_are_resampled(robot, length, period_s):
    arrivals = [(0, chunk(JOINT, RAMP[i : i + length], period_s)) for i in range(0, 200, length)]
    expected = np.minimum(np.arange(1, 651) * PERIOD_S / (200 * period_s), 1)
    np.testing.assert_allclose(play(robot, arrivals, 650)["left_joint1"], expected)


def test_stamped_chunks_join_exactly(robot):
    arrivals = [(i * 0.05, chunk(JOINT, RAMP[i * 50 :][:50], PERIOD_S, i * (50 * PERIOD_S - 0.05))) for i in range(4)]
    np.testing.assert_allclose(play(robot, arrivals, 200)["left_joint1"], RAMP)


@pytest.mark.parametrize("stride", [1, 2, 4])
@pytest.mark.parametrize("slowness", [1, 3])
@pytest.mark.parametrize("seed", range(5))
def test_a_jittery_stream_at_the_camera_rate_loses_no_set_point(robot, stride, slowness, seed):
    times_s = np.sort((np.arange(200) + np.random.default_rng(seed).uniform(0, 2, 200)) * PERIOD_S)
    arrivals = [(t, set_point(JOINT, [target])) for t, target in zip(times_s, RAMP, strict=True)]
    rows = moving(play(robot, arrivals, 230, stride, slowness)["left_joint1"])
    np.testing.assert_allclose(np.unique(rows), RAMP)
    assert len(rows) <= len(RAMP) + 2 + stride


@pytest.mark.parametrize("slowness", [1, 3])
def test_a_fast_stream_is_sampled_and_keeps_its_pace(robot, slowness):
    arrivals = [(t, set_point(JOINT, [t])) for t in np.arange(1, 400) / 200]
    rows = play(robot, arrivals, 70, slowness=slowness)["left_joint1"]
    np.testing.assert_allclose(rows[10:55], np.arange(10, 55) * PERIOD_S, atol=3 * PERIOD_S)
    assert rows[-1] == 399 / 200


@pytest.mark.parametrize("length", [1, 8])
def test_a_policy_that_waits_for_a_slow_world_builds_no_lag(robot, length):
    scheduler, rows = Scheduler(robot, 1, np.zeros(len(robot.joint_names))), []
    for step in range(200):
        if step % length == 0:
            scheduler.submit(chunk(JOINT, RAMP[step : step + length], PERIOD_S), step * 10 * PERIOD_S)
        rows.append(scheduler.take(step * 10 * PERIOD_S)[0, robot.joint_names.index(JOINT[0])])
    np.testing.assert_allclose(rows, RAMP)


def test_a_slow_world_keeps_the_order_of_commands_to_different_joints(robot):
    arrivals = [(i * PERIOD_S, set_point(JOINT, [target])) for i, target in enumerate(RAMP)]
    rows = play(robot, [*arrivals, (150 * PERIOD_S, set_point(["left_gripper"], [0.05]))], 210, slowness=3)
    assert rows["left_joint1"][np.flatnonzero(rows["left_gripper"])[0]] == pytest.approx(RAMP[150], abs=0.006)


def test_a_newer_command_replaces_only_its_own_joints(robot):
    both = chunk(["right_joint1", "left_joint1"], np.column_stack([RAMP, RAMP]), PERIOD_S)
    rows = play(robot, [(0, both), (20 * PERIOD_S, set_point(JOINT, [-1]))], 200, stride=1)
    np.testing.assert_allclose(rows["right_joint1"], RAMP)
    np.testing.assert_allclose(rows["left_joint1"], [*RAMP[:20], *[-1] * 180])
    assert not rows["left_joint4"].any()


def test_a_policy_that_replans_at_every_step_is_obeyed_at_once(robot):
    arrivals = [(i * PERIOD_S, chunk(JOINT, [RAMP[i], *[-1] * 49], PERIOD_S)) for i in range(200)]
    np.testing.assert_allclose(play(robot, arrivals, 200, stride=1)["left_joint1"], RAMP)


@pytest.mark.parametrize(
    ("points", "times_s", "expected"),
    [
        ([0.3, 0.1], [0.1, 0.1 + 2 * PERIOD_S], [0.1, 0.2, 0.3, 0.2, 0.1, 0.1]),
        ([0.3, 0.6], [0, 0.1], [0.4, 0.5, 0.6, 0.6, 0.6, 0.6]),
        ([0.3, 0.1, 0.5], [0, 0, 0], [0.3, 0.1, 0.5, 0.5, 0.5, 0.5]),
        ([0.6], [0.2], [0.1, 0.2, 0.3, 0.4, 0.5, 0.6]),
        ([0.6], [0], [0.6] * 6),
    ],
    ids=["timed", "timed from 0", "untimed", "one timed point", "one point"],
)
def test_trajectories(robot, points, times_s, expected):
    command = trajectory(JOINT, [[point] for point in points], times_s)
    np.testing.assert_allclose(play(robot, [(0, command)], 6)["left_joint1"], expected, atol=1e-6)


def test_a_target_out_of_range_is_clamped(robot):
    rows = play(robot, [(0, set_point(["left_gripper"], [3.56]))], 2)
    assert rows["left_gripper"][-1] == robot.upper[robot.joint_names.index("left_gripper")]


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: chunk(JOINT, [0.1, np.nan], PERIOD_S), "Point 1 gives nan for 'left_joint1'"),
        (lambda: set_point(JOINT, [np.inf]), "gives inf"),
        (lambda: set_point(["left_joint1", "elbow"], [1, 1]), "'elbow'.*Its joints: left_joint1"),
        (lambda: set_point(JOINT * 2, [1, 1]), "twice"),
        (lambda: set_point(JOINT, [1, 1]), "2 positions for 1 joints"),
        (lambda: set_point([], [1]), "no joint"),
        (lambda: chunk([], [1], PERIOD_S), "no joint"),
        (lambda: chunk(JOINT, [], PERIOD_S), "no positions"),
        (lambda: trajectory(JOINT, [], []), "no positions"),
        (lambda: chunk(["left_joint1", "left_joint2"], [1, 1, 1], PERIOD_S), "whole rows"),
        (lambda: chunk(JOINT, [1], 0), "period_s is 0"),
        (lambda: chunk(JOINT, [1], -1), "period_s is -1"),
        (lambda: chunk(JOINT, [1], np.nan), "period_s is nan"),
        (lambda: chunk(JOINT, np.ones(700), 1), "limit is 600 s"),
        (lambda: chunk(JOINT, [1], PERIOD_S, delay_s=1e9), "limit is 600 s"),
        (lambda: chunk(JOINT, np.ones(MAX_POINTS + 1), 0.001), "100001 points"),
        (lambda: trajectory(JOINT, [[1], [1]], [2, 1]), "Point 1 is due at 1 s"),
        (lambda: trajectory(JOINT, [[1]], [-1]), "not after the start"),
    ],
)
def test_a_bad_command_changes_nothing(robot, make, cause):
    scheduler = Scheduler(robot, 4, np.zeros(len(robot.joint_names)))
    scheduler.submit(chunk(JOINT, RAMP, PERIOD_S), 0)
    with pytest.raises(InputError, match=cause):
        scheduler.submit(make(), 0)
    np.testing.assert_allclose(scheduler.take(0).sum(axis=1), RAMP[:4])


def test_a_stalled_world_refuses_commands_rather_than_queue_without_limit(robot):
    scheduler = Scheduler(robot, 2, np.zeros(len(robot.joint_names)))
    with pytest.raises(InputError, match="behind the commands"):
        for step in range(2000):
            scheduler.submit(set_point(JOINT, [0.1]), step * PERIOD_S)
    assert scheduler.lag_s == pytest.approx(MAX_LAG_S, abs=0.2)


def test_dense_plans_in_pieces_cannot_fill_the_memory(robot):
    scheduler, times_s = Scheduler(robot, 2, np.zeros(len(robot.joint_names))), np.arange(1, MAX_POINTS + 1) / 1e9
    scheduler.submit(Command(JOINT, np.ones((MAX_POINTS, 1)), times_s), 0)
    with pytest.raises(InputError, match=f"queued for a joint; the limit is {MAX_QUEUED_POINTS}"):
        scheduler.submit(Command(JOINT, -np.ones((MAX_POINTS, 1)), times_s, delay_s=1.0), 0)
    assert scheduler.take(0)[-1].sum() == 1
    scheduler.submit(Command(JOINT, -np.ones((MAX_POINTS, 1)), times_s, delay_s=1.0), 0)
