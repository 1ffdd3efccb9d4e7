"""A base for a small preset of the wan-vae codec: a stock Wan VAE trained on episodes, and an untrained stock trunk."""

import math
import shutil
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import torch
from diffusers.models.transformers.transformer_wan import WanTransformer3DModel
from jaxtyping import UInt8
from torch import Tensor
from tqdm import tqdm

from physeval_model.codecs.video.film import Films
from physeval_model.codecs.wan.codec import WanCodec
from physeval_model.codecs.wan.controls import VIDEOS, control_videos
from physeval_model.errors import InputError
from physeval_model.imagination.config import ModelConfig
from physeval_model.network.pretrained import SIZES
from physeval_model.training.episodes import training_episodes
from physeval_model.training.recipe import Recipe
from physeval_model.training.small_vae import fit_vae

CLIPS_A_START, CONTROL_EVERY = 16, 8
MOST_CLIPS, STEPS_A_CLIP, BATCH = 4000, 3, 8
NEARBY_BIAS, NEARBY_GAIN, QUIET = 4, 2.5, 0.2


def train_base(config: ModelConfig, data: Path, out: Path, steps: int, learning_rate: float, seed: int = 0) -> float:
    """Returns the VAE's mean squared error over the last tenth of the steps, on frames from 0 to 1."""
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise InputError(f"{out} is not an empty folder. Models that were trained on a base need it as it is.")
    out.mkdir(parents=True, exist_ok=True)
    torch.manual_seed(seed)
    codec = config.build_codec()
    assert isinstance(codec, WanCodec)
    clips = draw_clips(codec, data, min(MOST_CLIPS, math.ceil(steps / STEPS_A_CLIP)), np.random.default_rng(seed))
    error = fit_vae(codec.vae.stock, clips.flatten(0, 1), Recipe((steps, 0), BATCH, learning_rate))
    sizes = {theirs: getattr(config.network, ours) for ours, theirs in SIZES.items()}
    channels = codec.config.vae.z_dim
    trunk = WanTransformer3DModel(**sizes, in_channels=channels, out_channels=channels, text_dim=1)
    _begin_well(trunk)
    with tempfile.TemporaryDirectory(dir=out) as scratch:
        for name, part in ("transformer", trunk), ("vae", codec.vae.stock):
            part.save_pretrained(Path(scratch) / name)
            shutil.move(Path(scratch) / name, out)
    return error


@torch.no_grad()
def _begin_well(trunk: Any) -> None:
    """It predicts no change, hardly hears the noise, and has each token read its own place in every frame.

    A query and a key that are the same constant agree most where the rotary embedding turns them alike.
    """
    trunk.proj_out.weight.zero_()
    trunk.proj_out.bias.zero_()
    trunk.patch_embedding.weight.mul_(QUIET)
    rope = trunk.rope
    fastest = [first + pair for first in (rope.t_dim, rope.t_dim + rope.h_dim) for pair in (0, 2)]
    for block in trunk.blocks:
        for linear, norm in (block.attn1.to_q, block.attn1.norm_q), (block.attn1.to_k, block.attn1.norm_k):
            linear.bias.view(block.attn1.heads, -1)[:, fastest] = NEARBY_BIAS
            norm.weight.fill_(NEARBY_GAIN)


def draw_clips(codec: WanCodec, data: Path, count: int, rng: np.random.Generator) -> UInt8[Tensor, "clip t h w 3"]:
    """Mosaics of true video, and now and then of the controls, which the VAE must keep too."""
    films, clips = Films(codec, training_episodes(data)), list[Tensor]()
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
