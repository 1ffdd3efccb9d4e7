import numpy as np
import pytest

from physeval_model.errors import InputError
from physeval_model.evaluation.judge import judge
from physeval_model.recordings.start import read_start
from physeval_model.tasks import TASK_NAMES
from physeval_model.twin.demonstrator import attempt
from physeval_model.twin.layout import read_layout
from physeval_model.twin.simulation import Moments
from physeval_model.twin.starts import random_start
from physeval_model.twin.world import TwinObservation, TwinWorld
from physeval_model.world import View


def verdict_with_red_at(robot, task, offset_m):
    """The bundled start, with the red thing's underside this far from the middle of the target's underside."""
    layout = read_layout(read_start(task))
    red, target = layout.things[:2]
    Ts_world_body = np.array([body.T_world_thing for body in layout.bodies])
    Ts_world_body[0, :3, 3] = np.add(offset_m, (*target.position_m[:2], red.half_size_m[2]))
    observation = TwinObservation(
        robot, layout, Moments(robot.home.copy(), robot.link_poses(robot.home), Ts_world_body)
    )
    return judge(robot, task, observation.views(), observation.joints)


@pytest.mark.parametrize("task", TASK_NAMES)
def test_it_agrees_with_the_twin_on_clean_and_on_noisy_frames(robot, task):
    world, outcomes = TwinWorld(robot), []
    for seed in range(12):
        rng = np.random.default_rng(seed)
        start = random_start(robot, task, rng)
        world.reset([start], [0])
        last = world.step([attempt(robot, start, task, rng)])[0][-1]
        (truth,), views = world.truth(), last.views()
        noisy = {name: View(rgb, depth + rng.normal(0, 0.001, depth.shape)) for name, (rgb, depth) in views.items()}
        if abs(truth.margin_m) > 0.003:
            outcomes.append(truth.success)
            assert judge(robot, task, views, last.joints).success == truth.success
            assert judge(robot, task, noisy, last.joints).success == truth.success
    assert set(outcomes) == {True, False}


def test_the_score_falls_with_distance(robot):
    verdicts = [verdict_with_red_at(robot, "push", (0, -miss_m, 0)) for miss_m in (0.02, 0.03, 0.1, 0.25)]
    assert [verdict.success for verdict in verdicts] == [True, False, False, False]
    assert 100 == verdicts[0].score > verdicts[1].score > verdicts[2].score > verdicts[3].score == 0
    assert "3.0 cm" in verdicts[1].reason


def test_a_thing_in_the_air_fails(robot):
    assert verdict_with_red_at(robot, "place", (0, 0, 0.005)).success
    assert "above it" in verdict_with_red_at(robot, "place", (0, 0, 0.05)).reason


def test_a_thing_still_in_the_hand_fails(robot):
    start, world = read_start("place"), TwinWorld(robot)
    targets = attempt(robot, start, "place", np.random.default_rng(0), sloppiness=0)
    finger = robot.joint_names.index(start.layout["gripper"])
    release = np.flatnonzero(np.diff(targets[:, finger]) > 0.01)[-1]
    world.reset([start], [0])
    moments = world.step([targets])[0]
    assert "not let go" in judge(robot, "place", moments[release].views(), moments[release].joints).reason
    assert judge(robot, "place", moments[-1].views(), moments[-1].joints).success


def test_what_is_not_seen_fails_and_bad_input_is_refused(robot):
    views = read_start("place").views
    assert judge(robot, "stack", views, robot.home).reason == "No camera sees anything green."
    blind = {name: View(rgb, 0 * depth) for name, (rgb, depth) in views.items()}
    assert judge(robot, "place", blind, robot.home).score == 0
    for bad_views, joints, cause in [
        ({}, robot.home, "at least one camera"),
        ({"chin": views["head"]}, robot.home, "'chin'"),
        ({"head": View(views["head"].rgb, views["head"].depth_m[::2])}, robot.home, "shape"),
        (views, robot.home[:7], "finite position"),
    ]:
        with pytest.raises(InputError, match=cause):
            judge(robot, "place", bad_views, joints)
