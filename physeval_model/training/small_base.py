"""A base for a small preset of the wan-vae codec: a stock Wan VAE trained on episodes, and a random stock trunk."""

import math
import shutil
import tempfile
from pathlib import Path

import numpy as np
import torch
from diffusers.models.transformers.transformer_wan import WanTransformer3DModel
from jaxtyping import UInt8
from torch import Tensor
from tqdm import tqdm

from physeval_model.codecs.vae_layers import moments, pictures
from physeval_model.codecs.video.film import Films
from physeval_model.codecs.wan.codec import WanCodec
from physeval_model.codecs.wan.controls import VIDEOS, control_videos
from physeval_model.errors import InputError
from physeval_model.imagination.config import ModelConfig
from physeval_model.network.pretrained import SIZES
from physeval_model.recordings.episode import find_episodes
from physeval_model.training.muon import Muon
from physeval_model.training.recipe import Recipe
from physeval_model.training.team import mixed_precision, team

CLIPS_A_START, CONTROL_EVERY = 16, 8
MOST_CLIPS, REUSE = 4000, 2
NEARBY_BIAS, NEARBY_GAIN = 4, 2.5
SPREAD, PRIOR_WEIGHT = 0.1, 1e-3
"""The posterior's spread is fixed, so that a latent's error matters about as much in every channel."""


def train_base(config: ModelConfig, data: Path, out: Path, steps: int, learning_rate: float, seed: int = 0) -> float:
    """Returns the VAE's mean squared error over the last tenth of the steps, on frames from 0 to 1."""
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise InputError(f"{out} is not an empty folder. Models that were trained on a base need it as it is.")
    out.mkdir(parents=True, exist_ok=True)
    torch.manual_seed(seed)
    codec = config.build_codec()
    assert isinstance(codec, WanCodec)
    clips = draw_clips(codec, data, min(MOST_CLIPS, math.ceil(steps / REUSE)), np.random.default_rng(seed))
    error = fit_vae(codec, clips, Recipe((steps, 0), 1, learning_rate))
    sizes = {theirs: getattr(config.network, ours) for ours, theirs in SIZES.items()}
    channels = codec.config.vae.z_dim
    trunk = WanTransformer3DModel(**sizes, in_channels=channels, out_channels=channels, text_dim=1)
    _attend_nearby(trunk)
    with tempfile.TemporaryDirectory(dir=out) as scratch:
        for name, part in ("transformer", trunk), ("vae", codec.vae.stock):
            part.save_pretrained(Path(scratch) / name)
            shutil.move(Path(scratch) / name, out)
    return error


@torch.no_grad()
def _attend_nearby(trunk: WanTransformer3DModel) -> None:
    """Each token begins by reading its own place in every frame, which a short training would be slow to find.

    A query and a key that are the same constant agree most where the rotary embedding turns them alike.
    """
    rope = trunk.rope
    fastest = [first + pair for first in (rope.t_dim, rope.t_dim + rope.h_dim) for pair in (0, 2)]
    for block in trunk.blocks:
        for linear, norm in (block.attn1.to_q, block.attn1.norm_q), (block.attn1.to_k, block.attn1.norm_k):
            linear.bias.view(block.attn1.heads, -1)[:, fastest] = NEARBY_BIAS
            norm.weight.fill_(NEARBY_GAIN)


def draw_clips(codec: WanCodec, data: Path, count: int, rng: np.random.Generator) -> UInt8[Tensor, "clip t h w 3"]:
    """Mosaics of true video, and now and then of the controls, which the VAE must keep too."""
    films, clips = Films(codec, find_episodes(data)), list[Tensor]()
    starts = rng.permutation(len(films.starts)).tolist()
    with tqdm(desc="Drawing", total=count, unit="clip", mininterval=2) as bar:
        for start in starts:
            for film, moment in films.excerpts(rng, start, max(CLIPS_A_START, -(-count // len(starts))), codec.stride):
                stride = film.stride(moment)
                videos = [codec.filmed(stride, film.clip(moment, stride))]
                if len(clips) % (2 * CONTROL_EVERY) == 0:
                    drawn = control_videos(stride, VIDEOS, codec.mosaic(stride), codec.vae.device)
                    videos += torch.cat([row for rows in drawn.values() for row in rows], dim=1).chunk(2, dim=1)
                clips += [(127.5 * (video + 1)).round().byte() for video in videos]
                bar.update(min(len(videos), count - bar.n))
                if len(clips) >= count:
                    return torch.stack(clips)
    if not clips:
        raise InputError(f"No episode in {data} has {codec.stride} steps and objects that can be reconstructed.")
    return torch.stack(clips)


def fit_vae(codec: WanCodec, clips: UInt8[Tensor, "clip t h w 3"], recipe: Recipe) -> float:
    device, channels, (steps, _) = team().device, codec.config.vae.z_dim, recipe.steps
    vae = codec.vae.stock.to(device).requires_grad_(True)
    kernels = [weight for name, weight in vae.named_parameters() if name.endswith("weight")]
    others = [weight for name, weight in vae.named_parameters() if not name.endswith("weight")]
    # Muon takes matrices. These share the kernels' memory.
    matrices = [kernel.data.flatten(1) for kernel in kernels]
    optimisers = Muon(matrices, recipe.learning_rate, 0.01), torch.optim.AdamW(others, weight_decay=0, fused=True)

    def encoded(count: int) -> tuple[Tensor, Tensor]:
        videos = clips[torch.randint(len(clips), (count,))].to(device) / 127.5 - 1
        with mixed_precision(recipe.bf16):
            return videos, moments(vae, videos)[..., :channels].float()

    errors = []
    for step in tqdm(range(steps), "VAE", mininterval=2):
        videos, means = encoded(recipe.batch)
        with mixed_precision(recipe.bf16):
            error = (pictures(vae, means + SPREAD * torch.randn_like(means)) - videos).square().mean()
        vae.zero_grad()
        (error + PRIOR_WEIGHT * means.square().mean()).backward()
        torch.nn.utils.clip_grad_norm_(vae.parameters(), 1.0)
        for matrix, kernel in zip(matrices, kernels, strict=True):
            matrix.grad = kernel.grad.flatten(1)
        for optimiser in optimisers:
            for group in optimiser.param_groups:
                group["lr"] = recipe.learning_rate_at(step, steps)
            optimiser.step()
        errors.append(error.detach() / 4)
    if not math.isfinite(last := torch.stack(errors[-1 - steps // 10 :]).mean().item()):
        raise FloatingPointError("The VAE's loss is not finite. Lower --learning-rate.")

    vae.requires_grad_(False)
    vae.quant_conv.weight[channels:], vae.quant_conv.bias[channels:] = 0, 2 * math.log(SPREAD)
    means = torch.cat([encoded(1)[1] for _ in range(min(64, len(clips)))]).flatten(0, -2)
    spread = means.var(dim=0).mean().sqrt().item()
    vae.register_to_config(latents_mean=means.mean(dim=0).tolist(), latents_std=[spread] * channels)
    return last
