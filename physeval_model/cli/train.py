"""`physeval train`."""

import sys
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from typer import Exit, Option

from physeval_model.cli.extras import require
from physeval_model.errors import InputError

INTERRUPTED = 130


def train(
    data: Annotated[Path, Option(help="A folder that `physeval import` or `physeval collect` wrote.")],
    out: Annotated[Path, Option(help="The checkpoint's folder. A run that is already there goes on.")],
    preset: Annotated[
        str | None, Option(help="The model to train anew.", show_default="mini, which recordings fine-tune")
    ] = None,
    base: Annotated[
        str | None, Option(help="For the wan presets, a diffusers-format Wan model: a hub name or a folder.")
    ] = None,
    injection: Annotated[
        str | None,
        Option(help="The action's way in: hybrid, cross-attention, action-maps, motion-only or naive."),
    ] = None,
    init: Annotated[str | None, Option(help="A model to fine-tune for --stage2-steps, in place of a preset.")] = None,
    stage1_steps: Annotated[int | None, Option(min=1, help="Steps for the trunk and the motion path.")] = None,
    stage2_steps: Annotated[int | None, Option(min=0, help="Steps for the contact path, on the frozen trunk.")] = None,
    batch: Annotated[int | None, Option(min=1, help="Samples a step, over all processes.")] = None,
    micro_batch: Annotated[int | None, Option(min=0, help="The most samples in one pass; 0 for no limit.")] = None,
    learning_rate: Annotated[float | None, Option(min=0, help="The peak of the schedule.")] = None,
    lora_rank: Annotated[int | None, Option(min=0, max=1024, help="Of the adapters; 0 trains the blocks.")] = None,
    rollout_chunks: Annotated[int | None, Option(min=1, help="Strides of training-time rollout; 1 for none.")] = None,
    video_steps: Annotated[int | None, Option(min=0, help="Steps between sample videos; 0 for none.")] = None,
    seed: Annotated[int, Option(min=0, max=2**63 - 1, help="Seeds the weights and the order of samples.")] = 0,
    cache: Annotated[Path | None, Option(help="A cache that runs may share.", show_default="OUT/cache")] = None,
    minutes: Annotated[float | None, Option(min=0, help="Stop after this long; the same command goes on.")] = None,
) -> None:
    """Train a world model, on a GPU if there is one. Options that are not given suit the preset."""
    from physeval_model.codecs.injection import ROUTES
    from physeval_model.imagination.checkpoint import DEFAULT_MODEL
    from physeval_model.training import loop
    from physeval_model.training.beginning import beginning
    from physeval_model.training.episodes import recordings_among, training_episodes
    from physeval_model.training.recipe import default_recipe, tuning_recipe
    from physeval_model.training.team import team
    from physeval_model.training.waiting import Waits

    # Before a base of 20 GB is fetched.
    recordings = len(recordings_among(episodes := training_episodes(data)))
    if recordings == len(episodes) and not any((preset, base, injection, init, stage1_steps)):
        init = DEFAULT_MODEL
    config, model = beginning(out, preset, base, injection, init)
    recipe = default_recipe(config, team().num_processes, lora_rank)
    if recordings and model and model.card.trained and config.codec == "motion":
        recipe = tuning_recipe(recordings, team().num_processes, lora_rank)
        team().print(f"Fine-tuning {init} on {recordings} recordings.")
    if recipe.lora_rank:
        require("train", "peft")
    first, second = stage1_steps or recipe.steps[0], recipe.steps[1] if stage2_steps is None else stage2_steps
    if model and any(model.card.steps):
        if stage1_steps:
            raise InputError("With --init, --stage2-steps says how many steps to add. Leave out --stage1-steps.")
        first = model.card.steps[0]
        recipe = replace(recipe, inherited=first)
    given: dict[str, Any] = {
        "batch": batch,
        "micro_batch": micro_batch,
        "learning_rate": learning_rate,
        "rollout_chunks": rollout_chunks,
        "video_steps": video_steps,
    }
    given = {name: value for name, value in given.items() if value is not None}
    recipe = replace(recipe, steps=(first, second), seed=seed, **given).for_model(config)
    waits = Waits()
    try:
        card = loop.train(config, recipe, data, out, minutes, model, cache, waits).card
    except KeyboardInterrupt:
        team().print("Stopped; the same command goes on.")
        raise Exit(INTERRUPTED) from None
    team().end_training()
    if waits.total_s:
        team().print(waits, file=sys.stderr)
    for fit in card.servos if recordings else ():
        team().print(f"Robot '{fit.robot}': {fit}.")
    if recipe.inherited and abs(card.config.rate_hz / config.rate_hz - 1) > 0.05:
        team().print(
            f"{init} learned how things move at {config.rate_hz:g} Hz, and a short run does not teach it "
            f"{card.config.rate_hz:g} Hz. Set the profile's rate_hz to {config.rate_hz:g} and import again."
        )
    ending = "Stopped; the same command goes on" if recipe.stages_left(card.steps) else "Finished"
    staged = f" of stage 1 and {card.steps[1]} of stage 2" if ROUTES[config.injection].deep else ""
    caution = "" if card.trained else " It cannot predict until it has had steps of stage 2."
    team().print(f"{ending}: {card.steps[0]} steps{staged} are in {out}.{caution}")
