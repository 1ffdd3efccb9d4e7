import gc
import shutil
from dataclasses import replace

import numpy as np
import pytest
import torch
from diffusers import AutoencoderKLWan, WanPipeline, WanTransformer3DModel
from transformers import AutoTokenizer, UMT5EncoderModel

from physeval_model.codecs.injection import ROUTES
from physeval_model.codecs.video.pictures import DEPTH_DECAY
from physeval_model.codecs.video.stride import Stride
from physeval_model.codecs.wan.controls import control_videos
from physeval_model.codecs.wan.depth_colours import coloured, uncoloured
from physeval_model.codecs.wan.mosaic import Mosaic
from physeval_model.controls.colours import heatmap
from physeval_model.errors import InputError
from physeval_model.geometry.camera import Camera
from physeval_model.imagination.checkpoint import Model, load_model
from physeval_model.imagination.config import PRESETS
from physeval_model.imagination.pretrained import pretrained
from physeval_model.imagination.world import ImaginedWorld
from physeval_model.recordings.start import read_start
from physeval_model.robot.robot import Robot
from physeval_model.scene.scene import reconstruct
from physeval_model.training.loop import train
from physeval_model.training.recipe import Recipe
from stock_wan import stock_wan
from twin_episodes import twin_episodes

TINY, CPU = PRESETS["wan-tiny"], torch.device("cpu")
TOLD = "Lift the blue bar with both arms."


@pytest.fixture(scope="module")
def base(tmp_path_factory):
    return stock_wan(tmp_path_factory.getbasetemp())


@pytest.fixture(scope="module")
def scene(robot):
    return reconstruct(robot, read_start("place"))


@pytest.fixture(scope="module")
def trained(base, tmp_path_factory):
    """A checkpoint whose base is gone, and its episodes."""
    episodes, folder = twin_episodes(tmp_path_factory.getbasetemp()), tmp_path_factory.mktemp("wan")
    model = pretrained(TINY, str(shutil.copytree(base, folder / "base")))
    recipe = Recipe((2, 2), batch=2, rollout_chunks=2, video_steps=0)
    train(model.card.config, recipe, episodes[0].parent, folder / "run", init=model, cache=folder / "cache")
    shutil.rmtree(folder / "base")
    return folder / "run", episodes


def turning(codec, scene, turn, instruction=""):
    return Stride(codec.first_reference(scene, instruction), np.tile(scene.joints + turn, (8, 1)), 8)


def test_before_training_the_output_is_that_of_the_stock_pipeline_s_parts(base, scene):
    model = pretrained(TINY.model_copy(update={"wan": TINY.wan.model_copy(update={"tile": 64})}), str(base))
    codec, stride = model.codec, turning(model.codec, scene, 0.1, TOLD)
    tokens = codec.encode([stride])
    vae, trunk = (
        AutoencoderKLWan.from_pretrained(base / "vae"),
        WanTransformer3DModel.from_pretrained(base / "transformer"),
    )
    encoder, tokenizer = (
        UMT5EncoderModel.from_pretrained(base / "text_encoder"),
        AutoTokenizer.from_pretrained(base / "tokenizer"),
    )
    mean, deviation = (torch.tensor(vae.config[key]).view(-1, 1, 1, 1) for key in ("latents_mean", "latents_std"))
    noise = torch.randn(1, 6, 2, 8, 12, generator=torch.Generator().manual_seed(0))

    def tokenised(latents):
        return latents.reshape(6, 2, 4, 2, 6, 2).permute(1, 2, 4, 3, 5, 0).reshape(1, 48, 24)

    with torch.no_grad():
        text = WanPipeline(tokenizer, encoder, vae, None, trunk).encode_prompt(
            TOLD, None, False, max_sequence_length=64
        )[0]
        known = (vae.encode(codec.filmed(stride).permute(3, 0, 1, 2)[None]).latent_dist.mode() - mean) / deviation
        timesteps = torch.tensor([[0.0] * 24 + [700.0] * 48])
        expected = trunk(torch.cat([known, noise], dim=2), timesteps, text.bfloat16().float()).sample[:, :, 1:]
        assert torch.allclose(
            model.network(tokenised(noise), torch.tensor([[0.7]]), tokens), tokenised(expected), atol=1e-4
        )
        frames = vae.decode(torch.cat([known, noise], dim=2) * deviation + mean).sample[0].permute(1, 2, 3, 0)
    ((video, _),) = codec.decode([stride], tokens, tokenised(noise))
    assert np.allclose(2 * video[1][..., :3] - 1, frames[1:, 8:56, 64:128], atol=1e-4)
    branch = model.network.context.blocks
    assert all(torch.equal(branch[i].attn1.to_q.weight, trunk.blocks[2 * i].attn1.to_q.weight) for i in (0, 1))


def test_the_full_size_has_the_stock_keys_and_shapes_in_every_injection():
    with torch.device("meta"):
        sizes = {"num_attention_heads": 24, "in_channels": 48, "out_channels": 48, "ffn_dim": 14336, "num_layers": 30}
        stock, model = WanTransformer3DModel(**sizes).state_dict(), Model.untrained(PRESETS["wan-5b"])
    assert {k: v.shape for k, v in model.network.trunk.state_dict().items()} == {k: v.shape for k, v in stock.items()}
    assert all(PRESETS["wan-5b"].injected(way).network == PRESETS["wan-5b"].network for way in ROUTES)


@pytest.mark.parametrize("injection", ROUTES)
def test_each_injection_carries_the_action(injection, base, scene):
    model = pretrained(TINY.injected(injection), str(base))
    tokens = model.codec.encode([turning(model.codec, scene, turn) for turn in (0, 0.1)])
    for controls, path in zip((tokens.shallow, tokens.deep, tokens.poses), ROUTES[injection], strict=True):
        assert torch.equal(*controls) == (not path)
    assert model.network(torch.zeros(tokens.latent_shape), torch.ones(1, 1), tokens).shape == (2, 12, 24)


def test_depth_survives_eight_bits_and_noise():
    depth_m = torch.linspace(0.08, 1.19, 500)
    colours = coloured(torch.exp(-DEPTH_DECAY * depth_m), (0.08, 1.2))
    noise = torch.randint(-2, 3, colours.shape, generator=torch.Generator().manual_seed(0))
    found_m = uncoloured(((255 * colours).round() + noise) / 255, (0.08, 1.2)).log() / -DEPTH_DECAY
    assert ((found_m - depth_m).abs() < 0.0015 + 0.007 * depth_m**2).all()
    assert not uncoloured(coloured(torch.tensor([0, 0.1]), (0.08, 1.2)) + 0.05, (0.08, 1.2)).any()


def test_cameras_of_any_shape_are_letterboxed_with_their_controls_in_place():
    robot, codec = Robot(), PRESETS["wan-5b"].build_codec()
    start = read_start("place")
    rgb, depth_m = start.views["head"]
    start = replace(start, views={**start.views, "head": type(start.views["head"])(rgb[:, :400], depth_m[:, :400])})
    robot.cameras["head"] = replace(robot.cameras["head"], camera=Camera(400, 480, 489, 489, 319.5, 239.5))
    stride = turning(codec, reconstruct(robot, start), 0.1)
    assert [camera.size for camera in stride.rig.cameras.values()] == [(163, 196), (224, 168), (224, 168)]

    mosaic, held = Mosaic(stride.rig, codec.config, CPU), np.array([[0.03, -0.002]])
    frames = mosaic.frames(([picture[None] for picture in stride.reference.pictures], held))
    assert frames.shape == (1, 448, 672, 3)
    video, read = mosaic.clip(frames)
    assert np.allclose(read, held, atol=1e-6)
    for clip, picture in zip(video, stride.reference.pictures, strict=True):
        within = (picture[..., 3] > 0.11) & (picture[..., 3] < 0.86)
        assert within.mean() > 0.5
        assert np.allclose(clip[0][within], picture[within], atol=1e-5)

    rows = control_videos(stride, ["motion", "contact"], mosaic, CPU)
    drawn = [mosaic.clip(torch.cat([row, row], dim=1))[0] for row in (*rows["motion"], *rows["contact"])]
    for camera, controls in enumerate(stride.controls):
        motion, *distances_m = controls[3]
        robot_pixels = motion[..., 3] > 0
        assert np.allclose(255 * drawn[0][camera][4][robot_pixels, :3], motion[robot_pixels, :3], atol=0.01)
        for found, distance_m in zip(drawn[1:], distances_m, strict=True):
            assert np.abs(255 * found[camera][4, ..., :3] - heatmap(distance_m)).mean() < 0.5


def test_a_checkpoint_serves_without_its_base_and_by_its_seed(robot, trained):
    def run(seed, instruction):
        (first,) = world.reset([replace(read_start("place"), instruction=instruction)], [seed])
        last = world.step([np.tile(first.joints + 0.1, (16, 1))])[0][-1]
        assert last.reference.pictures[0].shape == (24, 32, 4)
        return np.dstack(last.views(["head"], (32, 24))["head"])

    world = ImaginedWorld(robot, trained[0])
    seen = run(0, TOLD)
    assert np.array_equal(seen, run(0, f" {TOLD}\n"))
    assert not np.array_equal(seen, run(1, TOLD))
    assert not np.array_equal(seen, run(0, ""))
    with pytest.raises(InputError, match=r"'Drop the bar' has no embedding yet.*neither a folder nor"):
        run(0, "Drop the bar")


def test_a_new_instruction_is_embedded_once_and_the_encoder_is_let_go(base, tmp_path, caplog):
    for _ in range(2):
        instructions = pretrained(TINY, str(base)).codec.instructions
        instructions.keep_in(tmp_path)
        instructions.prepare(["Drop the bar", "Drop  the bar", ""])
        assert instructions.batch(["Drop the bar", ""]).any(dim=2).sum(dim=1).tolist() == [4, 0]
    assert caplog.text.count("Loading the text encoder") == 1
    assert not any(type(thing) is UMT5EncoderModel for thing in gc.get_objects())
    with pytest.raises(InputError, match="has 71 tokens; the most is 64"):
        instructions.prepare(["red " * 70])


def test_cached_latents_spare_the_vae_and_equal_those_of_serving(trained, tmp_path):
    codec, samples = load_model(trained[0]).codec, []
    course = codec.study(trained[1], tmp_path)

    def lesson(chunks):
        course.lessons(np.random.default_rng(0), 1, chunks)[0](lambda *pair: samples.append(pair) or 0 * pair[1])

    lesson(1)
    film, moment = course.films.excerpts(rng := np.random.default_rng(0).spawn(1)[0], rng.integers(2), 1, 8, 8)[0]
    stride = film.stride(moment)
    served = codec.encode([stride])
    for name in "known", "shallow", "deep":
        assert torch.allclose(getattr(samples[0][0], name), getattr(served, name), atol=0.003)
    assert torch.allclose(samples[0][1], codec.latent([stride], [film.clip(moment, stride)]), atol=0.003)

    lesson(2)
    assert not torch.equal(samples[2][0].known, samples[1][0].known)
    codec.vae.encode = None
    lesson(1)
    assert all(map(torch.equal, (*samples[0][0], samples[0][1]), (*samples[3][0], samples[3][1])))


def test_another_vae_is_refused(trained, tmp_path):
    folder = shutil.copytree(trained[0], tmp_path / "copy")
    Model.untrained(TINY).codec.save(folder)
    with pytest.raises(InputError, match="but the model was trained with VAE"):
        load_model(folder)
    (folder / "vae.safetensors").unlink()
    with pytest.raises(InputError, match="is its whole folder"):
        load_model(folder)


def test_a_base_that_does_not_fit_is_refused_with_the_cause(base, tmp_path):
    with pytest.raises(InputError, match="trains on a trained VAE"):
        TINY.build_codec().study([], tmp_path)
    with pytest.raises(InputError, match="has no folder vae/"):
        pretrained(TINY, str(tmp_path))
    folder = shutil.copytree(base, tmp_path / "base")
    config = folder / "transformer" / "config.json"
    text = config.read_text()
    for old, new, cause in (
        ('"in_channels": 6', '"in_channels": 36', "takes 36 channels, but its VAE has 6"),
        ('"num_layers": 4', '"num_layers": 5', "lacks 'blocks.4"),
        ('"eps": 1e-06', '"eps": 1e-05', "has eps 1e-05"),
    ):
        config.write_text(text.replace(old, new))
        with pytest.raises(InputError, match=cause):
            pretrained(TINY, str(folder))
