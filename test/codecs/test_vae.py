"""Stock diffusers is the oracle."""

import copy

import pytest
import torch
from diffusers import AutoencoderKLWan
from torch.utils.flop_counter import FlopCounterMode

from devices import GPU
from physeval_model.codecs.vae import Vae
from physeval_model.codecs.vae_layers import moments, pictures
from physeval_model.errors import InputError

MEAN, DEVIATION = torch.tensor([0.5, -1.0, 0.0, 2.0]), torch.tensor([2.0, 0.5, 1.0, 3.0])


def small_vae(patch_size=2, **changes):
    torch.manual_seed(0)
    channels = 3 * (patch_size or 1) ** 2
    config = dict(base_dim=8, decoder_base_dim=16, z_dim=4, num_res_blocks=1, is_residual=True, patch_size=patch_size)
    config |= dict(in_channels=channels, out_channels=channels)
    stock = AutoencoderKLWan(**config | changes, latents_mean=MEAN.tolist(), latents_std=DEVIATION.tolist())
    for name, weight in stock.named_parameters():
        if name.endswith("gamma"):
            torch.nn.init.uniform_(weight, 0.5, 1.5)
    return stock.eval()


@pytest.fixture(scope="module")
def stock():
    return small_vae()


def videos(frames):
    return 2 * torch.rand(2, frames, 32, 48, 3, generator=torch.Generator().manual_seed(0)) - 1


@pytest.mark.parametrize(("frames", "patch_size"), [(1, 2), (5, None), (13, 2)])
@torch.no_grad()
def test_both_ways_equal_stock_in_fewer_operations(frames, patch_size):
    stock, given = small_vae(patch_size), videos(frames)
    with FlopCounterMode(display=False) as theirs:
        raw = stock.encode(given.movedim(-1, 1).contiguous()).latent_dist.mode()
        expected = stock.decode(raw).sample.movedim(1, -1)
    with FlopCounterMode(display=False) as ours:
        latents = Vae(stock).encode(given)
        found = Vae(stock).decode(latents)
    torch.testing.assert_close(latents, (raw.movedim(1, -1) - MEAN) / DEVIATION, atol=2e-5, rtol=0)
    torch.testing.assert_close(found, expected, atol=5e-5, rtol=0)
    assert ours.get_total_flops() < 0.87 * theirs.get_total_flops()


def test_gradients_equal_stocks(stock):
    given, weights = videos(5), list(stock.parameters())
    theirs = stock.decode(stock.encode(given.movedim(-1, 1).contiguous()).latent_dist.mode()).sample
    ours = pictures(stock, moments(stock, given)[..., :4]).clamp(-1, 1)
    expected, found = (torch.autograd.grad(result.square().mean(), weights) for result in (theirs, ours))
    torch.testing.assert_close(found, expected, atol=1e-5, rtol=1e-3)


@pytest.mark.parametrize("device", [torch.device("cpu"), GPU])
def test_the_fast_form_differs_by_rounding_and_not_by_batch(stock, device):
    plain, fast, given = Vae(stock), Vae(copy.deepcopy(stock)), videos(9)
    fast.to(device, fast=True)
    latents = plain.encode(given)
    # Compiling for a CPU takes a minute.
    with torch.compiler.set_stance("default" if device.type == "cuda" else "force_eager"):
        for run, inputs, expected in (fast.encode, given, latents), (fast.decode, latents, plain.decode(latents)):
            found = run(inputs)
            assert (found.cpu() - expected).norm() < 0.03 * expected.norm()
            assert torch.equal(run(inputs[1:]), found[1:])


def test_what_it_cannot_run_is_refused(stock):
    with pytest.raises(InputError, match=r"has 8 frames.*multiple of 4"):
        Vae(stock).encode(videos(8))
    with pytest.raises(InputError, match="is_residual"):
        Vae(small_vae(is_residual=False))
