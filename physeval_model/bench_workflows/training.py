"""How long the network waits for data in `train`."""

from dataclasses import replace
from pathlib import Path

from physeval_model.bench_workflows.rows import Row
from physeval_model.errors import InputError
from physeval_model.imagination.config import PRESETS
from physeval_model.training.loop import train
from physeval_model.training.recipe import default_recipe
from physeval_model.training.waiting import Waits
from physeval_model.twin.collection import Collection

TASKS, ATTEMPTS = ("place", "stack", "push", "bowl"), 4


def train_row(scratch: Path, preset: str, steps: int) -> Row:
    """A rollout makes as many samples for each step in a short run as in a long one."""
    if (config := PRESETS.get(preset)) is None or config.codec == "wan-vae":
        choices = ", ".join(name for name, config in PRESETS.items() if config.codec != "wan-vae")
        raise InputError(f"--preset is '{preset}'. Give one that trains from nothing: {choices}.")
    data, collection = scratch / "episodes", Collection(profile="dual_arm", tasks=TASKS, seed=0, attempts=ATTEMPTS)
    collection.open(data)
    for start, numbers in collection.missing(data, ATTEMPTS * len(TASKS)).items():
        collection.make(data, start, numbers)
    recipe = replace(default_recipe(config), video_steps=0)
    first, second = recipe.steps
    # The first run is only to compile.
    for number, count in enumerate((1, steps)):
        waits, short = Waits(), replace(recipe, steps=(count, 0) if first > second else (0, count))
        train(config, short, data, scratch / f"model_{number}", cache=scratch / "cache", waits=waits)
    return Row(
        name="train",
        work=f"{steps} steps of {preset}, with their rollouts",
        measure="waiting",
        figure=waits.shares()["waiting"],
        seconds={"in all": waits.total_s, "for rollouts": waits.rollouts_s, "for batches": waits.batches_s},
    )
