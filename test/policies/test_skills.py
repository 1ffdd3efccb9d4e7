"""The planner's skills and levels, against the twin's truth."""

from dataclasses import replace

import numpy as np
import pytest

from physeval_model.errors import InputError
from physeval_model.policies.perceive_and_plan import LEVELS, PerceiveAndPlan, Settings, at_level
from physeval_model.policies.policy import Policy, play
from physeval_model.policies.sight import find
from physeval_model.policies.slips import slip
from physeval_model.tasks import TASK_NAMES, read_task
from physeval_model.twin.starts import Stream, generator, random_start
from physeval_model.twin.world import TwinWorld
from physeval_model.world import Observation


class Watched(Policy):
    """It lets a policy see only images and joints, and notes what that asks for and sends."""

    def __init__(self, policy):
        self._policy, self.chunks, self.looks = policy, [], []

    def act(self, observation):
        looks = self.looks

        class Senses(Observation):
            joints = observation.joints

            def views(self, cameras=None, size=None):
                looks.append((*cameras, size))
                return observation.views(cameras, size)

        if (chunk := self._policy.act(Senses())) is not None:
            self.chunks.append(chunk)
        return chunk


@pytest.fixture(scope="module")
def twin(robot):
    return TwinWorld(robot)


def start_of(robot, task, seed=0):
    return random_start(robot, task, generator(Stream.VALIDATION, seed))


def succeeds(policy, twin, start):
    play(policy, twin, start)
    return twin.truth()[0].success


def with_goal(name, **changes):
    task = read_task(name)
    return replace(task, stated_goal=task.goal.model_copy(update=changes))


@pytest.mark.parametrize("task", ["bowl", "pour", "topple", "bar", "handover"])
def test_without_errors_it_succeeds(robot, twin, task):
    for seed in range(2):
        assert succeeds(Watched(PerceiveAndPlan(robot, task)), twin, start_of(robot, task, seed)), seed


@pytest.mark.parametrize("task", ["bowl", "pour", "bar", "handover"])
def test_it_feels_a_missed_grasp_and_goes_home(robot, twin, task):
    said = []
    last = play(PerceiveAndPlan(robot, task, Settings(aim_error_m=0.07), said.append), twin, start_of(robot, task))[-1]
    assert said.count("The fingers closed on nothing.") == (4 if task == "bar" else 2)
    assert not twin.truth()[0].success
    arms = np.delete(last.joints - robot.home, [gripper.joint for gripper in robot.grippers])
    assert np.abs(arms).max() < 0.07


@pytest.mark.parametrize(("aim_error_m", "strokes"), [(0.0, 1), (0.06, 3)])
def test_it_pushes_again_only_while_the_block_stands(robot, twin, aim_error_m, strokes):
    said = []
    play(PerceiveAndPlan(robot, "topple", Settings(aim_error_m), said.append), twin, start_of(robot, "topple"))
    assert said.count("Pushing it over.") == strokes


def test_in_a_handover_the_left_hand_holds_first(robot, twin):
    moments = play(PerceiveAndPlan(robot, "handover"), twin, start_of(robot, "handover"))
    left, right = (np.array([m.joints[gripper.joint] < 0.04 for m in moments]) for gripper in robot.grippers)
    assert 0 < left.argmax() < right.argmax()
    assert (left & right).any() and right[-1] and not left[-1]


def test_one_hand_lifts_a_thing_that_is_too_short_for_two(robot, twin):
    start = start_of(robot, "stack")
    task = with_goal("handover", by=(start.layout["gripper"],))
    moments = play(PerceiveAndPlan(robot, task), twin, start)
    assert moments[-1].Ts_world_body[0, 2, 3] - moments[0].Ts_world_body[0, 2, 3] > task.goal.height_m


def test_it_measures_a_rim_and_the_end_of_a_bar(robot, twin):
    (moment,) = twin.reset([start := start_of(robot, "bowl")], [0])
    assert find(robot, moment, "head", "green").rim_m == pytest.approx(start.layout["things"][1]["size_m"][2], abs=3e-3)
    (moment,) = twin.reset([start := start_of(robot, "bar")], [0])
    bar = start.layout["things"][0]
    top, yaw_rad = find(robot, moment, "head", "blue").end(bar["yaw_rad"] + 1, 0.03)
    assert yaw_rad == pytest.approx(bar["yaw_rad"], abs=0.02)
    along = np.array([np.cos(yaw_rad), np.sin(yaw_rad), 0])
    expected = bar["position_m"] - (bar["size_m"][0] / 2 - 0.03) * along + (0, 0, bar["size_m"][2] / 2)
    assert top == pytest.approx(expected, abs=0.004)


def test_finer_levels_succeed_more_often(robot, twin):
    cases = [(task, seed) for seed, task in enumerate(TASK_NAMES * 2)]
    coarse, medium, fine = (
        np.mean([succeeds(at_level(level, robot, t, seed), twin, start_of(robot, t, seed)) for t, seed in cases])
        for level in LEVELS
    )
    assert 0.1 < coarse < 0.5 and coarse < medium < fine and fine > 0.8


@pytest.mark.parametrize("task", TASK_NAMES)
def test_a_level_is_cheap_and_looks_again_from_the_wrist(robot, twin, task):
    policy = Watched(at_level("fine", robot, task, 0))
    moments = play(policy, twin, start_of(robot, task))
    assert len(moments) * robot.period_s < 12
    assert len(policy.chunks) <= 16 and all(len(chunk) and len(chunk) % 2 == 0 for chunk in policy.chunks)
    cameras, sizes = zip(*policy.looks, strict=True)
    assert cameras[0] == "head" and cameras[1].endswith("wrist") and len(cameras) <= 4
    assert set(sizes) == {(320, 240)}


def test_the_seed_decides_the_errors(robot, twin):
    policies = [Watched(at_level("medium", robot, "place", seed)) for seed in (5, 5, 6)]
    for policy in policies:
        play(policy, twin, start_of(robot, "place"))
    first, again, other = (np.concatenate(policy.chunks[:2]) for policy in policies)
    assert np.array_equal(first, again)
    assert np.abs(first[-1] - other[-1]).max() > 0.01


def test_errors_have_the_stated_spread_and_half_of_it_lasts():
    first, second, other_stage = (
        np.array([slip(seed, 0.01, *which).shift for seed in range(1000)]) for which in ((0, 0), (0, 1), (1, 0))
    )
    assert first.std(axis=0) == pytest.approx([0.01, 0.01, 0.005], rel=0.1)
    assert np.corrcoef(first[:, 0], second[:, 0])[0, 1] == pytest.approx(0.5, abs=0.1)
    assert np.corrcoef(first[:, 0], other_stage[:, 0])[0, 1] == pytest.approx(0, abs=0.1)


@pytest.mark.parametrize(
    ("level", "task", "seed", "cause"),
    [
        ("best", "place", 0, "coarse, medium, fine"),
        ("fine", "place", -1, "from 0 up"),
        ("fine", with_goal("bowl", count=2), 0, "carries one thing"),
        ("fine", with_goal("bar", by=("left_gripper", "claw")), 0, "left_gripper, right_gripper"),
    ],
)
def test_what_it_cannot_do_is_refused(robot, level, task, seed, cause):
    with pytest.raises(InputError, match=cause):
        at_level(level, robot, task, seed)
