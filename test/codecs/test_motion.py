"""The codec alone: with the true latents in place of a network's, it must retrace the recording."""

import numpy as np
import pytest
import torch

from physeval_model.cli.collect import collect
from physeval_model.codecs.injection import ROUTES
from physeval_model.codecs.motion import latent
from physeval_model.codecs.motion.codec import MotionCodec
from physeval_model.codecs.motion.decoding import decide, next_state
from physeval_model.codecs.motion.encoding import encode
from physeval_model.codecs.motion.inputs import EVERY_INPUT, EXTRAS, Inputs
from physeval_model.codecs.motion.labels import true_latent
from physeval_model.codecs.motion.patches import PATCHES
from physeval_model.codecs.motion.state import attempt
from physeval_model.recordings.episode import find_episodes


@pytest.fixture(scope="module", params=["place", "handover", "pour"])
def shelf(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("episodes")
    collect(out=folder, episodes=6, attempts=6, tasks=[request.param], workers=1)
    return MotionCodec(2, EVERY_INPUT).study(find_episodes(folder), tmp_path_factory.mktemp("cache")).shelves[0]


def one_stride(shelf, mirror, held=False):
    # A latent is clipped at 10 cm a stride, which a flung cup can pass.
    middles = shelf.takes.Ts_world_part[..., :3, 3]
    slow = np.linalg.norm(np.roll(middles, -2, axis=0) - middles, axis=-1).max(axis=1) < 0.09
    moments = np.flatnonzero((shelf.takes.steps[:, 1] >= 2) & slow)
    state, now, then = shelf.recorded(moments), shelf.at(moments), shelf.at(moments + 2)
    commands = shelf.takes.commands[moments[:, None] + (0, 1)].astype(float)
    tried = attempt(shelf.robot, state, np.stack([state.servo] * 2, axis=1) if held else commands)
    encoded = encode(shelf.hands, shelf.shapes, state, tried, mirror)
    truth = true_latent(shelf.hands, shelf.shapes, state, tried, encoded, now, then)
    return (
        encoded,
        truth,
        next_state(shelf.robot, state, tried, decide(shelf.robot, state, tried, encoded, truth)),
        then,
    )


@pytest.mark.parametrize("mirror", [None, np.random.default_rng(0)])
def test_true_latents_decode_to_the_next_moment(shelf, mirror):
    encoded, truth, after, then = one_stride(shelf, mirror)
    assert tuple(x.shape[-1] for x in (truth, *EVERY_INPUT.tokens(encoded)[:4])) == EVERY_INPUT.channels
    assert (truth[..., latent.PART_GATE].sum(dim=(0, 1))[[latent.STILL, latent.HELD, latent.LOOSE]] > 0).all()
    assert np.abs(after.Ts_world_part - then.Ts_world_part)[..., :3, 3].max() < 0.003
    turns = shelf.shapes.levers[after.shapes] > 0
    assert np.abs(after.Ts_world_part - then.Ts_world_part)[turns][..., :3, :3].max() < 0.03
    assert np.abs(after.joints - then.joints)[:, shelf.hands.openings].max() < 0.001
    assert np.abs(shelf.robot.tool_poses(after.Ts_world_link) - then.Ts_world_tool)[..., :3, 3].max() < 0.003


def test_one_crop_speaks_for_each_part_however_many_show_it(shelf):
    crops = one_stride(shelf, None)[0].crops
    rows = np.broadcast_to(crops.rows[:, None], crops.parts.shape)
    shown, decided = (sorted(zip(rows[at], crops.parts[at], strict=True)) for at in (crops.parts >= 0, crops.decides))
    assert decided == sorted(set(shown))


def test_a_true_latent_costs_nothing_and_another_does(shelf):
    truth = one_stride(shelf, None)[1]
    confident = truth.clone()
    for gates in latent.PART_GATE, latent.ARM_GATE, latent.FINGER_GATE:
        confident[..., gates] *= 30
    assert latent.loss(confident, truth).mean() < 1e-4
    assert latent.loss(torch.roll(confident, 40, dims=0), truth).mean() > 1


@pytest.mark.parametrize("injection", ROUTES)
def test_the_action_reaches_the_tokens_by_the_injections_paths_alone(shelf, injection):
    inputs, encodings = Inputs(ROUTES[injection]), [one_stride(shelf, None, held)[0] for held in (False, True)]
    keys = [[(*crop,) for crop in np.column_stack([e.crops.rows, e.crops.hands, e.crops.parts])] for e in encodings]
    shared = sorted(set(keys[0]) & set(keys[1]))
    moved, held = (inputs.tokens(e).rows([*map(k.index, shared)]) for e, k in zip(encodings, keys, strict=True))
    assert tuple(x.shape[-1] for x in moved[:4]) == inputs.channels[1:]
    differs = [not torch.equal(a, b) for a, b in zip(moved[:4], held[:4], strict=True)]
    assert differs == [False, *map(bool, ROUTES[injection])]


def test_the_papers_inputs_leave_parts_only_their_distances_to_the_hands(shelf):
    encoded = one_stride(shelf, None)[0]
    papers, ours = (Inputs(ROUTES["hybrid"], without).tokens(encoded) for without in (EXTRAS, ()))
    assert papers.shallow[:, :PATCHES].any() and not papers.shallow[:, PATCHES:].any()
    assert set(papers.deep.abs().sum(dim=(0, 1)).nonzero().flatten().tolist()) <= {*range(66), *range(110, 121)}
    assert papers.deep[:, PATCHES:].any() and not torch.equal(papers.deep, ours.deep)
