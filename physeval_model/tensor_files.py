"""Safetensors files that describe themselves in their metadata."""

from pathlib import Path

import torch
from pydantic import BaseModel
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file

from physeval_model.errors import InputError


def write_tensors(path: Path, tensors: dict[str, torch.Tensor], description: BaseModel) -> None:
    """The old file stays until the new one is whole."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_suffix(".partial")
    save_file({k: v.contiguous() for k, v in tensors.items()}, partial, {"physeval": description.model_dump_json()})
    partial.chmod(0o644)
    partial.replace(path)


def read_tensors(path: Path) -> tuple[dict[str, torch.Tensor], str]:
    """The tensors, and their description as JSON."""
    try:
        with safe_open(path, "pt") as file:
            return {name: file.get_tensor(name) for name in file.keys()}, (file.metadata() or {}).get("physeval", "{}")  # noqa: SIM118
    except (OSError, SafetensorError) as error:
        raise InputError(f"{path} is not a whole checkpoint: {error}") from error
