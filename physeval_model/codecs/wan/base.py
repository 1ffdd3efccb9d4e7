"""A base: a Wan model as diffusers saves it, in a folder or on the Hugging Face hub."""

import json
import re
from pathlib import Path
from typing import Any

from huggingface_hub import snapshot_download
from torch import Tensor

from physeval_model.errors import InputError
from physeval_model.tensor_files import read_tensors
from physeval_model.user_folder import expanded

WEIGHTS = "diffusion_pytorch_model.safetensors"
HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*")
KINDS = "json", "safetensors", "model"
"""No pickle is fetched."""


def named(base: str) -> str:
    """A name that still finds it from another working directory."""
    folder = expanded(base)
    return str(folder.resolve()) if folder.is_dir() else base


def base_part(base: str, part: str) -> Path:
    """The folder of `vae`, `transformer`, `tokenizer` or `text_encoder`. Only that part is downloaded."""
    if not (folder := expanded(base)).is_dir():
        if not HUB_NAME.fullmatch(base):
            raise InputError(f"The base '{base}' is neither a folder nor a hub name such as OWNER/MODEL.")
        try:
            folder = Path(snapshot_download(base, allow_patterns=[f"{part}/*.{kind}" for kind in KINDS]))
        except (OSError, ValueError) as error:
            raise InputError(
                f"The base '{base}' is not a folder, and its {part} could not be fetched from the Hugging Face hub: "
                f"{' '.join(str(error).split())[:200]} Download it elsewhere, and give its folder as --base."
            ) from error
    if not (folder / part).is_dir():
        raise InputError(
            f"The base '{base}' has no folder {part}/. It must be in diffusers' format: "
            "the names of such Wan models end in -Diffusers."
        )
    return folder / part


def part_config(folder: Path, kind: str) -> dict[str, Any]:
    """`kind` is the diffusers class that the part must be of."""
    try:
        config = json.loads((folder / "config.json").read_bytes())
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot read {folder / 'config.json'}: {error}") from error
    if (found := config.get("_class_name") if isinstance(config, dict) else None) != kind:
        raise InputError(f"{folder} holds a {found}, and must hold a {kind}.")
    return config


def part_weights(folder: Path) -> dict[str, Tensor]:
    """Mapped from the part's file, or from the files that its index names."""
    if (index := folder / f"{WEIGHTS}.index.json").is_file():
        try:
            names = sorted({Path(name).name for name in json.loads(index.read_bytes())["weight_map"].values()})
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise InputError(f"{index} is not an index of weights: {error!r}") from error
    elif (folder / WEIGHTS).is_file():
        names = [WEIGHTS]
    else:
        raise InputError(f"{folder} has no {WEIGHTS}. Weights in .bin files are pickles, and are not loaded.")
    return {name: weight for file in names for name, weight in read_tensors(folder / file)[0].items()}
