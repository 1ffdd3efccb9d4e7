"""`physeval train`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from physeval_model.errors import InputError


def train(
    data: Annotated[Path, Option(help="A folder of episodes, as `physeval collect` writes them.")],
    out: Annotated[Path, Option(help="The checkpoint's folder. A run that is already there goes on.")],
    preset: Annotated[str, Option(help="The model to train.")] = "mini",
    init: Annotated[str | None, Option(help="A trained model to fine-tune, in stage 2, in place of a preset.")] = None,
    stage1_steps: Annotated[int, Option(min=1, help="Steps for the trunk and the motion path.")] = 1200,
    stage2_steps: Annotated[int, Option(min=0, help="Steps for the contact path, on the frozen trunk.")] = 30000,
    batch: Annotated[int, Option(min=1, help="Samples a step.")] = 192,
    learning_rate: Annotated[float, Option(min=0, help="The peak of the schedule.")] = 3e-3,
    rollout_chunks: Annotated[int, Option(min=1, help="Strides of training-time rollout; 1 turns it off.")] = 8,
    seed: Annotated[int, Option(min=0, help="Seeds the weights and the order of samples.")] = 0,
    minutes: Annotated[float | None, Option(min=0, help="Stop after this long; the same command goes on.")] = None,
) -> None:
    """Train a world model, on a GPU if there is one."""
    from physeval_model.imagination.checkpoint import load_model
    from physeval_model.imagination.config import PRESETS
    from physeval_model.training import loop
    from physeval_model.training.run import Recipe

    if preset not in PRESETS:
        raise InputError(f"There is no preset '{preset}'. The presets: {', '.join(PRESETS)}.")
    trained = None if init is None else load_model(init)
    steps = trained.card.steps[0] if trained else stage1_steps, stage2_steps
    recipe = Recipe(steps, batch, learning_rate, rollout_chunks=rollout_chunks, seed=seed)
    done = loop.train(PRESETS[preset], recipe, data, out, minutes, trained).card.steps
    ending = (
        "Finished" if done[1] >= steps[1] and (done[0] >= steps[0] or done[1]) else "Stopped; the same command goes on"
    )
    print(f"{ending}: {done[0]} steps of stage 1 and {done[1]} of stage 2 are in {out}.")
