"""The model that `physeval train` begins with."""

from pathlib import Path

from physeval_model.codecs.injection import ROUTES
from physeval_model.errors import InputError
from physeval_model.imagination.checkpoint import DEFAULT_MODEL, MODEL_FILE, Model, model_path, read_card, read_model
from physeval_model.imagination.config import PRESETS, ModelConfig


def beginning(
    out: Path, preset: str | None, injection: str | None, init: str | None
) -> tuple[ModelConfig, Model | None]:
    """Its configuration, and the model itself unless its weights are to be random."""
    if preset is not None and preset not in PRESETS:
        raise InputError(f"There is no preset '{preset}'. The presets: {', '.join(PRESETS)}.")
    if injection is not None and injection not in ROUTES:
        raise InputError(f"There is no injection '{injection}'. The injections: {', '.join(ROUTES)}.")
    if init is not None:
        model = _to_fine_tune(init, injection, out)
        return model.card.config, model
    config = PRESETS[preset or DEFAULT_MODEL]
    return _as_begun(config if injection is None else config.injected(injection), out), None


def _to_fine_tune(name: str, injection: str | None, out: Path) -> Model:
    path = model_path(name)
    if path.resolve() == (out / MODEL_FILE).resolve():
        raise InputError(f"--init and --out are both {out}. To go on with that run, leave out --init.")
    if injection not in (None, own := read_card(path).config.injection):
        raise InputError(f"{name} has injection '{own}', which fine-tuning cannot change to '{injection}'.")
    return read_model(path)


def _as_begun(config: ModelConfig, out: Path) -> ModelConfig:
    """A preset's sizes may change between versions. A run goes on with those that it began with."""
    if not (out / MODEL_FILE).is_file():
        return config
    begun = read_card(out / MODEL_FILE).config
    present = [other.injected(begun.injection).network for other in PRESETS.values()]
    alike = (begun.codec, begun.injection) == (config.codec, config.injection)
    return begun if alike and begun.network not in present else config
