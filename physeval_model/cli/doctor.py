"""`physeval doctor`"""

from pathlib import Path
from typing import Annotated

import typer


def doctor(
    starts: Annotated[list[str] | None, typer.Argument(help="Starts to check the calibration in.")] = None,
    profile: Annotated[str, typer.Option(help="A bundled profile or a YAML file.")] = "dual_arm",
    model: Annotated[str, typer.Option(help="A bundled model or a checkpoint folder.")] = "mini",
    topics: Annotated[bool, typer.Option("--topics", help="Listen to the robot's topics. Nothing is sent.")] = False,
    seconds: Annotated[float, typer.Option(help="How long to listen.", min=0.1, max=60)] = 3,
    out: Annotated[Path | None, typer.Option(help="A new folder for the overlays. Default: a temporary one.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
) -> None:
    """Check the install, a profile, its calibration and its topics, and say what to fix."""
    from physeval_model.checkup.run import run_checkup

    checkup = run_checkup(profile, model, starts or [], seconds if topics else None, out)
    print(checkup.model_dump_json(indent=1) if as_json else checkup)
    if checkup.faults:
        raise typer.Exit(1)
