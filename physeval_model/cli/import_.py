"""`physeval import`."""

from pathlib import Path
from typing import Annotated

import typer

Many = list[str] | None
HeldOut = Annotated[float, typer.Option(min=0, max=1, help="The share of episodes that is kept from training.")]
Outcomes = Annotated[Path | None, typer.Option(help="A table: episode, success, and perhaps task and instruction.")]


def import_(
    sources: Annotated[list[Path], typer.Argument(help="Bags, LeRobot datasets, ALOHA files, or folders of them.")],
    profile: Annotated[str, typer.Option(help="A bundled profile's name, or a profile file. A draft will do.")],
    out: Annotated[Path, typer.Option(help="A new folder, or one to resume or add to.")],
    outcomes: Outcomes = None,
    task: Annotated[str | None, typer.Option(help="The task of episodes that --outcomes gives none.")] = None,
    held_out: HeldOut = 0.2,
    seed: Annotated[int, typer.Option(min=0, help="Another seed holds out other episodes.")] = 0,
    joints: Annotated[Many, typer.Option(help="The joint that each number really is, in order; - skips one.")] = None,
    units: Annotated[Many, typer.Option(help="deg, or JOINT=UNIT: rad, deg, m, mm, fraction; -UNIT reverses.")] = None,
    rate: Annotated[float | None, typer.Option(help="A dataset's true rows a second.")] = None,
    state: Annotated[Many, typer.Option(help="The columns or topics of the joints' positions.")] = None,
    action: Annotated[Many, typer.Option(help="The columns or topics of the commands, or none.")] = None,
    camera: Annotated[Many, typer.Option(help="NAME=KEY: the recording's key or topic for that camera.")] = None,
    delay: Annotated[Many, typer.Option(help="SECONDS or NAME=SECONDS by which pictures trail the joints.")] = None,
    bgr: Annotated[bool, typer.Option("--bgr", help="Red and blue are swapped.")] = False,
    check: Annotated[bool, typer.Option(help="Refuse what the limits or the pictures contradict.")] = True,
    workers: Annotated[int | None, typer.Option(min=1, help="Processes. [default: one per core]")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the report as JSON.")] = False,
) -> None:
    """Turn recordings of a robot into episodes, and say what was dropped. The status is 1 if any was refused."""
    from physeval_model.importing.overrides import Overrides, delays, listed, named
    from physeval_model.importing.run import Import
    from physeval_model.robot.robot import Robot

    overrides = Overrides(
        joints=listed(joints),
        units=named(units, "--units"),
        rate_hz=rate,
        state=listed(state),
        action=listed(action),
        cameras=named(camera, "--camera"),
        delays_s=delays(delay),
        bgr=bgr,
        check=check,
    )
    job = Import(overrides, outcomes, task, held_out, seed, workers)
    report = job.run(Robot(profile, draft=True), sources, out)
    print(report.model_dump_json() if as_json else report)
    if report.refused:
        raise typer.Exit(1)
