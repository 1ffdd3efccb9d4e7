"""FSDP: each process holds a slice of every weight, gradient and optimiser state."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import torch
from accelerate import FullyShardedDataParallelPlugin
from accelerate.utils import fsdp2_prepare_model
from torch import Tensor, nn
from torch.distributed.fsdp import FSDPModule, MixedPrecisionPolicy
from torch.distributed.tensor import DTensor, distribute_tensor

from physeval_model.network.blocks import Block
from physeval_model.network.dit import HybridDiT
from physeval_model.training.team import team


class _Root(nn.Module):
    """Takes FSDP's outermost hooks, so that the network inside can still be called without any."""

    def __init__(self, network: HybridDiT) -> None:
        super().__init__()
        self.network = network

    def forward(self, *inputs: Any) -> Tensor:
        # FSDP's hook could be lost on a view.
        return self.network(*inputs).clone()


def sharded(network: HybridDiT) -> nn.Module:
    """What to call in place of the network, to train it. The first process's weights are the ones that count."""
    for block in network.modules():
        if isinstance(block, Block):
            block.forward = partial(network.run_training_block, block)  # type: ignore[method-assign]
    # FSDP gathers a block's weights when the block is called.
    network.run_training_block = lambda block, *inputs: block(*inputs)
    sent = torch.bfloat16 if network.config.precision == "bfloat16" else None
    # Not given to Accelerator, which would ignore it on CPUs: this way, they run what GPUs do.
    team().state.fsdp_plugin = FullyShardedDataParallelPlugin(
        fsdp_version=2,
        auto_wrap_policy="transformer_based_wrap",
        transformer_cls_names_to_wrap=[Block.__name__],
        reshard_after_forward=True,
        mixed_precision_policy=MixedPrecisionPolicy(sent, torch.float32, cast_forward_inputs=False),
        cpu_ram_efficient_loading=True,
    )
    return fsdp2_prepare_model(team(), _Root(network))


@contextmanager
def unsharded(root: nn.Module) -> Iterator[None]:
    """Every process holds the whole network, and may predict as often as it likes without waiting for the others."""
    modules = [module for module in root.modules() if isinstance(module, FSDPModule)]
    for module in modules:
        module.unshard()
    try:
        yield
    finally:
        for module in modules:
            module.reshard()


def gathered(tensor: Tensor) -> Tensor:
    """Every process must ask, and in the same order."""
    return tensor.full_tensor() if isinstance(tensor, DTensor) else tensor


def split_like(whole: Tensor, weight: Tensor) -> Tensor:
    """This process's slice of a tensor that all hold, if it has the shape of a weight that is sharded."""
    if isinstance(weight, DTensor) and whole.shape == weight.shape:
        return distribute_tensor(whole, weight.device_mesh, weight.placements, src_data_rank=None)
    return whole
