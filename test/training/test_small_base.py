import numpy as np
import pytest
import torch
from diffusers import AutoencoderKLWan

from physeval_model.errors import InputError
from physeval_model.imagination.config import PRESETS
from physeval_model.imagination.pretrained import pretrained
from physeval_model.training.small_base import train_base
from twin_episodes import twin_episodes

SMALL = PRESETS["wan-small"]
CONFIG = SMALL.model_copy(update={"wan": SMALL.wan.model_copy(update={"tile": 16})})


def test_the_vae_learns_and_is_a_base_that_stock_diffusers_reads(tmp_path_factory, tmp_path):
    episodes = twin_episodes(tmp_path_factory.getbasetemp())
    train_base(CONFIG, episodes[0].parent, tmp_path, steps=10, learning_rate=1e-3)
    codec = pretrained(CONFIG, str(tmp_path)).codec
    film = codec.study(episodes, tmp_path_factory.mktemp("cache")).films._of_start(0)[0]
    video = codec.filmed(stride := film.stride(16), film.clip(16, stride))[None]
    latents = codec.vae.encode(video)
    assert (codec.vae.decode(latents) - video).square().mean() < 0.03 * video.var(dim=(1, 2, 3)).mean()
    assert 0.7 < latents.std() < 1.4
    assert codec.vae.stock.decoder.mid_block.resnets[0].conv2.weight.any()
    with torch.no_grad():
        stock = AutoencoderKLWan.from_pretrained(tmp_path / "vae")(video.movedim(-1, 1)).sample.movedim(1, -1)
    assert torch.allclose(stock, codec.vae.decode(latents), atol=1e-4)

    # This preset predicts changes, so zeros repeat the reference and the true latent gives the true clip.
    tokens, clip = codec.encode([stride]), film.clip(16, stride)
    truth = codec.latent([stride], [clip])
    (still, _), (moved, _) = (codec.decode([stride], tokens, latent)[0] for latent in (0 * truth, truth))
    assert np.allclose(still[0][0], still[0][-1], atol=1e-4)
    assert np.allclose(moved, codec.mosaic(stride).clip(codec.vae.decode(latents)[0, 1:])[0], atol=0.01)
    with pytest.raises(InputError, match="not an empty folder"):
        train_base(CONFIG, episodes[0].parent, tmp_path, steps=1, learning_rate=0.02)
