import mujoco
import numpy as np
import pytest

from attempts import SEEDS, ending
from physeval_model.geometry.poses import difference
from physeval_model.robot.robot import Robot
from physeval_model.robot.servo import follow
from physeval_model.tasks import TASK_NAMES, read_task
from physeval_model.twin import skills
from physeval_model.twin.demonstrator import working_gripper
from physeval_model.twin.layout import UP, read_layout
from physeval_model.twin.play import play
from physeval_model.twin.script import Hand, Script
from physeval_model.twin.simulation import Simulation
from physeval_model.twin.starts import random_start
from physeval_model.twin.truth import read_truth
from two_pipers import two_pipers


def begin(robot, task="stack", seed=0):
    rng = np.random.default_rng(seed)
    start = random_start(robot, task, rng)
    layout, joints = read_layout(start), robot.joint_array(start.joints, "start")
    return Simulation(robot, layout, joints), Script(robot, working_gripper(robot, layout), joints), rng


def test_in_free_space_the_arms_follow_the_servo_and_things_lie_still(robot):
    simulation, _, rng = begin(robot, "place")
    first = simulation.now()
    jumps = np.repeat(first.joints + rng.uniform(-1, 1, (12, 14)) * ([1, 0.2, 0.2, 1, 0.5, 2, 0.08] * 2), 6, axis=0)
    moments = simulation.run(jumps)
    expected = robot.link_poses(follow(robot, first.joints, jumps))
    assert np.abs(moments.Ts_world_link - expected)[..., :3, 3].max() < 2e-4
    assert np.abs(moments.Ts_world_body - first.Ts_world_body).max() < 1e-4
    assert (moments.Ts_world_body[10:] == moments.Ts_world_body[10]).all()


def test_a_finger_that_lands_on_a_block_stalls_the_hand(robot):
    simulation, script, _ = begin(robot)
    block = simulation.layout.thing("red")
    top = np.array(block.position_m) + UP * block.half_size_m[2]
    hand = Hand(script.azimuth(top), 0.0, 0.0)
    script.swing(top + 0.04 * UP, hand, 1.0, opening_m=0.0)
    script.line(top - 0.03 * UP, hand, 0.5)
    script.wait(0.5)
    moments = simulation.run(script.targets())
    tip = robot.tool_poses(moments.Ts_world_link[-1])[robot.grippers.index(script.gripper), :3, 3]
    assert tip[2] == pytest.approx(top[2], abs=0.002)
    assert moments.Ts_world_body[-1, 0, 2, 3] == pytest.approx(block.position_m[2], abs=1e-3)
    mujoco.mj_rnePostConstraint(simulation.model, simulation.data)
    force_n = sum(simulation.data.cfrc_ext[simulation.model.body(f"link/{n}").id, 5] for n in robot.link_names[2:])
    assert 1500 < force_n / 0.03 < 5000


def test_fingers_stop_at_a_block_and_hold_it_without_creep(robot):
    simulation, script, rng = begin(robot)
    block = simulation.layout.thing("red")
    skills.pick(script, block, block.T_world_thing, np.zeros(3), rng)
    script.grip(0.0)
    script.wait(10)
    moments = simulation.run(script.targets())
    assert np.abs(moments.joints[-1, script.gripper.joint] - np.array(block.size_m[:2])).min() < 5e-4
    assert moments.Ts_world_body[-1, 0, 2, 3] > 0.06
    assert np.abs(difference(*moments.Ts_world_body[[-1, -280], 0])[:3]).max() < 2e-4
    assert simulation.touching("red")


def test_a_block_at_the_goal_counts_only_once_it_is_let_go(robot):
    simulation, script, rng = begin(robot, "place")
    block, goal = simulation.layout.thing("red"), read_task("place").goal
    hand, above_m = skills.pick(script, block, block.T_world_thing, np.zeros(3), rng)
    spot = np.array(simulation.layout.thing("blue").position_m) * (1, 1, 0)
    script.line(spot + 0.07 * UP, hand, 1.0)
    script.line(spot + (0.005 + above_m) * UP, hand, 0.6)
    script.wait(0.5)
    simulation.run(targets := script.targets())
    held = read_truth(simulation, goal)
    assert held.margin_m > 0.015 and not held.success
    script.grip(script.widest_m)
    script.wait(0.3)
    simulation.run(script.targets()[len(targets) :])
    assert read_truth(simulation, goal).success


@pytest.mark.parametrize("task", TASK_NAMES)
def test_a_careful_demonstrator_can_do_the_task(robot, task):
    assert sum(ending(robot, task, seed, sloppiness=0)[1].success for seed in range(4)) >= 3


def test_the_demonstrator_fails_half_the_time(robot):
    truths = [[ending(robot, task, seed)[1] for seed in SEEDS] for task in TASK_NAMES]
    rates = np.mean([[truth.success for truth in of_task] for of_task in truths], axis=1)
    assert 0.35 <= rates.mean() <= 0.65 and ((rates > 0) & (rates < 1)).all(), rates
    assert all(truth.margin_m >= 0 for of_task in truths for truth in of_task if truth.success)


def test_real_pipers_pick_and_place():
    pipers = Robot("dual_arm", two_pipers())
    assert sum(ending(pipers, "place", seed, sloppiness=0)[1].success for seed in range(6)) >= 4


def test_play_moves_things_without_tunnelling_or_exploding(robot):
    moved = 0
    for seed in range(16):
        simulation, _, rng = begin(robot, TASK_NAMES[seed % len(TASK_NAMES)], seed)
        middles = np.concatenate([simulation.run(chunk).Ts_world_body[..., :3, 3] for chunk in play(simulation, rng)])
        assert middles[..., 2].min() > 0.004
        assert np.linalg.norm(np.diff(middles, axis=0), axis=-1).max() / robot.period_s < 3
        moved += np.abs(middles[-1] - middles[0]).max() > 0.01
    assert moved >= 10
