"""`physeval validate`."""

import json
import sys
from pathlib import Path
from typing import Annotated

from typer import Option

from physeval_model.cli.extras import require
from physeval_model.errors import InputError


def validate(
    model: Annotated[str | None, Option(help="A bundled model or a checkpoint's folder.", show_default="mini")] = None,
    episodes_from: Annotated[
        Path | None, Option(metavar="DIR", help="Replay this imported folder's held-out recordings, with no twin.")
    ] = None,
    seed: Annotated[
        int, Option(min=0, max=2**32 - 1, help="Picks the starts and actions; never those of training.")
    ] = 0,
    episodes: Annotated[
        int | None,
        Option(min=1, max=1_000_000, help="For each task. By default 200, 90 in closed loop, or all recordings."),
    ] = None,
    closed_loop: Annotated[
        bool, Option("--closed-loop", help="Let the six bundled policies act on each world's own images.")
    ] = False,
    out: Annotated[
        Path | None, Option(help="For the recordings' videos; or, in closed loop, episodes and a report.")
    ] = None,
    task: Annotated[
        list[str] | None, Option(help="Repeat it for several. By default, all. With recordings, it may be a file.")
    ] = None,
    profile: Annotated[
        str | None, Option(help="A bundled profile or a profile's file. By default dual_arm, or the recordings' own.")
    ] = None,
    robot_description: Annotated[Path | None, Option(help="A URDF in place of the profile's.")] = None,
    pictured: Annotated[int, Option(min=0, help="Episodes of each task whose frames are compared.")] = 20,
    workers: Annotated[
        int | None, Option(min=1, help="Processes. By default, one for each core, or one for a wan-5b model.")
    ] = None,
    study: Annotated[str | None, Option(help="With recordings: take model, profile, tasks and judges from it.")] = None,
    judge: Annotated[Path | None, Option(help="With recordings: a learned judge for all tasks.")] = None,
    policy: Annotated[
        str | None, Option(help="With recordings: a bundled policy, file.py:name, or one of the study's.")
    ] = None,
    checkpoint: Annotated[Path | None, Option(help="The policy's.")] = None,
    videos: Annotated[bool, Option("--video/--no-video", help="With recordings: side-by-side videos.")] = True,
    as_json: Annotated[bool, Option("--json", help="Print the figures as JSON.")] = False,
) -> None:
    """Replay the same actions in the model as in the twin or in your recordings, and compare outcomes and frames."""
    if episodes_from:
        if closed_loop or robot_description:
            raise InputError("--episodes-from takes neither --closed-loop nor --robot-description.")
        from physeval_model.evaluation.replay.request import Request
        from physeval_model.evaluation.replay.store import RESULT_FILE
        from physeval_model.evaluation.replay.validate import validate as replay
        from physeval_model.evaluation.statistics import check_text

        named = episodes_from, model, profile, study, task or (), judge, policy, checkpoint
        check = replay(Request(*named, episodes, pictured, seed, out, videos, workers))
        print(check.model_dump_json(indent=1) if as_json else check_text.as_text(check))
        print(f"{RESULT_FILE}{' and the videos are' if videos else ' is'} in {check.folder}", file=sys.stderr)
        return
    if study or judge or policy or checkpoint:
        raise InputError("--study, --judge, --policy and --checkpoint go with --episodes-from.")
    model, profile = model or "mini", profile or "dual_arm"
    require("validate", "mujoco")
    from physeval_model.imagination.checkpoint import model_path, read_card
    from physeval_model.robot.robot import Robot
    from physeval_model.twin.scenes import tasks_for

    description = str(robot_description.absolute()) if robot_description else None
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
        raise InputError("--out goes with --closed-loop or --episodes-from.")
    from physeval_model.evaluation import validation
    from physeval_model.evaluation.trials import Setup

    # Every worker would put its own copy on the one GPU.
    workers = workers or (1 if large else None)
    report = validation.validate(Setup(profile, description, model, seed, pictured), tasks, episodes or 200, workers)
    print(json.dumps(report, indent=1) if as_json else validation.as_text(report))
