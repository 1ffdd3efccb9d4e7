"""LoRA: low-rank adapters on the blocks' linear layers, and merging them into the weights."""

from collections.abc import Mapping

from torch import Tensor, nn

LAYERS = ["to_q", "to_k", "to_v", "to_out.0", "net.0.proj", "net.2"]


def add_adapters(blocks: nn.Module, rank: int) -> None:
    from peft import LoraConfig, inject_adapter_in_model

    # With alpha equal to the rank, an adapter adds just the product of its matrices.
    inject_adapter_in_model(LoraConfig(r=rank, lora_alpha=rank, target_modules=LAYERS), blocks)


def is_adapter(name: str) -> bool:
    return ".lora_" in name


def plain_name(name: str) -> str:
    """As it was before peft wrapped its layer."""
    return name.replace(".base_layer.", ".")


def merged(weights: Mapping[str, Tensor], name: str) -> Tensor:
    """A weight with its adapter, if it has one, added in."""
    weight, down, up = weights[name], *(name.removesuffix("weight") + f"lora_{x}.default.weight" for x in "AB")
    return weight.float().addmm(weights[up], weights[down]).to(weight.dtype) if down in weights else weight
