"""The policy without ROS: against the twin's truth, and in the imagined world against the judge."""

from dataclasses import replace

import numpy as np
import pytest

from physeval_model.errors import InputError
from physeval_model.evaluation.judge import judge
from physeval_model.geometry.poses import pose
from physeval_model.imagination.world import ImaginedWorld
from physeval_model.policies.perceive_and_plan import PerceiveAndPlan, Settings
from physeval_model.policies.policy import Policy, play
from physeval_model.policies.sight import find
from physeval_model.recordings.start import read_start
from physeval_model.robot.robot import Robot
from physeval_model.twin.starts import Stream, generator, make_start, random_start
from physeval_model.twin.world import TwinWorld
from physeval_model.world import Observation
from two_pipers import two_pipers

MISS = Settings(aim_error_m=0.04)


class Senses(Observation):
    """Images and joints, and none of what a world's own observation knows besides."""

    def __init__(self, observation):
        self.joints, self._views = observation.joints, observation.views

    def views(self, cameras=None, size=None):
        return self._views(cameras, size)


class Blinkered(Policy):
    def __init__(self, robot, task, settings=None):
        self.said = []
        self._policy = PerceiveAndPlan(robot, task, settings, self.said.append)

    def act(self, observation):
        return self._policy.act(Senses(observation))


class Late(Policy):
    """Each chunk reaches the robot 20 frames late, and the policy is asked again regardless."""

    def __init__(self, policy, joints):
        self._policy, self._queue, self._last = policy, np.empty((0, len(joints))), joints

    def act(self, observation):
        if (chunk := self._policy.act(observation)) is None:
            return None
        if len(chunk):
            self._queue, self._last = np.vstack([np.tile(self._last, (20, 1)), chunk]), chunk[-1]
        due, self._queue = np.split(self._queue, [max(len(chunk), 1)])
        return due


@pytest.fixture(scope="module")
def twin(robot):
    return TwinWorld(robot)


@pytest.fixture(scope="module")
def imagined(robot):
    return ImaginedWorld(robot)


def starts(robot, task, count):
    return [random_start(robot, task, generator(Stream.VALIDATION, seed)) for seed in range(count)]


def succeeds(policy, twin, start):
    play(policy, twin, start)
    return twin.truth()[0].success


def moved_m(robot, moments):
    first, last = (find(robot, moment, "head", "red").foot for moment in (moments[0], moments[-1]))
    return np.linalg.norm(last - first)


@pytest.mark.parametrize("task", ["place", "stack", "push"])
def test_it_succeeds_in_the_twin_with_either_arm(robot, twin, task):
    policies = [Blinkered(robot, task) for _ in range(5)]
    assert sum(map(succeeds, policies, [twin] * 5, starts(robot, task, 5))) == 5
    assert {policy.said[0].split()[-1] for policy in policies} == {"left_gripper.", "right_gripper."}


def test_it_measures_things_as_they_are(robot, twin):
    for start in starts(robot, "stack", 4):
        (moment,) = twin.reset([start], [0])
        for thing in start.layout["things"][:2]:
            seen = find(robot, moment, "head", thing["name"])
            assert seen.foot == pytest.approx([*thing["position_m"][:2], 0], abs=0.003)
            assert seen.height_m == pytest.approx(thing["size_m"][2], abs=0.002)
            assert sorted(seen.sides_m) == pytest.approx(sorted(thing["size_m"][:2]), abs=0.006)


@pytest.mark.parametrize("error_m", [0.02, -0.02])
def test_the_wrist_view_corrects_a_head_camera_that_is_2_cm_off(robot, twin, error_m):
    # Open fingers clear a 5 cm block by 13 mm. A narrower one they would sweep in, despite the error.
    start = read_start("stack")
    red, green, *_ = start.layout["things"]
    things = [
        red | {"size_m": [0.05, 0.05, 0.04], "position_m": [0.33, 0.25, 0.02], "yaw_rad": 0},
        green | {"position_m": [0.3, 0.1, green["position_m"][2]]},
    ]
    start = replace(start, layout=start.layout | {"things": things})
    mistaken, head = Robot(), robot.cameras["head"]
    mistaken.cameras["head"] = replace(
        head, T_link_optical=pose(np.eye(3), np.array([0, error_m, 0])) @ head.T_link_optical
    )
    assert succeeds(Blinkered(mistaken, "stack"), twin, start)
    assert not succeeds(Blinkered(mistaken, "stack", Settings(wrist_correction=False)), twin, start)
    assert succeeds(Blinkered(robot, "stack", Settings(wrist_correction=False)), twin, start)


def test_4_cm_off_it_misses_in_the_twin_and_notices(robot, twin):
    for start in starts(robot, "place", 3):
        policy = Blinkered(robot, "place", MISS)
        moments = play(policy, twin, start)
        assert policy.said.count("The fingers closed on nothing.") == MISS.grasps
        assert np.abs(moments[-1].Ts_world_body - moments[0].Ts_world_body)[:, :3, 3].max() < 0.001


def test_it_waits_for_a_robot_that_answers_late(robot, twin):
    (start,) = starts(robot, "stack", 1)
    assert succeeds(Late(Blinkered(robot, "stack"), robot.joint_array(start.joints, "start")), twin, start)


def test_it_stays_still_when_the_target_is_missing(robot, twin):
    policy = Blinkered(robot, "stack")
    assert len(play(policy, twin, read_start("place"))) == 1
    assert policy.said == ["The head camera sees nothing green."]


@pytest.mark.parametrize("aim_error_m", [4.0, float("nan")])
def test_an_absurd_aim_error_is_refused(aim_error_m):
    with pytest.raises(InputError, match="within ±10 cm"):
        Settings(aim_error_m)


@pytest.mark.parametrize("task", ["place", "stack", "push"])
def test_it_succeeds_in_the_imagined_world(robot, imagined, task):
    last = play(Blinkered(robot, task), imagined, read_start(task))[-1]
    verdict = judge(robot, task, last.views(), last.joints)
    assert verdict.success, verdict.reason


def test_4_cm_off_the_imagined_grasp_misses_and_the_object_stays_behind(robot, imagined):
    policy = Blinkered(robot, "place", MISS)
    moments = play(policy, imagined, read_start("place"))
    assert "The fingers closed on nothing." in policy.said
    assert moved_m(robot, moments) < 0.005
    assert not judge(robot, "place", moments[-1].views(), moments[-1].joints).success


def test_two_real_pipers_place_with_the_shipped_weights():
    pipers = Robot(description=two_pipers())
    last = play(Blinkered(pipers, "place"), ImaginedWorld(pipers), make_start(pipers, "place", 0))[-1]
    verdict = judge(pipers, "place", last.views(), last.joints)
    assert verdict.success, verdict.reason
