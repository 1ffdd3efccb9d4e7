"""`physeval collect`."""

from itertools import chain
from pathlib import Path
from typing import Annotated

import typer

from physeval_model.cli.extras import require
from physeval_model.cli.lists import names_in


def collect(
    out: Annotated[Path, typer.Option(help="A new folder, or one to resume.")],
    profile: Annotated[str, typer.Option(help="A bundled profile's name, or a profile file.")] = "dual_arm",
    episodes: Annotated[int, typer.Option(min=1, help="How many the folder should hold in the end.")] = 2400,
    tasks: Annotated[list[str] | None, typer.Option(help="Names, separated by commas. [default: all]")] = None,
    seed: Annotated[int, typer.Option(min=0, help="Another seed gives other episodes.")] = 0,
    attempts: Annotated[int, typer.Option(min=1, help="Episodes from each start.")] = 8,
    workers: Annotated[int | None, typer.Option(min=1, help="Processes. [default: one per core]")] = None,
    minutes: Annotated[float | None, typer.Option(min=0, help="Stop early after this long.")] = None,
) -> None:
    """Make training episodes in the MuJoCo twin: attempts at tasks, about half of them failing, and aimless play."""
    require("collect", "mujoco")
    from tqdm import tqdm

    from physeval_model.processes import in_processes
    from physeval_model.robot.profile import DEFAULT_PROFILE, profile_path
    from physeval_model.robot.robot import Robot
    from physeval_model.twin.collection import Collection, read_collection
    from physeval_model.twin.scenes import tasks_for

    path = profile_path(profile)
    earlier = read_collection(out)
    tasks = tasks or list(earlier.tasks if earlier else tasks_for(Robot(path)))
    collection = Collection(
        profile=DEFAULT_PROFILE if path == profile_path(DEFAULT_PROFILE) else str(path),
        tasks=names_in(tasks),
        seed=seed,
        attempts=attempts,
    )
    collection.open(out)
    missing = collection.missing(out, episodes)
    present = episodes - sum(map(len, missing.values()))
    jobs, seconds = [(out, *job) for job in missing.items()], None if minutes is None else 60 * minutes
    made = chain.from_iterable(in_processes(collection.make, jobs, workers, seconds))
    infos = list(tqdm(made, total=episodes, initial=present, unit=" episodes", mininterval=1, smoothing=0.02))

    print(f"{out} holds {present + len(infos)} of {episodes} episodes; {len(infos)} are new.")
    for task in collection.tasks:
        if outcomes := [bool(info.success) for info in infos if info.task == task]:
            print(f"  {task}: {len(outcomes)} attempts, {sum(outcomes) / len(outcomes):.0%} successful")
    if plays := sum(info.task is None for info in infos):
        print(f"  play: {plays}")
