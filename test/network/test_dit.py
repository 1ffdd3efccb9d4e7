import pytest
import torch
from diffusers import FlowMatchEulerDiscreteScheduler, WanTransformer3DModel

from physeval_model.codecs.injection import ROUTES
from physeval_model.imagination.sampler import sample
from physeval_model.network.dit import HybridDiT, NetworkConfig

WIDTHS = {"motion": 5, "contact": 6, "action_maps": 7, "poses": 3}
GRID = 2, 3, 4
FRAME = 12


def build(injection="hybrid", reference=3, known=0, layers=4, **settings):
    torch.manual_seed(0)
    config = NetworkConfig(layers=layers, context_layers=2, heads=2, head_dim=12, ffn_dim=32, **settings)
    route, positions = ROUTES[injection], torch.cartesian_prod(*map(torch.arange, GRID))
    controls = {name: torch.randn(2, len(positions), width) for name, width in WIDTHS.items()}
    controls["poses"] = torch.randn(2, GRID[0], 4, WIDTHS["poses"])
    latent, text = torch.randn(2, len(positions), 8), torch.randn(2, 5, config.text_dim)
    tokens = route.tokens(torch.randn(2, len(positions), reference), controls, latent[:, :known], positions, text)
    return HybridDiT(config, route.channels(8, reference, WIDTHS)), latent[:, known:], tokens


def stock_of(network):
    stock = WanTransformer3DModel.from_config(network.trunk.config)
    stock.load_state_dict(network.trunk.state_dict())
    return stock


def test_without_motion_it_is_stock_diffusers():
    network, latent, tokens = build(text_dim=7)
    for name, weight in network.named_parameters():
        if "norm" in name:
            torch.nn.init.normal_(weight)
    torch.nn.init.zeros_(network.motion_embedding.bias)
    level = torch.rand(2, 1)
    ours = network(latent, level, tokens._replace(shallow=0 * tokens.shallow))
    video = torch.cat([latent, tokens.reference], dim=-1).mT.unflatten(2, GRID)
    stock = stock_of(network)(video, 1000 * level.squeeze(1), tokens.text).sample
    torch.testing.assert_close(ours, stock.flatten(2).mT, atol=1e-5, rtol=1e-4)


def test_patches_known_tokens_and_padded_text_are_as_in_stock_diffusers():
    network, latent, tokens = build("action-maps", 0, FRAME, text_dim=7, text_words=9, patch=(1, 2, 2))

    def video(patches):
        return patches.reshape(2, -1, *GRID[1:], 2, 2, 2).permute(0, 6, 1, 2, 4, 3, 5).flatten(5).flatten(3, 4)

    level = torch.rand(2, 1)
    levels = torch.cat([torch.zeros(2, FRAME), level.expand(-1, FRAME)], dim=1)
    text = torch.cat([tokens.text, torch.zeros(2, 4, 7)], dim=1)
    stock = stock_of(network)(video(torch.cat([tokens.known, latent], dim=1)), 1000 * levels, text).sample
    torch.testing.assert_close(video(network(latent, level, tokens)), stock[:, :, 1:], atol=1e-5, rtol=1e-4)


def test_contact_begins_by_changing_nothing_and_yet_learns():
    network, latent, tokens = build()
    level = torch.ones(1, 1)
    before = network(latent, level, tokens)
    assert torch.equal(before, network(latent, level, tokens._replace(deep=-tokens.deep)))
    assert not torch.allclose(before, network(latent, level, tokens._replace(shallow=-tokens.shallow)))
    before.square().sum().backward()
    torch.optim.SGD(network.context.parameters(), 0.1).step()
    after = network(latent, level, tokens)
    assert not torch.allclose(after, network(latent, level, tokens._replace(deep=-tokens.deep)))


@pytest.mark.parametrize(
    ("injection", "widths"),
    [
        ("hybrid", (5, 6, 0)),
        ("cross-attention", (0, 0, 3)),
        ("action-maps", (0, 7, 0)),
        ("motion-only", (5, 0, 0)),
        ("naive", (11, 0, 0)),
    ],
)
def test_an_injection_has_only_its_own_paths(injection, widths):
    network, latent, tokens = build(injection)
    assert (tokens.shallow.shape[-1], tokens.deep.shape[-1], tokens.poses.shape[-1]) == widths
    paths = network.motion_embedding, network.context, network.pose_embedding
    assert [path is not None for path in paths] == [width > 0 for width in widths]
    network(latent, torch.ones(1, 1), tokens).sum().backward()
    assert all(parameter.grad is not None for parameter in network.parameters())


@pytest.mark.parametrize("text_dim", [0, 7])
def test_each_frame_attends_to_its_own_poses(text_dim):
    # With one block, nothing passes between frames after the cross-attention.
    network, latent, tokens = build("cross-attention", layers=1, text_dim=text_dim)
    poses = tokens.poses.clone()
    poses[:, 1] += 1
    before, after = (network(latent, torch.ones(1, 1), tokens._replace(poses=p)) for p in (tokens.poses, poses))
    assert torch.equal(before[:, :FRAME], after[:, :FRAME])
    assert (before != after)[:, FRAME:].any(dim=-1).all()


def test_poses_are_scaled_by_their_percentiles():
    embedding = build("cross-attention")[0].pose_embedding
    embedding.fit(torch.linspace(0, 1, 101)[:, None] * torch.tensor([100, 2, 0]))
    torch.testing.assert_close(embedding.middle, torch.tensor([50.0, 1, 0]))
    torch.testing.assert_close(embedding.reach, torch.tensor([49, 0.98, 1]))


@pytest.mark.parametrize("steps", [1, 3])
def test_sampling_a_velocity_is_euler_steps_of_diffusers(steps):
    network, latent, tokens = build(known=FRAME, predicts="velocity")
    ours, scheduler = sample(network, tokens, latent, steps), FlowMatchEulerDiscreteScheduler(shift=5.0)
    scheduler.set_timesteps(sigmas=torch.linspace(1, 0, steps + 1)[:-1].tolist())
    for timestep in scheduler.timesteps:
        latent = scheduler.step(network(latent, timestep.view(1, 1) / 1000, tokens), timestep, latent).prev_sample
    torch.testing.assert_close(ours, latent, atol=1e-4, rtol=1e-4)


def test_tokens_may_come_in_any_order_with_their_positions():
    network, latent, tokens = build()
    order, level = torch.randperm(len(tokens.positions)), torch.ones(1, 1)
    shuffled = tokens._replace(
        positions=tokens.positions[order], **{name: getattr(tokens, name)[:, order] for name in tokens._fields[:3]}
    )
    torch.testing.assert_close(network(latent[:, order], level, shuffled), network(latent, level, tokens)[:, order])
