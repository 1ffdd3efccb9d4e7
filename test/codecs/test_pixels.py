import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch

from physeval_model.codecs.injection import ROUTES
from physeval_model.codecs.pixels.grid import Grid
from physeval_model.codecs.video.pictures import depth_of, picture_of, view_of
from physeval_model.codecs.video.stride import Stride
from physeval_model.errors import InputError
from physeval_model.imagination.checkpoint import Model, load_model
from physeval_model.imagination.config import PRESETS, ModelConfig
from physeval_model.imagination.sampler import sample
from physeval_model.imagination.world import ImaginedWorld
from physeval_model.network.dit import NetworkConfig
from physeval_model.recordings.start import read_start
from physeval_model.robot.robot import Robot
from physeval_model.training.loop import train
from physeval_model.training.recipe import Recipe
from physeval_model.twin.demonstrator import attempt
from physeval_model.world import View
from twin_episodes import twin_episodes
from xarm_stills import Stills

RELEASED = Path(__file__).parents[1] / "released" / "pixels_2"
GRID = Grid(width=16, height=12, patch=4, frames=1, heatmaps=True, waves=2)
NETWORK = NetworkConfig(layers=1, context_layers=1, heads=2, head_dim=32, ffn_dim=128)
CONFIG = ModelConfig(codec="pixels", stride=8, grid=GRID, network=NETWORK)
RECIPE = Recipe((200, 20), batch=16, learning_rate=8e-3, rollout_chunks=2, round_steps=100, reuse=10)


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """A model, and the episodes that it learned from."""
    episodes, out = twin_episodes(tmp_path_factory.getbasetemp()), tmp_path_factory.mktemp("run")
    train(CONFIG, RECIPE, episodes[0].parent, out)
    return load_model(out), episodes


@pytest.fixture(scope="module")
def first(robot):
    return PRESETS["pixels"].build_codec().begin(robot, [read_start("place")]).first[0]


def lesson(model, episodes, count, chunks, answer):
    samples = []
    course = model.codec.study(episodes, episodes[0].parent)
    course.lessons(np.random.default_rng(0), count, chunks)[0](lambda *pair: samples.append(pair) or answer(pair[1]))
    return samples


def run(robot, model, seed, cuts):
    world, start = ImaginedWorld(robot, model), read_start("place")
    targets = attempt(robot, start, "place", np.random.default_rng(0))[:12]
    world.reset([start], [seed])
    frames = [frame for chunk in np.split(targets, cuts) for frame in world.step([chunk])[0]]
    return np.array([[np.dstack(view) for view in frame.views(size=(32, 24)).values()] for frame in frames])


def test_it_learns_what_the_actions_do(trained):
    model = trained[0]
    ((tokens, truth),) = lesson(*trained, 12, 1, torch.zeros_like)
    torch.manual_seed(0)
    noise, wrong = (
        torch.randn_like(truth),
        tokens._replace(shallow=tokens.shallow.roll(1, 0), deep=tokens.deep.roll(1, 0)),
    )

    def error(network, tokens):
        return model.codec.loss(sample(network, tokens, noise, CONFIG.sampling_steps), truth).mean()

    assert error(model.network, tokens) < 0.75 * error(model.network, wrong)
    assert error(model.network, tokens) < model.codec.loss(torch.zeros_like(truth), truth).mean()
    assert all(weight.any() for weight in model.network.context.projections.parameters())


def test_in_training_the_next_reference_is_the_prediction(trained):
    (first, _), (second, _) = lesson(*trained, 2, 2, torch.zeros_like)
    patches = slice(0, 3 * 12)
    assert torch.allclose(second.reference[:, patches], first.reference[:, patches], atol=1e-6)
    _, (moved_on, _) = lesson(*trained, 2, 2, lambda truth: truth)
    assert not torch.allclose(moved_on.reference[:, patches], first.reference[:, patches], atol=0.01)


def test_frames_depend_on_the_seed_and_not_on_the_cuts(robot):
    whole = run(robot, RELEASED, 1, [])
    assert whole.shape == (12, 3, 24, 32, 4)
    assert np.array_equal(whole, run(robot, RELEASED, 1, [1, 2, 7]))
    assert not np.array_equal(whole, run(robot, RELEASED, 2, []))


def test_a_released_checkpoint_predicts_as_it_did(robot):
    world, expected = ImaginedWorld(robot, RELEASED), json.loads((RELEASED / "prediction.json").read_text())
    (first,) = world.reset([read_start("place")], [0])
    last = world.step([np.tile(first.joints + 0.1, (8, 1))])[0][-1]
    assert np.allclose(np.array(last.pictures)[:, 1::5, 1::5], expected["pictures"], atol=1e-3)
    assert np.allclose(last.joints, expected["joints"], atol=1e-4)


@pytest.mark.parametrize("injection", ROUTES)
def test_each_injection_carries_the_action_and_draws_no_more(injection, first):
    model, route = Model.untrained(PRESETS["pixels"].injected(injection)), ROUTES[injection]
    strides = [Stride(first.reference, np.tile(first.joints + turn, (8, 1)), 1) for turn in (0, 0.1)]
    tokens = model.codec.encode(strides)
    for controls, path in zip((tokens.shallow, tokens.deep, tokens.poses), route, strict=True):
        assert torch.equal(*controls) == (not path)
    assert torch.equal(*tokens.reference)
    assert ("controls" in vars(strides[0])) == ("contact" in route.controls)
    assert sample(model.network, tokens, torch.zeros(tokens.latent_shape), 1).shape == (2, 146, 256)


def test_the_true_latent_decodes_to_the_truth_and_steps_between_are_faded(robot, first):
    grid = PRESETS["pixels"].grid.model_copy(update={"frames": 2, "settles": False})
    codec = PRESETS["pixels"].model_copy(update={"grid": grid}).build_codec()
    stride = Stride(first.reference, np.tile(first.joints - 0.04, (8, 1)), 2)
    video, held = np.random.default_rng(0).random((3, 2, 48, 64, 4), np.float32), np.array([[0, 0.008], [0, 0.016]])
    (clip,) = codec.decode([stride], None, codec.latent([stride], [(video, held)]))
    frames, following = stride.conclude(*clip)
    assert np.allclose(frames[3].pictures, video[:, 0], atol=1e-6)
    assert np.allclose(frames[5].pictures, video.mean(axis=1), atol=1e-6)
    assert np.allclose(following.pictures, video[:, 1], atol=1e-6)
    hindered = np.array([frame.joints for frame in frames]) - stride.servo
    assert np.allclose(hindered[:, robot.grippers[1].joint], 0.002 * np.arange(1, 9), atol=1e-6)


def test_the_start_stays_sharp_where_little_is_predicted(first):
    codec, start = PRESETS["pixels"].build_codec(), read_start("place")
    assert all(np.array_equal(first.views()[name].rgb, view.rgb) for name, view in start.views.items())
    stride, latent = Stride(first.reference, np.tile(first.joints, (8, 1)), 1), torch.full((1, 146, 256), 0.05)
    latent[:, 0] = -8
    (*_, last), following = stride.conclude(*codec.decode([stride], None, latent)[0])
    assert np.array_equal(following.pictures[0][8:], first.pictures[0][8:])
    assert not np.array_equal(following.pictures[1], first.pictures[1])
    rgb, depth_m = last.views()["head"]
    assert not rgb[:70, :70].any()
    assert np.array_equal(rgb[90:], start.views["head"].rgb[90:])
    assert np.array_equal(depth_m[90:], start.views["head"].depth_m[90:])


def test_an_outline_has_no_depth_between_its_two_sides():
    depth_m = 1 / np.tile(np.linspace(1.2, 1.6, 64, dtype=np.float32), (48, 1))
    depth_m[:, :21] = 0.3
    picture = picture_of(View(np.zeros((48, 64, 3), np.uint8), depth_m), (16, 12))
    found_m = view_of(picture, (64, 48)).depth_m
    assert (found_m > 0).mean() > 0.8
    assert np.allclose(found_m[found_m > 0], depth_m[found_m > 0], atol=0.008)


def test_holes_do_not_pull_depth_nearer():
    depth_m = np.full((24, 32), 0.6, np.float32)
    depth_m[::2, ::2] = depth_m[:2] = 0
    found_m = depth_of(picture_of(View(np.zeros((24, 32, 3), np.uint8), depth_m), GRID.size))
    assert not found_m[0].any()
    assert np.allclose(found_m[1:], 0.6)


def test_contact_is_measured_against_the_frame_without_the_robot(robot):
    """The motion codec measures the same moment against its reconstruction, at the cameras' own size."""
    fine = CONFIG.model_copy(update={"grid": Grid(width=160, height=120)})
    ours, theirs = (
        model.codec.begin(robot, [read_start("place")]).first[0] for model in (Model.untrained(fine), load_model())
    )
    down = robot.tool_poses(robot.link_poses(ours.joints))[0]
    down[2, 3] = 0.02
    lowered, least_m = robot.reach(robot.grippers[0], down, ours.joints), np.inf
    for frames in (ours, theirs), [replace(frame, attempted_joints=lowered) for frame in (ours, theirs)]:
        for mine, other in zip(*(frame.controls(size=(160, 120)).values() for frame in frames), strict=True):
            assert np.array_equal(mine.motion, other.motion)
            for image, expected in zip(mine[1:], other[1:], strict=True):
                seen = np.isfinite(image) & np.isfinite(expected)
                assert np.quantile(np.abs(image[seen] - expected[seen]), 0.9) < 0.005
                least_m = min(least_m, image.min())
    assert least_m < 0.025


def test_a_real_robot_with_one_camera_and_no_gripper(test_data, trained, tmp_path):
    stills = Stills(test_data, tmp_path)
    world = ImaginedWorld(Robot(stills.profile), trained[0])
    first = world.reset([read_start(stills.start(0))], [0])[0]
    last = world.step([np.tile(first.joints + 0.1, (8, 1))])[0][-1]
    assert np.allclose(last.joints, first.joints + 0.1, atol=0.005)
    assert last.views()["head"].rgb.shape == (720, 1280, 3)
    assert np.isinf(last.controls()["head"].scene_to_gripper_m).all()
    with pytest.raises(InputError, match="poses of grippers"):
        CONFIG.injected("action-maps").build_codec().begin(world.robot, [read_start(stills.start(0))])
