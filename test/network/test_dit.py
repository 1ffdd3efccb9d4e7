import pytest
import torch

from physeval_model.network.dit import HybridDiT, NetworkConfig
from physeval_model.tokens import Channels, Tokens

CHANNELS = Channels(latent=4, reference=3, motion=5, contact=6)
GRID = 2, 3, 4


def build(text_dim=0):
    torch.manual_seed(0)
    config = NetworkConfig(layers=4, context_layers=2, heads=2, head_dim=12, ffn_dim=32, text_dim=text_dim)
    positions = torch.cartesian_prod(*map(torch.arange, GRID))
    latent, *conditions = (torch.randn(2, len(positions), width) for width in CHANNELS)
    return HybridDiT(config, CHANNELS), latent, Tokens(*conditions, positions)


@pytest.mark.parametrize("per_token", [False, True])
def test_without_motion_it_is_stock_diffusers(per_token):
    network, latent, tokens = build(text_dim=7)
    torch.nn.init.zeros_(network.motion_embedding.bias)
    text, level = torch.randn(2, 5, 7), torch.rand(2, len(tokens.positions) if per_token else 1)
    ours = network(latent, level, tokens._replace(motion=0 * tokens.motion), text)
    video = torch.cat([latent, tokens.reference], dim=-1).mT.unflatten(2, GRID)
    stock = network.trunk(video, 1000 * level.squeeze(1), text).sample
    torch.testing.assert_close(ours, stock.flatten(2).mT, atol=1e-5, rtol=1e-4)


def test_contact_begins_by_changing_nothing_and_yet_learns():
    network, latent, tokens = build()
    level = torch.ones(1, 1)
    before = network(latent, level, tokens)
    assert torch.equal(before, network(latent, level, tokens._replace(contact=-tokens.contact)))
    assert not torch.allclose(before, network(latent, level, tokens._replace(motion=-tokens.motion)))
    before.square().sum().backward()
    torch.optim.SGD(network.context.parameters(), 0.1).step()
    after = network(latent, level, tokens)
    assert not torch.allclose(after, network(latent, level, tokens._replace(contact=-tokens.contact)))


def test_tokens_may_come_in_any_order_with_their_positions():
    network, latent, tokens = build()
    order, level = torch.randperm(len(tokens.positions)), torch.ones(1, 1)
    shuffled = Tokens(*(x[:, order] for x in tokens[:3]), tokens.positions[order])
    torch.testing.assert_close(network(latent[:, order], level, shuffled), network(latent, level, tokens)[:, order])
