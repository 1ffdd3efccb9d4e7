"""`physeval bench`."""

import json
import re
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from physeval_model.cli.extras import require
from physeval_model.errors import InputError

BASELINE_PACKAGES = "mujoco", "pykdtree"


def bench(
    profile: Annotated[str, Option(help="A bundled profile's name, or a profile file, with a gripper.")] = "dual_arm",
    urdf: Annotated[Path | None, Option(help="A URDF to use in place of the profile's.")] = None,
    model: Annotated[str, Option(help="A bundled model's name, or a checkpoint's folder.")] = "mini",
    size: Annotated[str | None, Option(help="Of every image, as in 224x168. [default: each camera's own]")] = None,
    chunk: Annotated[int | None, Option(min=1, max=100, help="Steps in a chunk. [default: 8]")] = None,
    objects: Annotated[int | None, Option(min=2, max=32, help="Things on the table. [default: 3]")] = None,
    matrix: Annotated[
        bool, Option("--matrix", help="Time small and large inputs, on the profile's robot and on --urdf's.")
    ] = False,
    seed: Annotated[int, Option(min=0, help="Chooses the start.")] = 1000,
    seconds: Annotated[float, Option(min=0, max=600, help="About how long to repeat each comparison.")] = 3,
    as_json: Annotated[bool, Option("--json", help="Print JSON.")] = False,
) -> None:
    """Time the imagined step, the control images and the network, each beside a baseline."""
    require("bench", *BASELINE_PACKAGES)
    from physeval_model.robot.robot import Robot

    chosen: dict[str, Any] = {"size": None if size is None else _sides(size), "chunk": chunk, "objects": objects}
    chosen = {name: value for name, value in chosen.items() if value is not None}
    if matrix and chosen:
        raise InputError(f"--matrix chooses its own inputs. Leave out either it or --{', --'.join(chosen)}.")
    robots = [Robot(profile)] if matrix or urdf is None else []
    robots += [] if urdf is None else [Robot(profile, str(urdf))]

    from physeval_model.evaluation.bench import run_bench
    from physeval_model.evaluation.bench_inputs import MATRIX, Case

    report = run_bench(robots, model, MATRIX if matrix else [Case(**chosen)], seed, seconds)
    print(json.dumps(report.model_dump()) if as_json else report)


def _sides(size: str) -> tuple[int, int]:
    from physeval_model.world import MAX_IMAGE_SIDE

    match = re.fullmatch(r"(\d{1,9}) ?[xX×] ?(\d{1,9})", size)
    if not match or not all(0 < int(side) <= MAX_IMAGE_SIDE for side in match.groups()):
        raise InputError(f"--size is '{size}'. Give a width and a height from 1 to {MAX_IMAGE_SIDE}, as in 224x168.")
    return int(match[1]), int(match[2])
