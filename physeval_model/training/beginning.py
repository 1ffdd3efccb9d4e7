"""The model that `physeval train` begins with."""

from pathlib import Path

from physeval_model.codecs.injection import ROUTES
from physeval_model.codecs.wan.base import named
from physeval_model.errors import InputError
from physeval_model.imagination.checkpoint import (
    DEFAULT_MODEL,
    MODEL_FILE,
    Card,
    Model,
    empty_network,
    model_path,
    read_card,
    read_model,
)
from physeval_model.imagination.config import PRESETS, ModelConfig
from physeval_model.imagination.pretrained import pretrained
from physeval_model.user_folder import expanded


def beginning(
    out: Path, preset: str | None, base: str | None, injection: str | None, init: str | None
) -> tuple[ModelConfig, Model | None]:
    """Its configuration, and the model itself unless its weights are to be random."""
    if preset is not None and preset not in PRESETS:
        raise InputError(f"There is no preset '{preset}'. The presets: {', '.join(PRESETS)}.")
    if injection is not None and injection not in ROUTES:
        raise InputError(f"There is no injection '{injection}'. The injections: {', '.join(ROUTES)}.")
    if init is not None:
        if base is not None:
            raise InputError(f"--init {init} brings its own trunk and VAE. Leave out --base.")
        model = _to_fine_tune(init, injection, out)
        return model.card.config, model
    config = PRESETS[preset or DEFAULT_MODEL]
    config = config if injection is None else config.injected(injection)
    begun = read_card(out / MODEL_FILE).config if (out / MODEL_FILE).is_file() else None
    if begun and _goes_on(begun, config, base):
        # The weights come from the run's state, so the base need not be there any more.
        codec = begun.build_codec()
        codec.restore(out)
        return begun, Model(Card(config=begun), codec, empty_network(begun, codec))
    if config.wan or base:
        model = pretrained(config, base)
        return model.card.config, model
    return config, None


def _to_fine_tune(name: str, injection: str | None, out: Path) -> Model:
    path = model_path(name)
    if path.resolve() == (out / MODEL_FILE).resolve():
        raise InputError(f"--init and --out are both {out}. To go on with that run, leave out --init.")
    if injection not in (None, own := read_card(path).config.injection):
        raise InputError(f"{name} has injection '{own}', which fine-tuning cannot change to '{injection}'.")
    return read_model(path)


def _goes_on(begun: ModelConfig, asked: ModelConfig, base: str | None) -> bool:
    """Whether the run is of this preset, with the sizes that it had from its base or from an earlier version."""
    if (begun.codec, begun.injection) != (asked.codec, asked.injection):
        return False
    if begun.wan and asked.wan:
        one, other = ((c.sampling_steps, c.network.predicts, c.network.precision) for c in (begun, asked))
        # A folder that is gone can no longer be told from a hub name.
        bases = {named(base), str(expanded(base).resolve())} if base else {begun.wan.base}
        return one == other and begun.wan.base in bases
    return not base and begun.network not in [preset.injected(begun.injection).network for preset in PRESETS.values()]
