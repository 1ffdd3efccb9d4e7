"""Goals followed over the servo's own motion, with no ROS."""

from types import SimpleNamespace

import numpy as np
import pytest

from physeval_model.robot.command import trajectory
from physeval_model.robot.scheduler import Scheduler
from physeval_model.robot.servo import follow
from physeval_ros.goals import End, GripperGoal, TrajectoryGoal
from physeval_ros.moment import Moment


def run(robot, make_goal, name, target, time_s, wall=(-np.inf, np.inf)):
    """How the goal ends, and the joint's position then. The joint cannot pass `wall`."""
    scheduler, joint = Scheduler(robot, 1, robot.home), robot.joint_names.index(name)
    goal = make_goal(scheduler.submit(trajectory([name], [[target]], [time_s]), 0))
    moment = Moment.first(SimpleNamespace(joints=robot.home))
    for _ in range(300):
        targets = scheduler.take(0)
        joints = follow(robot, moment.joints, targets)[0]
        joints[joint] = np.clip(joints[joint], *wall)
        moment = moment.next(SimpleNamespace(joints=joints), targets[0], robot.period_s)
        if end := goal.follow(moment):
            return end, joints[joint]
    pytest.fail("The goal never ended.")


@pytest.mark.parametrize(
    ("time_s", "path", "goal", "late_s", "wall", "end", "position"),
    [
        (1.0, np.inf, np.inf, 0, np.inf, End.REACHED, 1.5),
        (0.1, np.inf, 0.01, 0, np.inf, End.REACHED, 1.5),
        (0.1, np.inf, 0.01, 0.1, np.inf, End.OFF_GOAL, 0.7),
        (1.0, np.inf, np.inf, 0, 1.0, End.REACHED, 1.0),
        (1.0, np.inf, 0.01, 0, 1.0, End.OFF_GOAL, 1.0),
        (1.0, 0.2, np.inf, 0, 1.0, End.OFF_PATH, 1.0),
    ],
    ids=["free", "faster than the joint", "too late", "blocked", "blocked short of its tolerance", "off its path"],
)
def test_a_trajectory(robot, time_s, path, goal, late_s, wall, end, position):
    def make(span):
        return TrajectoryGoal(span, robot.period_s, robot.joint_names, np.full(14, path), np.full(14, goal), late_s)

    assert run(robot, make, "left_joint6", 1.5, time_s, (-np.inf, wall)) == (end, pytest.approx(position, abs=0.002))


@pytest.mark.parametrize(("thing_m", "end"), [(0, End.REACHED), (0.03, End.STALLED)])
def test_a_gripper_that_is_told_to_shut_beyond_its_range(robot, thing_m, end):
    outcome = run(robot, lambda span: GripperGoal(span, robot.period_s), "left_gripper", -0.34, 0, (thing_m, np.inf))
    assert outcome == (end, pytest.approx(thing_m, abs=0.001))


def test_a_hold_stops_its_joints_alone(robot):
    scheduler = Scheduler(robot, 2, np.zeros(14))
    scheduler.submit(trajectory(["left_joint1", "left_joint2"], [[1, 1]], [0.2]), 0)
    scheduler.take(0)
    scheduler.hold([0], np.full(14, 0.25))
    np.testing.assert_allclose(scheduler.take(0)[:, :2], [[0.25, 3 / 6], [0.25, 4 / 6]])
