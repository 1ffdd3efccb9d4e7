"""`physeval init`"""

from pathlib import Path
from typing import Annotated

import typer

from physeval_model.errors import InputError


def init(
    out: Annotated[Path, typer.Option(help="The profile to write. Its other files go in a folder beside it.")],
    urdf: Annotated[Path | None, typer.Option(help="A URDF or xacro file. Default: the bag's own.")] = None,
    bag: Annotated[Path | None, typer.Option(help="One recording of the robot: rosbag2 or ROS 1.")] = None,
    xacro_argument: Annotated[list[str] | None, typer.Option(help="NAME:=VALUE, once for each.")] = None,
) -> None:
    """Draft a profile from a URDF and a bag."""
    from physeval_model.drafting.draft import write_draft

    arguments = {}
    for given in xacro_argument or ():
        name, equals, value = given.partition("=")
        if not equals or not name.rstrip(":"):
            raise InputError(f"--xacro-argument is '{given}'. Give NAME:=VALUE.")
        arguments[name.rstrip(":")] = value
    notes = write_draft(urdf, bag, arguments, out)
    print(f"Wrote {out}.\n{notes}")
