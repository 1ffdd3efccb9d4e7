"""`physeval practice-cell`."""

from pathlib import Path
from typing import Annotated

import typer

from physeval_model.cli.extras import require
from physeval_model.cli.lists import names_in


def practice_cell(
    out: Annotated[Path, typer.Option(help="A new folder, or one to resume.")],
    episodes: Annotated[int, typer.Option(min=1, max=10_000, help="How many the folder should hold in the end.")] = 100,
    seed: Annotated[int, typer.Option(min=0, help="Another seed gives another cell, and other episodes.")] = 0,
    urdf: Annotated[Path | None, typer.Option(help="Two arms, named as dual_arm's. [default: dual_arm's]")] = None,
    tasks: Annotated[
        list[str] | None, typer.Option("--tasks", "--task", help="Of place, stack, push and bowl. [default: all]")
    ] = None,
    width: Annotated[int, typer.Option(min=128, max=1920, help="Of the head camera. The others scale with it.")] = 640,
    camera_hz: Annotated[float, typer.Option(min=1, max=30, help="Joints and commands are always at 30 Hz.")] = 10,
    workers: Annotated[int | None, typer.Option(min=1, help="Processes. [default: one per core]")] = None,
) -> None:
    """Record ROS bags in a simulated cell that `mini` has never seen, to try the way from recordings to a model."""
    require("practice-cell", "mujoco")
    from tqdm import tqdm

    from physeval_model.processes import in_processes
    from physeval_model.twin.cell.folder import Cell, digest, missing_episodes, write_outcomes
    from physeval_model.twin.cell.rig import portable_urdf
    from physeval_model.twin.cell.things import TASKS

    description = portable_urdf(urdf)
    names = names_in(tasks or TASKS)
    cell = Cell(urdf=digest(description), tasks=names, seed=seed, width=width, camera_hz=camera_hz)
    cell.open(out, description)
    jobs = [(out, index) for index in missing_episodes(out, episodes)]
    made = in_processes(cell.record, jobs, workers)
    try:
        list(tqdm(made, total=episodes, initial=episodes - len(jobs), unit=" episodes", mininterval=1))
    finally:
        infos = write_outcomes(out)

    print(f"{out / 'bags'} holds {len(infos)} recordings; {len(jobs)} are new.")
    for task in cell.tasks:
        if outcomes := [bool(info.success) for info in infos if info.task == task]:
            print(f"  {task}: {sum(outcomes)} of {len(outcomes)} successful")
