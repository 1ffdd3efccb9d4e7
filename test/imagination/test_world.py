"""The shipped model in the loop. The twin is the oracle."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
import torch
import yaml

from devices import GPU
from physeval_model.errors import InputError
from physeval_model.evaluation.judge import judge
from physeval_model.geometry.poses import pose
from physeval_model.imagination.checkpoint import load_model
from physeval_model.imagination.world import ImaginedWorld
from physeval_model.recordings.start import read_start
from physeval_model.robot.robot import Robot
from physeval_model.tasks import TASK_NAMES
from physeval_model.twin.demonstrator import attempt
from physeval_model.twin.starts import photographed
from physeval_model.twin.world import TwinWorld
from physeval_model.world import View

SMALL = 160, 120


@pytest.fixture(scope="module")
def world(robot):
    return ImaginedWorld(robot)


@pytest.fixture(scope="module")
def start():
    return read_start("place")


@pytest.fixture(scope="module")
def actions(robot, world, start):
    return world.filled(attempt(robot, start, "place", np.random.default_rng(0), sloppiness=0))


def run(world, start, actions, chunk=10_000, seed=0):
    world.reset([start], [seed])
    return [o for first in range(0, len(actions), chunk) for o in world.step([actions[first : first + chunk]])[0]]


def red_middle(observation):
    red = observation.views(["head"])["head"].rgb.astype(int) @ (1, -1, -1) > 30
    return np.argwhere(red).mean(axis=0)


@pytest.mark.parametrize("task", TASK_NAMES)
def test_a_careful_attempt_succeeds_and_looks_like_the_twin(robot, world, task):
    start = read_start(task)
    actions = world.filled(attempt(robot, start, task, np.random.default_rng(0), sloppiness=0))
    real, dreamt = (run(w, start, actions) for w in (TwinWorld(robot), world))
    assert judge(robot, task, dreamt[-1].views(), dreamt[-1].joints).success
    assert cv2.PSNR(real[-1].views(["head"])["head"].rgb, dreamt[-1].views(["head"])["head"].rgb) > 28


def test_fingers_stop_on_the_object_and_shut_on_air(robot, world, start, actions):
    openings = [gripper.joint for gripper in robot.grippers]
    real, dreamt = (np.array([o.joints for o in run(w, start, actions)]) for w in (TwinWorld(robot), world))
    narrowest = dreamt[:, openings].min()
    assert narrowest == pytest.approx(real[:, openings].min(), abs=0.002)
    assert narrowest > actions[:, openings].min() + 0.003
    shut = np.tile(actions[0], (40, 1))
    shut[:, openings] = 0
    assert run(world, start, shut)[-1].joints[openings].max() < 1e-4


def test_with_the_gripper_held_open_the_object_stays_behind(robot, world, start, actions):
    wide = actions.copy()
    for gripper in robot.grippers:
        wide[:, gripper.joint] = robot.upper[gripper.joint]
    dreamt = run(world, start, wide)
    assert np.linalg.norm(red_middle(dreamt[-1]) - red_middle(dreamt[0])) < 3


def test_the_table_stops_the_hand(robot, world, start):
    joints, gripper = robot.joint_array(start.joints, "start"), robot.grippers[0]
    down = np.array([[-1.0, 0, 0], [0, 1, 0], [0, 0, -1]]) @ np.eye(3)
    tool = robot.tool_poses(robot.link_poses(joints))[0]
    down = down if down[:, 1] @ tool[:3, 1] > 0 else down * (-1, -1, 1)
    heights = np.append(np.linspace(0.1, -0.02, 40), np.full(20, -0.02))
    path = robot.reach(gripper, pose(down, np.array([[0.25, 0.45, z] for z in heights])), joints, iterations=60)
    dreamt = run(world, start, np.concatenate([np.linspace(joints, path[0], 40), path]))
    assert robot.tool_poses(robot.link_poses(path[-1]))[0, 2, 3] < -0.015
    assert abs(robot.tool_poses(robot.link_poses(dreamt[-1].joints))[0, 2, 3]) < 0.004


def test_frames_do_not_depend_on_how_the_actions_are_cut(world, start, actions):
    whole = run(world, start, actions)
    for chunk in 1, 7, 50:
        cut = run(world, start, actions, chunk)
        assert np.array_equal([o.joints for o in cut], [o.joints for o in whole])
        for step in range(len(whole) - 1, 0, -37):
            for mine, other in zip(*(r[step].views(size=SMALL).values() for r in (cut, whole)), strict=True):
                assert np.array_equal(mine.rgb, other.rgb)
                assert np.array_equal(mine.depth_m, other.depth_m)


def test_episodes_of_a_batch_do_not_touch_each_other(world, start, actions):
    alone = run(world, start, actions)[-1]
    world.reset([read_start("stack"), start, start], [1, 0, 0])
    others = world.step([actions[:30], actions, actions[:0]])
    assert [len(observations) for observations in others] == [30, len(actions), 0]
    assert np.linalg.norm(red_middle(others[1][-1]) - red_middle(alone)) < 1


def test_the_twins_layout_is_not_needed(world, start, actions):
    with_it, without = (run(world, s, actions)[-1].views(size=SMALL) for s in (start, replace(start, layout=None)))
    assert all(np.array_equal(with_it[name].rgb, without[name].rgb) for name in with_it)


def test_after_thirty_seconds_it_is_whole_and_at_rest(robot, world, start, actions):
    long = np.concatenate([actions, np.tile(actions[-1], (900, 1))])
    dreamt = run(world, start, world.filled(long))
    assert dreamt[-1] is dreamt[-100]
    assert judge(robot, "place", dreamt[-1].views(), dreamt[-1].joints).success


def profile_with(robot, folder, **changes):
    profile, home = yaml.safe_load(robot.profile_path.read_text()), robot.profile_path.parent
    profile["urdf"] = str(home / profile["urdf"])
    for camera in profile["cameras"].values():
        camera["camera_info"] = str(home / camera["camera_info"])
    for key, change in changes.items():
        profile[key] = change(profile.get(key))
    (folder / "profile.yaml").write_text(yaml.safe_dump(profile))
    return Robot(folder / "profile.yaml")


def test_one_camera_is_enough(robot, start, actions, tmp_path):
    one_eyed = profile_with(robot, tmp_path, cameras=lambda cameras: {"head": cameras["head"]})
    last = run(ImaginedWorld(one_eyed), start, actions)[-1]
    assert list(last.views()) == ["head"]
    assert judge(one_eyed, "place", last.views(), last.joints).success


def test_another_rate_than_the_models_is_refused(robot, tmp_path):
    with pytest.raises(InputError, match="rate_hz 10, but the model learned how things move at 30"):
        ImaginedWorld(profile_with(robot, tmp_path, rate_hz=lambda _: 10))


def test_bad_starts_and_chunks_are_refused_and_the_episode_goes_on(world, start, actions):
    expected = run(world, start, actions[:20])[-1].joints
    run(world, start, actions[:10])
    head = start.views["head"]
    for change, message in [
        ({"views": {"head": head}}, "no view from camera '.*_wrist'"),
        ({"views": {**start.views, "head": View(head.rgb[::2, ::2], head.depth_m)}}, "is 320×240"),
        ({"views": {name: View(v.rgb, 0 * v.depth_m) for name, v in start.views.items()}}, "no valid depth"),
        ({"joints": {"elbow": 0.0}}, "names joint 'elbow'"),
    ]:
        with pytest.raises(InputError, match=message):
            world.reset([replace(start, **change)], [0])
    with pytest.raises(InputError, match="gives nan for left_joint1"):
        world.step([actions[:4] * np.nan])
    with pytest.raises(InputError, match="one column for each"):
        world.step([actions[:4, :3]])
    assert np.array_equal(world.step([actions[10:20]])[0][-1].joints, expected)


def test_a_prediction_that_is_not_finite_stops_the_episode(robot, start, actions):
    model = load_model()
    model.network.trunk.proj_out.bias[0] = torch.nan
    with pytest.raises(FloatingPointError, match=r"not finite at step \d+ of episode 0"):
        run(ImaginedWorld(robot, model), start, actions)


@pytest.mark.parametrize("device", [GPU])
def test_a_gpu_predicts_as_the_cpu_does(robot, world, start, actions, device):
    on_cpu, on_gpu = (run(w, start, actions)[-1] for w in (world, ImaginedWorld(robot, device=device.type)))
    assert np.linalg.norm(red_middle(on_cpu) - red_middle(on_gpu)) < 1


def test_a_fourth_camera_is_imagined_as_the_twin_films_it(robot, start, actions, tmp_path):
    cameras = robot.profile.model_dump(mode="json")["cameras"]
    cameras["side"] = cameras["head"] | {"T_link_optical": np.array(cameras["head"]["T_link_optical"]).tolist()}
    cameras["side"]["T_link_optical"][1][3] = 0.1
    for entry in cameras.values():
        entry["camera_info"] = str(robot.profile_path.parent / entry["camera_info"])
    (tmp_path / "four.yaml").write_text(yaml.safe_dump({"extends": "dual_arm", "cameras": cameras}))
    four = Robot(tmp_path / "four.yaml")
    start = photographed(four, start)
    real, dreamt = (run(w, start, actions[:30])[-1].views() for w in (TwinWorld(four), ImaginedWorld(four)))
    assert len(dreamt) == 4
    assert cv2.PSNR(real["side"].rgb, dreamt["side"].rgb) > 28 > cv2.PSNR(real["side"].rgb, start.views["side"].rgb)
