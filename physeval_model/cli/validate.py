"""`physeval validate`."""

import json
from pathlib import Path
from typing import Annotated

from typer import Option

from physeval_model.cli.extras import require
from physeval_model.errors import InputError


def validate(
    model: Annotated[str, Option(help="A bundled model or a checkpoint's folder.")] = "mini",
    seed: Annotated[
        int, Option(min=0, max=2**32 - 1, help="Picks the starts and actions; never those of training.")
    ] = 0,
    episodes: Annotated[
        int | None, Option(min=1, max=1_000_000, help="For each task. By default 200, or 90 in closed loop.")
    ] = None,
    closed_loop: Annotated[
        bool, Option("--closed-loop", help="Let the six bundled policies act on each world's own images.")
    ] = False,
    out: Annotated[Path | None, Option(help="In closed loop: keep episodes and a report here, and resume.")] = None,
    task: Annotated[
        list[str] | None, Option(help="Repeat it for several. By default, all that the robot can do.")
    ] = None,
    profile: Annotated[str, Option(help="A bundled profile or a profile's file.")] = "dual_arm",
    robot_description: Annotated[Path | None, Option(help="A URDF in place of the profile's.")] = None,
    pictured: Annotated[int, Option(min=0, help="Episodes of each task whose frames are compared.")] = 20,
    workers: Annotated[
        int | None, Option(min=1, help="Processes. By default, one for each core, or one for a wan-5b model.")
    ] = None,
    as_json: Annotated[bool, Option("--json", help="Print the figures as JSON.")] = False,
) -> None:
    """Replay the same actions in the model and in the twin, and compare outcomes and frames."""
    require("validate", "mujoco")
    from physeval_model.imagination.checkpoint import model_path, read_card
    from physeval_model.robot.robot import Robot
    from physeval_model.twin.scenes import tasks_for

    description = robot_description.read_text("utf-8-sig") if robot_description else None
    tasks = task or tasks_for(Robot(profile, description))
    large = read_card(model_path(model)).config.network.large
    if closed_loop:
        if robot_description:
            raise InputError("--closed-loop takes no --robot-description. Name the URDF in the profile.")
        from physeval_model.evaluation.closed_loop import EPISODES, validate_closed_loop
        from physeval_model.evaluation.closed_loop.text import as_text
        from physeval_model.evaluation.study.pool import Resources

        resources = Resources(workers, None if large else "cpu")
        report = validate_closed_loop(tasks, episodes or EPISODES, seed, model, profile, out, resources)
        print(json.dumps(report, indent=1) if as_json else as_text(report))
        return
    if out:
        raise InputError("--out goes with --closed-loop.")
    from physeval_model.evaluation import validation
    from physeval_model.evaluation.trials import Setup

    # Every worker would put its own copy on the one GPU.
    workers = workers or (1 if large else None)
    report = validation.validate(Setup(profile, description, model, seed, pictured), tasks, episodes or 200, workers)
    print(json.dumps(report, indent=1) if as_json else validation.as_text(report))
