"""`physeval calibrate`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from physeval_model.errors import InputError


def calibrate(
    sources: Annotated[
        list[str], Argument(metavar="START...", help="Starts, folders of starts, or a folder of imported recordings.")
    ],
    out: Annotated[Path, Option(help="The calibrated profile. Overlays go beside it, in NAME_calibration/.")],
    profile: Annotated[
        str | None, Option(help="The robot. It needs no camera poses.", show_default="an imported folder's own")
    ] = None,
    keep: Annotated[list[str] | None, Option(help="A camera to leave as it is. Repeat it for several.")] = None,
    force: Annotated[bool, Option("--force", help="Replace --out if it exists.")] = False,
    as_json: Annotated[bool, Option("--json", help="Print the result as JSON.")] = False,
) -> None:
    """Find camera poses, joint offsets and the spacing of arms from pictures of the robot, with no marker."""
    from physeval_model.calibration import run

    report = run.calibrate(profile, sources, out, keep or (), force)
    if text := report.model_dump_json(indent=1) if as_json else str(report):
        print(text)
    if report.refused:
        outcome = f"{out} has no pose for {', '.join(report.refused)}." if report.profile else "No profile was written."
        raise InputError("\n".join([*report.refused.values(), outcome]))
