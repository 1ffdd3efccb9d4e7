import copy
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
import yaml

from physeval_model.errors import InputError
from physeval_model.geometry.poses import invert, transform
from physeval_model.recordings.start import STARTS, read_start
from physeval_model.robot.robot import Robot
from physeval_model.tasks.colours import colour_mask
from physeval_model.twin.demonstrator import attempt
from physeval_model.twin.layout import read_layout
from physeval_model.twin.starts import make_start
from physeval_model.twin.world import TwinWorld


@pytest.fixture(scope="module")
def start(robot):
    return make_start(robot, "stack", 0)


@pytest.mark.parametrize("size", [None, (200, 200), (900, 500)])
def test_images_match_rays_cast_through_an_off_centre_pinhole(robot, start, tmp_path, size):
    (tmp_path / "camera.yaml").write_text("width: 640\nheight: 480\nk: [470, 0, 291.3, 0, 505, 262.8, 0, 0, 1]")
    profile = robot.profile.model_dump(mode="json")
    profile["cameras"] = {"head": {**profile["cameras"]["head"], "camera_info": "camera.yaml"}}
    (tmp_path / "profile.yaml").write_text(yaml.safe_dump(profile))
    skewed = Robot(tmp_path / "profile.yaml", robot.description)
    rgb, depth_m = TwinWorld(skewed).reset([start], [0])[0].views(size=size)["head"]
    assert (rgb.dtype, depth_m.dtype) == (np.uint8, np.float32)

    block, mount = read_layout(start).thing("red"), skewed.cameras["head"]
    camera = mount.camera.resized(size)
    T_block_optical = invert(block.T_world_thing) @ mount.T_link_optical
    rays = camera.unproject(np.ones(depth_m.shape)) @ T_block_optical[:3, :3].T
    crossings = np.sort([(side * block.half_size_m - T_block_optical[:3, 3]) / rays for side in (-1, 1)], axis=0)
    enters, leaves = crossings[0].max(axis=-1), crossings[1].min(axis=-1)
    hit, red = enters < leaves, colour_mask(rgb, "red")
    assert hit.sum() > 100
    assert (hit != red).sum() <= 2
    np.testing.assert_allclose(depth_m[hit & red], enters[hit & red], atol=2e-4)
    heights_m = transform(mount.T_link_optical, camera.unproject(depth_m))[..., 2]
    assert np.median(np.abs(heights_m)) < 2e-5


def test_observations_never_change_and_any_thread_may_draw(robot, start):
    world = TwinWorld(robot)
    first, _ = world.reset([start, read_start("place")], [0, 0])
    later = world.step([attempt(robot, start, "stack", np.random.default_rng(0))[:40], np.tile(robot.home, (3, 1))])
    assert [len(observations) for observations in later] == [40, 3]
    with ThreadPoolExecutor(3) as pool:
        views = list(pool.map(lambda o: o.views(["head"])["head"], [later[0][-1], first, later[1][-1], first]))
    np.testing.assert_array_equal(views[1].rgb, start.views["head"].rgb)
    np.testing.assert_array_equal(views[3].rgb, start.views["head"].rgb)
    assert (views[0].rgb != views[1].rgb).any()
    with pytest.raises(ValueError, match="read-only"):
        first.joints[0] = 1


def test_the_outcome_does_not_depend_on_chunks_or_on_the_batch(robot, start):
    targets, world = attempt(robot, start, "stack", np.random.default_rng(1)), TwinWorld(robot)
    world.reset([start], [0])
    whole = world.step([targets])[0][-1]
    world.reset([read_start("push"), start], [0, 0])
    for first in range(0, len(targets), 8):
        last = world.step([targets[:2], targets[first : first + 8]])[1][-1]
    np.testing.assert_array_equal(last.joints, whole.joints)
    np.testing.assert_array_equal(last.Ts_world_body, whole.Ts_world_body)


def test_starts_repeat_by_seed_and_hold_whole_millimetres(robot, start):
    assert make_start(robot, "stack", 0).layout == start.layout != make_start(robot, "stack", 1).layout
    depth_mm = 1000 * start.views["head"].depth_m
    np.testing.assert_allclose(depth_mm, depth_mm.round(), atol=1e-3)
    with pytest.raises(InputError, match="seed"):
        make_start(robot, "stack", -1)


def test_bundled_starts_are_what_the_twin_draws(robot):
    starts = [read_start(folder.name) for folder in STARTS.iterdir() if (folder / "twin.json").exists()]
    assert {s.layout["gripper"] for s in starts if s.layout["task"] == "place"} == {"left_gripper", "right_gripper"}
    for start, observation in zip(starts, TwinWorld(robot).reset(starts, [0] * len(starts)), strict=True):
        for camera, view in observation.views().items():
            assert np.abs(view.rgb.astype(int) - start.views[camera].rgb).mean() < 1.5
            assert np.mean(np.abs(view.depth_m - start.views[camera].depth_m) > 0.001) < 0.002


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda layout: None, "has no twin.json"),
        (lambda layout: {**layout, "format": 2}, "format"),
        (lambda layout: {**layout, "task": "juggle"}, "juggle"),
        (lambda layout: {**layout, "things": layout["things"][:1]}, "'green'"),
        (lambda layout: {**layout, "things": layout["things"] * 2}, "same name"),
        (lambda layout: {**layout, "things": [{**layout["things"][0], "mass_kg": 0}]}, "mass_kg"),
    ],
)
def test_a_bad_start_is_refused_and_the_episode_goes_on(robot, start, spoil, cause):
    world = TwinWorld(robot)
    world.reset([start], [0])
    with pytest.raises(InputError, match=cause):
        world.reset([replace(start, layout=spoil(copy.deepcopy(start.layout)))], [0])
    assert len(world.step([robot.home[None]])[0]) == 1


def test_physics_needs_no_opengl_and_drawing_says_what_is_missing():
    code = """
from physeval_model.recordings.start import read_start
from physeval_model.robot.robot import Robot
from physeval_model.twin.world import TwinWorld
world = TwinWorld(Robot())
world.reset([read_start("place")], [0])
observation = world.step([world.robot.home[None]])[0][0]
print("stepped")
observation.views()
"""
    environment = {**os.environ, "MUJOCO_GL": "disable"}
    result = subprocess.run([sys.executable, "-c", code], env=environment, capture_output=True, text=True)
    assert "stepped" in result.stdout
    assert "InputError: The twin cannot draw" in result.stderr


def test_joints_stay_within_their_limits_when_the_arms_ram_the_table(robot):
    world, rng = TwinWorld(robot), np.random.default_rng(0)
    world.reset([read_start("place")], [0])
    targets = np.where(rng.random((20, len(robot.lower))) < 0.5, robot.lower, robot.upper).repeat(24, axis=0)
    joints = np.array([moment.joints for moment in world.step([targets])[0]])
    assert ((robot.lower <= joints) & (joints <= robot.upper)).all()
