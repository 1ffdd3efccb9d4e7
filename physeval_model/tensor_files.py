"""Safetensors files that describe themselves in their metadata."""

import json
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from pydantic import BaseModel
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file

from physeval_model.errors import InputError
from physeval_model.whole_files import whole_file

DTYPE_NAMES = {torch.float32: "F32", torch.float16: "F16", torch.bfloat16: "BF16"}


def write_tensors(path: Path, tensors: dict[str, torch.Tensor], description: BaseModel) -> None:
    with whole_file(path) as partial:
        save_file({k: v.contiguous() for k, v in tensors.items()}, partial, {"physeval": description.model_dump_json()})
        partial.chmod(0o644)


def stream_tensors(
    path: Path,
    layout: Mapping[str, tuple[torch.Size, torch.dtype]],
    fetch: Callable[[str], torch.Tensor],
    description: BaseModel,
) -> None:
    """Fetches, casts and writes one tensor at a time, in `layout`'s order. The library's writer needs all at once."""
    header: dict[str, Any] = {"__metadata__": {"physeval": description.model_dump_json()}}
    end = 0
    # Widest first, so that every tensor is aligned.
    for name, (shape, dtype) in sorted(layout.items(), key=lambda item: -item[1][1].itemsize):
        begin, end = end, end + shape.numel() * dtype.itemsize
        header[name] = {"dtype": DTYPE_NAMES[dtype], "shape": list(shape), "data_offsets": [begin, end]}
    text = json.dumps(header).encode()
    text += b" " * (-len(text) % 8)
    with whole_file(path) as partial, partial.open("wb") as file:
        first = file.write(len(text).to_bytes(8, "little") + text)
        for name, (_, dtype) in layout.items():
            file.seek(first + header[name]["data_offsets"][0])
            file.write(fetch(name).detach().to("cpu", dtype).contiguous().view(-1).view(torch.uint8).numpy().data)


def read_tensors(path: Path) -> tuple[dict[str, torch.Tensor], str]:
    """The tensors, which are mapped from the file and read as they are used, and their description as JSON."""
    with _opened(path) as (file, description):
        return {name: file.get_tensor(name) for name in file.keys()}, description  # noqa: SIM118


def read_description(path: Path) -> str:
    with _opened(path) as (_, description):
        return description


@contextmanager
def _opened(path: Path) -> Iterator[tuple[Any, str]]:
    try:
        with safe_open(path, "pt") as file:
            yield file, (file.metadata() or {}).get("physeval", "{}")
    except (OSError, SafetensorError) as error:
        raise InputError(f"{path} is not a whole checkpoint: {error}") from error
