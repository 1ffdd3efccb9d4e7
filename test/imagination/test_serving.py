"""A tiny model that is served as a large one is. The same model, run eagerly on the CPU, is the oracle."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from torch._dynamo.testing import CompileCounter

from devices import GPU
from physeval_model.errors import InputError
from physeval_model.evaluation.bench_wan.work import random_model
from physeval_model.imagination.checkpoint import load_model
from physeval_model.imagination.config import PRESETS
from physeval_model.imagination.serving import Server, chosen_device
from physeval_model.imagination.world import ImaginedWorld
from physeval_model.network.blocks import run_block
from physeval_model.recordings.start import read_start

pytestmark = pytest.mark.filterwarnings("ignore:This model is made for a GPU")


def large():
    tiny = PRESETS["wan-tiny"]
    network = tiny.network.model_copy(update={"precision": "bfloat16", "head_dim": 32})
    torch.manual_seed(0)
    return random_model(tiny.model_copy(update={"network": network}), torch.device("cpu"))


@pytest.fixture(scope="module")
def start():
    return replace(read_start("place"), layout=None)


def play(world, start, seeds, strides=1):
    """The last pictures of each episode."""
    targets = np.tile(world.reset([start] * len(seeds), seeds)[0].joints + 0.01, (strides * world.stride, 1))
    return np.array([frames[-1].pictures for frames in world.step([targets] * len(seeds))])


def test_the_seed_and_the_steps_decide_and_nothing_is_padded(robot, start):
    model, batches = large(), []
    model.network.register_forward_pre_hook(lambda _, inputs: batches.append(len(inputs[0])))
    with pytest.warns(UserWarning, match="made for a GPU"):
        world = ImaginedWorld(robot, model, "cpu", pass_tokens=768, sampling_steps=3)
    first, other, again = play(world, start, [1, 2, 1])
    assert batches == [1] * 9
    assert np.allclose(first, again, atol=1e-3) and not np.allclose(first, other, atol=1e-3)
    assert not np.allclose(first, play(ImaginedWorld(robot, model, "cpu", sampling_steps=1), start, [1]), atol=1e-3)


def test_compiling_is_done_in_the_first_reset_and_changes_no_frame(robot, start):
    world, calls = ImaginedWorld(robot, large(), "cpu", sampling_steps=1), []
    expected = play(world, start, [1])
    world.server.cold = True
    world.model.network.register_forward_pre_hook(lambda *_: calls.append(1))
    assert np.array_equal(play(world, start, [1]), expected)
    assert len(calls) == 2 and not world.server.cold


def test_only_a_large_model_goes_to_a_gpu_unasked(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    cases = (None, True), (None, False), ("cpu", True), ("cuda", False)
    assert [chosen_device(*case).type for case in cases] == ["cuda", "cpu", "cpu", "cuda"]
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    with pytest.raises(InputError, match="finds no GPU"):
        chosen_device("cuda", large=False)


@pytest.mark.parametrize(("steps", "message"), [(0, "from 1 to 1000"), (1001, "from 1 to 1000"), (2, "predict in 1")])
def test_steps_that_cannot_be_taken_are_refused(steps, message):
    with pytest.raises(InputError, match=message):
        Server(load_model(), steps=steps)


def test_all_blocks_and_steps_share_one_compiled_graph(robot, start):
    world, counter = ImaginedWorld(robot, large(), "cpu"), CompileCounter()
    torch.compiler.reset()
    world.model.network.run_serving_block = torch.compile(run_block, backend=counter, dynamic=False, fullgraph=True)
    play(world, start, [0], strides=2)
    assert counter.frame_count == 1


@pytest.mark.parametrize("device", [GPU])
def test_a_gpu_serves_a_large_model_as_the_cpu_does(robot, start, device):
    torch.compiler.reset()
    on_cpu, on_gpu, calls = ImaginedWorld(robot, large(), "cpu"), ImaginedWorld(robot, large()), []
    assert on_gpu.model.network.device.type == on_gpu.model.codec.vae.device.type == device.type
    assert on_gpu.model.codec.vae.stock.dtype == torch.bfloat16
    sample = on_cpu.server.sample
    on_cpu.server.sample = lambda *inputs: calls.append((inputs, sample(*inputs))) or calls[-1][1]
    colours = play(on_cpu, start, [1, 2])[..., :3]
    # The second call replays the first one's graph on other inputs.
    for inputs, expected in calls:
        assert (on_gpu.server.sample(*inputs) - expected).norm() < 0.05 * expected.norm()
    assert np.abs(play(on_gpu, start, [1, 2])[..., :3] - colours).mean() < 0.03
    assert np.array_equal(play(on_gpu, start, [1, 2], strides=2)[1], play(on_gpu, start, [2], strides=2)[0])
