"""`physeval info`."""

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

    from physeval_model.codecs.wan.codec import WanCodec
    from physeval_model.errors import InputError
    from physeval_model.evaluation.study.identity import path_digest
    from physeval_model.imagination.checkpoint import Model, model_path, read_model
    from physeval_model.imagination.config import PRESETS

    try:
        path = model_path(name)
    except InputError as error:
        if name not in PRESETS:
            raise InputError(f"{error} The presets: {', '.join(PRESETS)}.") from error
        # Counted without allocating, since a preset may be larger than this computer's memory.
        with torch.device("meta"):
            model, file, digest = Model.untrained(PRESETS[name]), None, None
            vae = model.codec.vae.stock if isinstance(model.codec, WanCodec) else None
    else:
        model, file, digest = read_model(path), str(path), path_digest(path)
        vae = model.codec.vae.stock if isinstance(model.codec, WanCodec) else None
    card, network, fits = model.card, model.network, model.card.servos
    parts = {"trunk": network.trunk, "motion": network.motion_embedding, "context": network.context, "total": network}
    parts |= {"vae": vae} if vae else {}
    return {
        "model": name,
        "trained": card.trained,
        **card.config.model_dump(mode="json", exclude_none=True),
        "parameters": {part: sum(p.numel() for p in m.parameters()) if m else 0 for part, m in parts.items()},
        "training": {"episodes": card.episodes, "stage1_steps": card.steps[0], "stage2_steps": card.steps[1]},
        **({"servos": [fit.model_dump(mode="json", exclude={"joint_names"}) for fit in fits]} if fits else {}),
        "file": file,
        "sha256": digest,
    }
