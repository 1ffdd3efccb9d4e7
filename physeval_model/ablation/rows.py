"""The models that are compared, and what each is trained with."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from physeval_model.codecs.injection import ROUTES, Injection
from physeval_model.codecs.motion.inputs import EXTRAS
from physeval_model.errors import InputError
from physeval_model.imagination.config import PRESETS, ModelConfig
from physeval_model.training.recipe import Recipe

BASELINES: tuple[Injection, ...] = ("cross-attention", "action-maps")
"""Ctrl-World and ABot-PhysWorld."""
PUBLISHED = tuple(f"pixels-{injection}" for injection in BASELINES)
MOTION_RECIPE = Recipe((200, 1800), batch=96, learning_rate=8.8e-3, round_steps=200, video_steps=0)
PIXELS_RECIPE = Recipe((1100, 700), 8, learning_rate=3e-3, rollout_chunks=4, round_steps=100, reuse=4, video_steps=0)


@dataclass(frozen=True)
class Row:
    name: str
    config: ModelConfig
    recipe: Recipe
    """Its learning rate is where tuning begins."""
    versus: str | None
    """The row from which it differs in one thing."""
    tuned: bool = True
    """If not, it takes the learning rate of `versus`."""


def _injections(codec: str, config: ModelConfig, recipe: Recipe, injections: Sequence[Injection]) -> list[Row]:
    configs = {way: config.injected(way) for way in injections}
    return [
        Row(f"{codec}-{way}", own, recipe.sighted(own), None if way == "hybrid" else f"{codec}-hybrid")
        for way, own in configs.items()
    ]


def _rows() -> list[Row]:
    papers = PRESETS["mini"].model_copy(update={"without": tuple(EXTRAS)})
    motion = _injections("motion", papers, MOTION_RECIPE, list(ROUTES))
    variant = replace(motion[0], versus=motion[0].name, tuned=False)
    added = {f"plus-{extra}": tuple(other for other in EXTRAS if other != extra) for extra in EXTRAS} | {"plus-all": ()}
    return [
        *motion,
        replace(variant, name="motion-no-rollout", recipe=replace(MOTION_RECIPE, rollout_chunks=1)),
        *(
            replace(variant, name=f"motion-{name}", config=papers.model_copy(update={"without": without}))
            for name, without in added.items()
        ),
        *_injections("pixels", PRESETS["pixels"], PIXELS_RECIPE, ["hybrid", *BASELINES, "naive"]),
    ]


ROWS = {row.name: row for row in _rows()}
ALSO_LONG = ("motion-hybrid", "motion-no-rollout")
LEAKING = ("pixels-hybrid", "pixels-naive")


def chosen_rows(names: Sequence[str] | None) -> list[Row]:
    if unknown := [name for name in names or () if name not in ROWS]:
        raise InputError(f"There is no row '{unknown[0]}'. The rows: {', '.join(ROWS)}.")
    return [row for row in ROWS.values() if not names or row.name in names]
