"""`physeval info`."""

import hashlib
import json
from typing import Annotated, Any

from typer import Argument, Option


def info(
    model: Annotated[str, Argument(help="A preset, a bundled model or a checkpoint's folder.")],
    as_json: Annotated[bool, Option("--json", help="Print JSON.")] = False,
) -> None:
    """Describe a preset or a checkpoint."""
    import yaml

    description = describe(model)
    print(json.dumps(description) if as_json else yaml.safe_dump(description, sort_keys=False).rstrip())


def describe(name: str) -> dict[str, Any]:
    import torch

    from physeval_model.errors import InputError
    from physeval_model.imagination.checkpoint import Model, load_model, model_path
    from physeval_model.imagination.config import PRESETS

    try:
        path = model_path(name)
    except InputError as error:
        if name not in PRESETS:
            raise InputError(f"{error} The presets: {', '.join(PRESETS)}.") from error
        # Counted without allocating, since a preset may be larger than this computer's memory.
        with torch.device("meta"):
            model, file, digest = Model.untrained(PRESETS[name]), None, None
    else:
        model, file, digest = load_model(path), str(path), hashlib.sha256(path.read_bytes()).hexdigest()
    card, network = model.card, model.network
    parts = {"trunk": network.trunk, "motion": network.motion_embedding, "context": network.context, "total": network}
    return {
        "model": name,
        "trained": any(card.steps),
        **card.config.model_dump(mode="json", exclude_none=True),
        "parameters": {part: sum(p.numel() for p in m.parameters()) if m else 0 for part, m in parts.items()},
        "training": {"episodes": card.episodes, "stage1_steps": card.steps[0], "stage2_steps": card.steps[1]},
        "file": file,
        "sha256": digest,
    }
