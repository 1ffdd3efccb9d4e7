"""`physeval demo`. It imports ROS only when it runs: `--help` must work without it."""

from pathlib import Path
from typing import Annotated

import typer

from physeval_ros.commands import Model, Profile, World, require_ros
from physeval_ros.options import Options

STARTS = "place,stack,push,place_2"
MISS_CM = 4.0


def demo(
    out: Annotated[Path, typer.Option(help="Each run gets a new folder in this one.")] = Path("out/demo"),
    world: World = Options.world,
    model: Model = Options.model,
    profile: Profile = Options.profile,
    robot_description: Annotated[
        Path | None, typer.Option(help="A URDF file to use in place of the profile's.")
    ] = None,
    starts: Annotated[
        str | None,
        typer.Option(
            help="One episode for each of these, with commas between: START, whose name begins with its task's, "
            f"or TASK=START. Default: {STARTS}, and before the last a place with the aim {MISS_CM:g} cm off."
        ),
    ] = None,
    aim_error_cm: Annotated[float | None, typer.Option(help="Put the policy's aim off in every episode.")] = None,
) -> None:
    """Run a ROS policy on the virtual robot, judge its episodes, and leave their bags and a video."""
    require_ros()
    from physeval_ros.demo_inputs import read_description, read_episode
    from physeval_ros.demo_run import run_demo

    episodes = [read_episode(text, aim_error_cm or 0.0) for text in (STARTS if starts is None else starts).split(",")]
    if starts is None and aim_error_cm is None:
        episodes.insert(-1, read_episode("place", MISS_CM))
    description = read_description(robot_description) if robot_description else ""
    run_demo(episodes, Options(profile, model, world=world, robot_description=description), out)
