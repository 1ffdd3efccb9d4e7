"""The Wan DiT, with three paths for the action: added at the input, through a context branch, by cross-attention."""

import math
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Any, Literal

import torch
from jaxtyping import Float
from pydantic import BaseModel, ConfigDict, Field
from torch import Tensor, nn

from physeval_model.network.blocks import Block, modulated, run_block
from physeval_model.network.poses import PoseEmbedding
from physeval_model.network.trunk import Time, Trunk
from physeval_model.tokens import Channels, Tokens


class NetworkConfig(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)
    layers: int = Field(gt=0, le=64)
    context_layers: int = Field(gt=0, le=64)
    """Spread evenly over the trunk's layers: 15 on 30 reach layers 0, 2, …, 28."""
    heads: int = Field(gt=0, le=64)
    head_dim: int = Field(ge=6, le=256, multiple_of=2)
    ffn_dim: int = Field(gt=0, le=32768)
    freq_dim: int = Field(default=32, gt=0, le=1024)
    text_dim: int = Field(default=0, ge=0, le=8192)
    """With 0, it reads no text."""
    text_words: int = Field(default=0, ge=0, le=4096)
    """Shorter text is padded with zeros to this length, which pretrained Wan attends to."""
    patch: tuple[int, int, int] = (1, 1, 1)
    """The latents in a token, along time, rows and columns. Its channels are in that order, then the latent's."""
    predicts: Literal["clean", "velocity"] = "clean"
    precision: Literal["float32", "bfloat16"] = "float32"
    """With bfloat16, as a large network needs, the linear layers are held, stored and run in that."""

    def reached(self, block: int) -> int:
        """The trunk's layer that this block of the branch reaches."""
        return block * self.layers // self.context_layers

    @property
    def large(self) -> bool:
        """Whether it is made for a GPU."""
        return self.precision == "bfloat16"


class ContextBranch(nn.Module):
    """The deep path. Its projections begin at zero, so that it begins by changing nothing."""

    def __init__(self, config: NetworkConfig, channels: int) -> None:
        super().__init__()
        width = config.heads * config.head_dim
        self.stem = nn.Linear(channels, width)
        self.blocks = nn.ModuleList(Block(width, config.ffn_dim, config.heads) for _ in range(config.context_layers))
        self.projections = nn.ModuleList(nn.Linear(width, width) for _ in self.blocks)
        for parameter in self.projections.parameters():
            nn.init.zeros_(parameter)


class HybridDiT(nn.Module):
    def __init__(self, config: NetworkConfig, channels: Channels, denoises: bool = True) -> None:
        """A network that only ever predicts from pure noise learns nothing from it, and need not be given any."""
        super().__init__()
        self.config, self.denoises = config, denoises
        width, folded = config.heads * config.head_dim, math.prod(config.patch)
        self.trunk = Trunk(
            patch_size=config.patch,
            num_attention_heads=config.heads,
            attention_head_dim=config.head_dim,
            in_channels=(channels.latent * denoises + channels.reference) // folded,
            out_channels=channels.latent // folded,
            text_dim=config.text_dim or 1,
            freq_dim=config.freq_dim,
            ffn_dim=config.ffn_dim,
            num_layers=config.layers,
        )
        self.motion_embedding = nn.Linear(channels.shallow, width) if channels.shallow else None
        self.pose_embedding = PoseEmbedding(channels.poses, width) if channels.poses else None
        self.context = ContextBranch(config, channels.deep) if channels.deep else None
        if not config.text_dim:
            del self.trunk.condition_embedder.text_embedder
        if not config.text_dim and not channels.poses:
            for block in (*self.trunk.blocks, *(self.context.blocks if self.context else ())):
                del block.attn2, block.norm2
        self.use_context = True
        """Off in stage 1 of training, where the branch's output is still zero."""
        self.run_training_block: Callable[..., Tensor] = run_block
        """A trainer may compile, checkpoint or shard this."""
        self.run_serving_block: Callable[..., Tensor] = run_block
        """For prediction, whose batches may vary in size."""

    @property
    def device(self) -> torch.device:
        return self.trunk.scale_shift_table.device

    def dtypes(self) -> dict[str, torch.dtype]:
        """What each weight is held in while it is not being trained."""
        narrow = {
            f"{name}.{kind}"
            for name, module in self.named_modules()
            if self.config.precision == "bfloat16" and isinstance(module, nn.Linear) and name != "trunk.proj_out"
            for kind in ("weight", "bias")
        }
        return {name: torch.bfloat16 if name in narrow else torch.float32 for name in self.state_dict()}

    def lay_out_for_few_tokens(self) -> None:
        """No value changes. A CPU multiplies a few rows a quarter faster by a matrix that is held column by column."""
        for layer in self.modules():
            if isinstance(layer, nn.Linear):
                layer.weight.data = layer.weight.data.mT.contiguous().mT

    def embedded(self, noise_level: Float[Tensor, "batch_or_1 1"]) -> Time:
        with self._precision():
            return self.trunk.condition_embedder(noise_level)

    def estimate(
        self, latent: Tensor, noise_level: Tensor, tokens: Tokens, time: Time | None = None
    ) -> Float[Tensor, "batch token latent"]:
        """The clean latent, in one step."""
        given = self(latent, noise_level, tokens, time)
        return latent - noise_level[..., None] * given if self.config.predicts == "velocity" else given

    def forward(
        self,
        latent: Float[Tensor, "batch token latent"],
        noise_level: Float[Tensor, "batch_or_1 1"],
        tokens: Tokens,
        time: Time | None = None,
    ) -> Float[Tensor, "batch token latent"]:
        """`noise_level` runs from 0, clean, to 1, pure noise. The result is what `config.predicts` says.

        `time` is `embedded(noise_level)`, from a caller that uses one level again and again.
        """
        with self._precision():
            return self._predict(latent, noise_level, tokens, *(time or self.trunk.condition_embedder(noise_level)))

    def _precision(self) -> AbstractContextManager[Any]:
        if not self.config.large:
            return nullcontext()
        # Autocast's cache would hold a second copy of every weight that is being trained.
        return torch.autocast(self.device.type, torch.bfloat16, cache_enabled=False)

    def _predict(self, latent: Tensor, noise_level: Tensor, tokens: Tokens, time: Tensor, modulation: Tensor) -> Tensor:
        trunk, known = self.trunk, tokens.known.shape[1]
        run: Callable[..., Tensor] = self.run_training_block if torch.is_grad_enabled() else self.run_serving_block
        if known:
            clean = trunk.condition_embedder(torch.zeros_like(noise_level))[1].expand(-1, known, -1, -1)
            modulation = torch.cat([clean, modulation.expand(-1, latent.shape[1], -1, -1)], dim=1)
            latent = torch.cat([tokens.known, latent], dim=1)
        conditions = modulation, trunk.rope(tokens.positions), *self._keys(tokens)

        inputs = torch.cat([latent, tokens.reference], dim=-1) if self.denoises else tokens.reference
        embedding = trunk.patch_embedding
        x = nn.functional.linear(inputs, embedding.weight.movedim(1, -1).flatten(1), embedding.bias).float()
        if self.motion_embedding:
            x = x + self.motion_embedding(tokens.shallow)
        pairs = []
        if self.context and self.use_context:
            pairs = list(zip(self.context.blocks, self.context.projections, strict=True))
            context = x + self.context.stem(tokens.deep)
        for layer, block in enumerate(trunk.blocks):
            x = run(block, x, *conditions)
            for index, (reader, projection) in enumerate(pairs):
                if self.config.reached(index) == layer:
                    context = run(reader, context, *conditions)
                    x = x + projection(context)

        shift, scale = (trunk.scale_shift_table + time[:, :, None]).unbind(dim=2)
        with torch.autocast(x.device.type, enabled=False):
            x = modulated(x[:, known:], shift, 1 + scale)
            return nn.functional.linear(x, trunk.proj_out.weight.float(), trunk.proj_out.bias.float())

    def _keys(self, tokens: Tokens) -> tuple[Float[Tensor, "batch frame key width"] | None, Tensor | None]:
        """What cross-attention reads, and a bias on its logits."""
        keys = [self.pose_embedding(tokens.poses)] if self.pose_embedding else []
        spare = max(self.config.text_words - tokens.text.shape[1], 0) if self.config.text_dim else 0
        if self.config.text_dim:
            text = nn.functional.pad(tokens.text, (0, 0, 0, min(spare, 1)))
            words = self.trunk.condition_embedder.text_embedder(text)
            keys.append(words[:, None].expand(-1, tokens.poses.shape[1], -1, -1))
        if not keys:
            return None, None
        joined = torch.cat(keys, dim=2)
        if not spare:
            return joined, None
        # The padding's words are all alike, so one of them, weighted by their number, stands for them all.
        weight = torch.full((1, 1, 1, 1), math.log(spare), device=joined.device)
        return joined, nn.functional.pad(weight, (joined.shape[2] - 1, 0))
