"""The same chunk in eager stock diffusers, called as its Wan pipeline calls it."""

from collections.abc import Callable
from typing import Any

import torch
from accelerate import init_empty_weights
from diffusers.models.transformers.transformer_wan import WanTransformer3DModel

from physeval_model.codecs.wan.vae_files import VaeCard
from physeval_model.evaluation.bench_wan.work import Work, random_weights
from physeval_model.imagination.checkpoint import Model


def stock_parts(model: Model, work: Work, steps: int) -> dict[str, Callable[[], Any]]:
    """The transformer has as many blocks as trunk and branch together, and is given no controls.

    With a model in bfloat16 the VAE is in that too, though diffusers advises float32, which is slower.
    """
    config, device = model.card.config, work.latents.device
    assert config.wan
    network, dtype = config.network, getattr(torch, config.network.precision)
    with device:
        vae = VaeCard.unscaled(config.wan.vae).stock().eval()
    for weight in vae.parameters():
        weight.data = weight.data.to(dtype)
    with init_empty_weights(include_buffers=False):
        blocks = network.layers + network.context_layers
        transformer = WanTransformer3DModel.from_config(model.network.trunk.config, num_layers=blocks).eval()
    wide = set(transformer._keep_in_fp32_modules)
    dtypes = {name: torch.float32 if wide & set(name.split(".")) else dtype for name in transformer.state_dict()}
    transformer.load_state_dict(random_weights(transformer, dtypes, device), assign=True)
    transformer.rope.to(device)

    latents, *videos = (tensor.movedim(-1, 1).to(dtype).contiguous() for tensor in (work.latents, *work.videos))
    text = torch.randn(1, network.text_words or 1, transformer.config.text_dim, dtype=dtype, device=device)
    timesteps = torch.full((1, len(work.tokens.positions)), 500.0, device=device)
    timesteps[:, : work.tokens.known.shape[1]] = 0
    return {
        "encoding": lambda: [vae.encode(video).latent_dist.mode() for video in videos],
        "sampling": lambda: [transformer(latents, timesteps, text) for _ in range(steps)],
        "decoding": lambda: vae.decode(latents),
    }
