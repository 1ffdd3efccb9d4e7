"""`physeval train-policy`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from physeval_model.cli.extras import require
from physeval_model.cli.lists import names_in

FIRST_TRIAL = 500
"""The twin's starts below this one served to choose the defaults."""


def train_policy(
    out: Annotated[Path, Option(help="The folder for early.safetensors, middle.safetensors and late.safetensors.")],
    profile: Annotated[str, Option(help="A bundled profile's name, or a profile file.")] = "dual_arm",
    tasks: Annotated[list[str] | None, Option(help="Names, separated by commas. [default: all]")] = None,
    episodes: Annotated[int, Option(min=1, help="Demonstrations of each task.")] = 200,
    steps: Annotated[tuple[int, int, int], Option(help="The training steps of the checkpoints.")] = (700, 1100, 2800),
    seed: Annotated[int, Option(min=0, help="Seeds the demonstrations, the weights and the order of samples.")] = 0,
    trials: Annotated[int, Option(min=0, help="New starts of each task on which to measure the checkpoints.")] = 100,
    workers: Annotated[int | None, Option(min=1, help="Processes. [default: one per core]")] = None,
) -> None:
    """Train the small visuomotor policy by imitation in the MuJoCo twin. The defaults make the bundled checkpoints."""
    require("train-policy", "mujoco")
    import numpy as np
    from tqdm import tqdm

    from physeval_model.evaluation.cloning.run import PACES, Recipe, successes, train_checkpoints
    from physeval_model.processes import in_processes

    names = names_in(tasks or PACES)
    paths = train_checkpoints(Recipe(profile, names, episodes, steps, seed), out, workers)
    print(f"Wrote {', '.join(path.name for path in paths)} in {out}.")
    if not trials:
        return

    jobs = [(profile, paths, task, FIRST_TRIAL + number) for task in names for number in range(trials)]
    results = list(tqdm(in_processes(successes, jobs, workers), "Measuring", len(jobs), mininterval=1))
    rates = {name: np.mean([truths for task, truths in results if task == name], axis=0) for name in names}
    print(f"Success in the twin, from starts {FIRST_TRIAL} to {FIRST_TRIAL + trials - 1}:")
    print(" " * 10 + "".join(f"{path.stem:>8}" for path in paths))
    for name, row in {**rates, "mean": np.mean(list(rates.values()), axis=0)}.items():
        print(f"{name:10}" + "".join(f"{rate:8.0%}" for rate in row))
