"""The processes that train together, as `accelerate launch` starts them. A plain command is a team of one."""

from collections.abc import Sequence
from datetime import timedelta
from functools import cache

import torch
import torch.distributed as distributed
from accelerate import Accelerator, InitProcessGroupKwargs
from safetensors.torch import load, save
from torch import Tensor

PATIENCE = timedelta(hours=24)
"""The others wait while the first fills the cache."""


@cache
def team() -> Accelerator:
    waiting = InitProcessGroupKwargs(timeout=PATIENCE)
    return Accelerator(cpu=not torch.cuda.is_available(), mixed_precision="no", kwargs_handlers=[waiting])


def mixed_precision(wanted: bool) -> torch.autocast:
    device = team().device.type
    native = torch.cuda.is_bf16_supported() if device == "cuda" else torch.cpu._is_avx512_bf16_supported()
    return torch.autocast(device, torch.bfloat16, enabled=wanted and native)


def in_any_process(*flags: bool) -> Sequence[bool]:
    """Clocks and signals differ between processes, and all must take the same turn."""
    if team().num_processes == 1:
        return flags
    return team().reduce(torch.tensor(flags, dtype=torch.int32, device=team().device), "sum").bool().tolist()


def from_process(owner: int, rows: list[tuple[Tensor, ...]]) -> list[tuple[Tensor, ...]]:
    """The owner's rows, in every process."""
    if team().num_processes == 1:
        return rows
    device = team().device
    named = {
        f"{row}/{column}": tensor.to("cpu", copy=True).contiguous()
        for row, tensors in enumerate(rows)
        for column, tensor in enumerate(tensors)
    }
    data = torch.frombuffer(bytearray(save(named)), dtype=torch.uint8).to(device)
    sizes = torch.tensor([len(data), len(rows), len(rows[0]) if rows else 0], device=device)
    distributed.broadcast(sizes, owner)
    size, count, columns = sizes.tolist()
    data = data if owner == team().process_index else data.new_empty(size)
    distributed.broadcast(data, owner)
    named = load(data.cpu().numpy().tobytes())
    return [tuple(named[f"{row}/{column}"] for column in range(columns)) for row in range(count)]
