"""`physeval bench-workflows`."""

import tempfile
from enum import Enum
from pathlib import Path
from typing import Annotated

from typer import Option

from physeval_model.cli.extras import require


class Workflow(str, Enum):
    evaluate = "evaluate"
    train = "train"
    import_ = "import"
    calibrate = "calibrate"
    compare = "compare"
    report = "report"


def bench_workflows(
    only: Annotated[list[Workflow] | None, Option(help="Repeat it for several. By default, all.")] = None,
    study: Annotated[str, Option(help="For evaluate: a bundled study, or a study's file.")] = "quick",
    preset: Annotated[str, Option(help="For train: the model's size and codec.")] = "mini",
    steps: Annotated[int, Option(min=1, max=100_000, help="For train.")] = 40,
    as_json: Annotated[bool, Option("--json", help="Print JSON.")] = False,
) -> None:
    """Time evaluate with two workers, train's waits for data, and other commands on ten times their input."""
    names = {workflow.value for workflow in only or Workflow}
    if names & {"train", "import", "calibrate"}:
        require("bench-workflows", "mujoco")
    from physeval_model.bench_workflows.run import run_bench

    with tempfile.TemporaryDirectory(prefix="physeval-bench-") as scratch:
        report = run_bench(Path(scratch), names, study, preset, steps)
    print(report.model_dump_json(indent=1) if as_json else report)
