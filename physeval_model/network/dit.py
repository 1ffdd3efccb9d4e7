"""The Wan DiT with hybrid injection: motion is added at the input, and contact goes through a context branch."""

from collections.abc import Callable

import torch
from diffusers.models.transformers.transformer_wan import WanTransformer3DModel, WanTransformerBlock
from jaxtyping import Float
from pydantic import BaseModel, ConfigDict, Field
from torch import Tensor, nn

from physeval_model.network.blocks import rotary, run_block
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
    """With 0, the blocks have no cross-attention."""


class ContextBranch(nn.Module):
    """The contact path. Its projections begin at zero, so that it begins by changing nothing."""

    def __init__(self, config: NetworkConfig, channels: int) -> None:
        super().__init__()
        width = config.heads * config.head_dim
        self.stem = nn.Linear(channels, width)
        self.blocks = nn.ModuleList(
            WanTransformerBlock(width, config.ffn_dim, config.heads, cross_attn_norm=True)
            for _ in range(config.context_layers)
        )
        self.projections = nn.ModuleList(nn.Linear(width, width) for _ in self.blocks)
        for parameter in self.projections.parameters():
            nn.init.zeros_(parameter)


class HybridDiT(nn.Module):
    def __init__(self, config: NetworkConfig, channels: Channels, denoises: bool = True) -> None:
        """A network that only ever predicts from pure noise learns nothing from it, and need not be given any."""
        super().__init__()
        self.denoises = denoises
        self.trunk = WanTransformer3DModel(
            patch_size=(1, 1, 1),
            num_attention_heads=config.heads,
            attention_head_dim=config.head_dim,
            in_channels=channels.latent * denoises + channels.reference,
            out_channels=channels.latent,
            text_dim=config.text_dim or 1,
            freq_dim=config.freq_dim,
            ffn_dim=config.ffn_dim,
            num_layers=config.layers,
        )
        self.motion_embedding = nn.Linear(channels.motion, config.heads * config.head_dim)
        self.context = ContextBranch(config, channels.contact)
        if not config.text_dim:
            del self.trunk.condition_embedder.text_embedder
            for block in (*self.trunk.blocks, *self.context.blocks):
                del block.attn2, block.norm2
        self.use_contact = True
        """Off in stage 1 of training, where the branch's output is still zero."""
        self.run_training_block: Callable[..., Tensor] = run_block
        """A trainer may compile this; prediction, whose batches vary in size, stays eager."""

    def forward(
        self,
        latent: Float[Tensor, "batch token latent"],
        noise_level: Float[Tensor, "batch_or_1 token_or_1"],
        tokens: Tokens,
        text: Float[Tensor, "batch word text"] | None = None,
    ) -> Float[Tensor, "batch token latent"]:
        """`noise_level` runs from 0, clean, to 1, pure noise."""
        trunk, embedder = self.trunk, self.trunk.condition_embedder
        run: Callable[..., Tensor] = self.run_training_block if torch.is_grad_enabled() else run_block
        time = embedder.time_embedder(embedder.timesteps_proj(1000 * noise_level.flatten()))
        time = time.unflatten(0, noise_level.shape)
        modulation = embedder.time_proj(embedder.act_fn(time)).unflatten(-1, (6, -1)).float()
        conditions = (
            modulation,
            rotary(trunk.rope, tokens.positions),
            None if text is None else embedder.text_embedder(text),
        )

        inputs = torch.cat([latent, tokens.reference], dim=-1) if self.denoises else tokens.reference
        embedding = trunk.patch_embedding
        x = nn.functional.linear(inputs, embedding.weight.flatten(1), embedding.bias).float()
        x = x + self.motion_embedding(tokens.motion)
        branch = self.context
        context, pairs = (x + branch.stem(tokens.contact), len(branch.blocks)) if self.use_contact else (x, 0)
        for layer, block in enumerate(trunk.blocks):
            x = run(block, x, *conditions)
            for pair in (pair for pair in range(pairs) if pair * len(trunk.blocks) // pairs == layer):
                context = run(branch.blocks[pair], context, *conditions)
                x = x + branch.projections[pair](context)

        shift, scale = (trunk.scale_shift_table + time[:, :, None]).unbind(dim=2)
        with torch.autocast(x.device.type, enabled=False):
            return trunk.proj_out(torch.addcmul(shift, trunk.norm_out(x), 1 + scale))
