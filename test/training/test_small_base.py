import pytest
import torch
from diffusers import AutoencoderKLWan

from physeval_model.errors import InputError
from physeval_model.imagination.config import PRESETS
from physeval_model.imagination.pretrained import pretrained
from physeval_model.training.small_base import train_base
from twin_episodes import twin_episodes

SMALL = PRESETS["wan-small"]
VAE = SMALL.wan.vae.model_copy(update={"base_dim": 8, "decoder_base_dim": 8, "z_dim": 8})
CONFIG = SMALL.model_copy(update={"wan": SMALL.wan.model_copy(update={"tile": 16, "vae": VAE})})


def test_the_vae_learns_and_is_a_base_that_stock_diffusers_reads(tmp_path_factory, tmp_path):
    episodes = twin_episodes(tmp_path_factory.getbasetemp())
    train_base(CONFIG, episodes[0].parent, tmp_path, steps=40, learning_rate=0.02)
    codec = pretrained(CONFIG, str(tmp_path)).codec
    film = codec.study(episodes, tmp_path_factory.mktemp("cache")).films._of_start(0)[0]
    video = codec.filmed(stride := film.stride(16), film.clip(16, stride))[None]
    latents = codec.vae.encode(video)
    assert (codec.vae.decode(latents) - video).square().mean() < 0.5 * video.var(dim=(1, 2, 3)).mean()
    assert 0.7 < latents.std() < 1.4
    with torch.no_grad():
        stock = AutoencoderKLWan.from_pretrained(tmp_path / "vae")(video.movedim(-1, 1)).sample.movedim(1, -1)
    assert torch.allclose(stock, codec.vae.decode(latents), atol=1e-4)
    with pytest.raises(InputError, match="not an empty folder"):
        train_base(CONFIG, episodes[0].parent, tmp_path, steps=1, learning_rate=0.02)
