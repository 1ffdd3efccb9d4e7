"""Our network from a stock Wan transformer. Until it is trained, it gives what that gives."""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor, nn

from physeval_model.errors import InputError
from physeval_model.network.dit import HybridDiT, NetworkConfig

FIXED = {"cross_attn_norm": True, "qk_norm": "rms_norm_across_heads", "eps": 1e-6, "image_dim": None}
"""What the trunk is always built with."""
SIZES = {
    "layers": "num_layers",
    "heads": "num_attention_heads",
    "head_dim": "attention_head_dim",
    "ffn_dim": "ffn_dim",
    "freq_dim": "freq_dim",
    "patch": "patch_size",
}


def sized_like(config: NetworkConfig, stock: Mapping[str, Any]) -> NetworkConfig:
    """`stock` is diffusers' configuration. The branch keeps its share of the trunk's layers."""
    for key, value in FIXED.items():
        if stock.get(key, value) != value:
            raise InputError(f"The base's transformer has {key} {stock[key]!r}, and must have {value!r}.")
    sizes = {ours: stock[theirs] for ours, theirs in SIZES.items()}
    sizes["context_layers"] = max(1, sizes["layers"] * config.context_layers // config.layers)
    sizes["text_dim"] = stock["text_dim"] if config.text_dim else 0
    return NetworkConfig.model_validate(config.model_dump() | sizes)


def first_weights(network: HybridDiT, stock: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """For a network that may have only shapes. As in VACE, each block of the branch copies the one it reaches."""
    weights = {f"trunk.{name}": stock[name] for name in network.trunk.state_dict()}
    blocks = network.context.blocks if network.context else nn.ModuleList()
    for index, block in enumerate(blocks):
        layer = network.config.reached(index)
        weights |= {f"context.blocks.{index}.{k}": stock[f"blocks.{layer}.{k}"].clone() for k in block.state_dict()}
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        for name, module in network.named_modules():
            if isinstance(module, nn.Linear) and f"{name}.weight" not in weights:
                silent = name.startswith(("motion_embedding", "context.projections"))
                fresh = nn.Linear(module.in_features, module.out_features).state_dict()
                weights |= {f"{name}.{key}": value.zero_() if silent else value for key, value in fresh.items()}
    return network.state_dict() | weights
