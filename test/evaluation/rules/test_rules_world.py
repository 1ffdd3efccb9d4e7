from dataclasses import replace

import numpy as np
import pytest

from physeval_model.errors import InputError
from physeval_model.evaluation.judge import judge
from physeval_model.evaluation.rules import RulesWorld
from physeval_model.recordings.start import read_start
from physeval_model.tasks import read_task
from physeval_model.twin.demonstrator import attempt, working_gripper
from physeval_model.twin.layout import UP, read_layout
from physeval_model.twin.script import Hand, Script
from physeval_model.twin.world import TwinWorld
from physeval_model.world import View

TASKS = "place", "stack", "push", "bowl", "handover", "bar", "topple", "pour"


def demonstration(robot, task):
    start = read_start(task)
    return start, RulesWorld(robot).filled(attempt(robot, start, task, np.random.default_rng(0), sloppiness=0))


def run(world, start, actions):
    world.reset([start], [0])
    return world.step([actions])[0]


def script_for(robot, start):
    return Script(robot, working_gripper(robot, read_layout(start)), robot.joint_array(start.joints, start.name))


@pytest.mark.parametrize("task", TASKS)
def test_a_clean_demonstration_ends_as_in_the_twin(robot, task):
    (start, actions), twin = demonstration(robot, task), TwinWorld(robot)
    real, ruled = run(twin, start, actions)[-1], run(RulesWorld(robot), replace(start, layout=None), actions)[-1]
    assert twin.truth()[0].success
    assert judge(robot, read_task(task), ruled.views(), ruled.joints).success
    openings = [gripper.joint for gripper in robot.grippers]
    np.testing.assert_allclose(ruled.joints[openings], real.joints[openings], atol=0.003)
    # The rules have no momentum, so what falls over lands less exactly.
    within_m = 0.04 if task == "topple" else 0.02
    assert np.linalg.norm(ruled.Ts_world_part[:, :3, 3] - real.Ts_world_body[0, :3, 3], axis=1).min() < within_m


def test_fingers_that_stay_open_lift_nothing(robot):
    start, actions = demonstration(robot, "stack")
    for gripper in robot.grippers:
        actions[:, gripper.joint] = robot.upper[gripper.joint]
    heights = np.array([moment.Ts_world_part[:, 2, 3] for moment in run(RulesWorld(robot), start, actions)])
    assert np.ptp(heights, axis=0).max() < 0.005


@pytest.mark.parametrize("spot", ["red", "yellow"], ids=["a part", "the table"])
def test_an_arm_is_stopped_where_the_twin_stops_it(robot, spot):
    start = read_start("push")
    script, spot = script_for(robot, start), np.array(read_layout(start).thing(spot).position_m) * (1, 1, 2)
    hand = Hand(script.azimuth(spot), 0, script.azimuth(spot))
    script.swing(spot + 0.06 * UP, hand, 1.0, 0.0)
    script.line(spot - 0.015 * UP, hand, 0.8)
    script.wait(0.4)
    actions, index = script.targets(), robot.grippers.index(script.gripper)
    joints = np.array([run(world, start, actions)[-1].joints for world in (RulesWorld(robot), TwinWorld(robot))])
    ruled_m, real_m = robot.tool_poses(robot.link_poses(joints))[:, index, 2, 3]
    assert ruled_m == pytest.approx(real_m, abs=0.003)
    assert ruled_m > spot[2] - 0.003


def test_an_episode_is_the_same_in_any_batch_and_however_it_is_cut(robot):
    (start, actions), (other, others) = demonstration(robot, "push"), demonstration(robot, "pour")
    world = RulesWorld(robot)
    alone = run(world, start, actions)
    world.reset([other, start, start], [1, 2, 3])
    together = world.step([others[:50], actions[:31], actions[::-1]])[1]
    together += world.step([others[50:], actions[31:], actions[:0]])[1]
    for mine, theirs in zip(alone, together, strict=True):
        np.testing.assert_array_equal(mine.joints, theirs.joints)
        np.testing.assert_array_equal(mine.Ts_world_part, theirs.Ts_world_part)


def test_with_no_table_the_arm_follows_its_targets(robot):
    start, actions = demonstration(robot, "place")
    rng = np.random.default_rng(0)
    views = {name: View(v.rgb, rng.uniform(2, 6, v.depth_m.shape).astype("f4")) for name, v in start.views.items()}
    last = run(RulesWorld(robot), replace(start, views=views), actions)[-1]
    assert not len(last.Ts_world_part)
    np.testing.assert_allclose(last.joints, actions[-1], atol=0.01)


def test_no_starts_are_refused(robot):
    with pytest.raises(InputError, match="at least one start"):
        RulesWorld(robot).reset([], [])
