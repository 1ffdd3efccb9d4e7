"""`physeval ablate`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from physeval_model.cli.extras import require


def ablate(
    data: Annotated[Path, Option(help="A folder of episodes from `physeval collect`, which every row is trained on.")],
    out: Annotated[Path, Option(help="Models, episodes and results go here. A study that is there goes on.")],
    row: Annotated[list[str] | None, Option(help="Repeat it for several. By default, all.")] = None,
    model: Annotated[
        list[str] | None, Option(help="A trained model to play beside the rows; repeat it. By default, mini.")
    ] = None,
    task: Annotated[list[str] | None, Option(help="Repeat it for several. By default, all.")] = None,
    starts: Annotated[int, Option(min=1, max=100_000, help="Of each task. Six policies play each.")] = 15,
    budget: Annotated[float, Option(min=1e-4, max=1e4, help="Multiplies the training steps of every row.")] = 1.0,
    seed: Annotated[int, Option(min=0, max=2**32 - 1, help="Picks the starts; never those of training.")] = 0,
    minutes: Annotated[
        float | None, Option(min=0, help="Stop after about this long; the same command goes on.")
    ] = None,
    workers: Annotated[int | None, Option(min=1, help="Processes that play. By default, one for each core.")] = None,
    as_json: Annotated[bool, Option("--json", help="Print the figures as JSON.")] = False,
) -> None:
    """Train models that differ in how the action enters, and compare them against the twin in closed loop."""
    require("ablate", "mujoco")
    from physeval_model.ablation import study
    from physeval_model.ablation.episodes import Episodes
    from physeval_model.ablation.rows import chosen_rows
    from physeval_model.ablation.text import as_text
    from physeval_model.evaluation.study.pool import Resources
    from physeval_model.imagination.checkpoint import DEFAULT_MODEL
    from physeval_model.tasks import TASK_NAMES
    from physeval_model.twin.scenes import check_task

    tasks = tuple(task or TASK_NAMES)
    for name in tasks:
        check_task(name)
    episodes = Episodes(out, tasks, starts, seed, Resources(workers))
    result = study.ablate(data, episodes, chosen_rows(row), model or [DEFAULT_MODEL], budget, minutes)
    print(result.model_dump_json(indent=1) if as_json else as_text(result))
