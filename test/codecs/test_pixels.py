from dataclasses import replace

import numpy as np
import pytest
import torch

from physeval_model.cli.collect import collect
from physeval_model.codecs.pixels.grid import Grid, depth_of
from physeval_model.codecs.pixels.stride import Stride
from physeval_model.imagination.checkpoint import Model, load_model
from physeval_model.imagination.config import ModelConfig
from physeval_model.imagination.sampler import sample
from physeval_model.imagination.world import ImaginedWorld
from physeval_model.network.dit import NetworkConfig
from physeval_model.recordings.episode import find_episodes
from physeval_model.recordings.start import read_start
from physeval_model.robot.robot import Robot
from physeval_model.training.loop import train
from physeval_model.training.run import Recipe
from physeval_model.twin.demonstrator import attempt
from physeval_model.world import View
from xarm_stills import Stills

GRID = Grid(width=16, height=12, patch=4)
NETWORK = NetworkConfig(layers=2, context_layers=1, heads=2, head_dim=32, ffn_dim=128)
CONFIG = ModelConfig(codec="pixels", stride=4, sampling_steps=3, grid=GRID, network=NETWORK)
RECIPE = Recipe((300, 30), batch=16, learning_rate=5e-3, rollout_chunks=2, round_steps=150, reuse=12)


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """A model, and two more episodes from the start that it learned from."""
    data, out = tmp_path_factory.mktemp("episodes"), tmp_path_factory.mktemp("run")
    collect(out=data, episodes=8, attempts=8, workers=1)
    held_out = [path.rename(path.with_suffix(".held")) for path in find_episodes(data)[6:]]
    train(CONFIG, RECIPE, data, out)
    return load_model(out), held_out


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
    model, held_out = trained
    ((tokens, truth),) = lesson(model, held_out, 16, 1, torch.zeros_like)
    torch.manual_seed(0)
    noise, wrong = (
        torch.randn_like(truth),
        tokens._replace(shallow=tokens.shallow.roll(1, 0), deep=tokens.deep.roll(1, 0)),
    )

    def error(network, tokens):
        return model.codec.loss(sample(network, tokens, noise, CONFIG.sampling_steps), truth).mean()

    assert error(model.network, tokens) < 0.35 * error(Model.untrained(CONFIG).network, tokens)
    assert error(model.network, tokens) < 0.75 * error(model.network, wrong)
    assert error(model.network, tokens) < model.codec.loss(torch.zeros_like(truth), truth).mean()
    assert all(weight.any() for weight in model.network.context.projections.parameters())


def test_in_training_the_next_reference_is_the_prediction(trained):
    (first, _), (second, _) = lesson(*trained, 2, 2, torch.zeros_like)
    patches = slice(0, 3 * 12)
    assert torch.allclose(second.reference[:, patches], first.reference[:, patches], atol=1e-6)
    _, (moved_on, _) = lesson(*trained, 2, 2, lambda truth: truth)
    assert not torch.allclose(moved_on.reference[:, patches], first.reference[:, patches], atol=0.01)


def test_frames_depend_on_the_seed_and_not_on_the_cuts(robot, trained):
    whole = run(robot, trained[0], 1, [])
    assert whole.shape == (12, 3, 24, 32, 4)
    assert np.array_equal(whole, run(robot, trained[0], 1, [1, 2, 7]))
    assert not np.array_equal(whole, run(robot, trained[0], 2, []))


def test_the_true_latent_decodes_to_the_truth(robot):
    reference = CONFIG.build_codec().begin(robot, [read_start("place")]).first[0].reference
    stride = Stride(reference, np.tile(reference.joints - 0.02, (4, 1)))
    video, joints = np.random.default_rng(0).random((4, 3, 12, 16, 4), np.float32), stride.servo.copy()
    joints[:, robot.grippers[1].joint] = 0.01, 0.02, 0.03, 0.04
    frames, following = stride.decode(stride.true_latent(video, joints))
    assert np.allclose([frame.pictures for frame in frames], video, atol=1e-6)
    assert np.allclose([frame.joints for frame in frames], joints, atol=1e-6)
    assert np.array_equal(following.pictures, frames[-1].pictures)


def test_holes_do_not_pull_depth_nearer():
    depth_m = np.full((24, 32), 0.6, np.float32)
    depth_m[::2, ::2] = depth_m[:2] = 0
    found_m = depth_of(GRID.picture(View(np.zeros((24, 32, 3), np.uint8), depth_m)))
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
