"""`physeval evaluate`."""

import sys
from enum import Enum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from physeval_model.cli.extras import require
from physeval_model.errors import InputError


class Device(str, Enum):
    cpu = "cpu"
    cuda = "cuda"


def evaluate(
    study: Annotated[str, Argument(help="A study's YAML file, or a bundled study: smoke, quick, paper.")],
    out: Annotated[Path, Option(help="The folder for episodes and the report. A run resumes from what it holds.")],
    workers: Annotated[int | None, Option(min=1, help="By default, one for each GPU, or else for each core.")] = None,
    device: Annotated[Device | None, Option(help="By default, cuda where there is a GPU.")] = None,
    ray: Annotated[str | None, Option(metavar="ADDRESS", help="Run on this Ray cluster.")] = None,
    labels: Annotated[Path | None, Option(help="A CSV of verdicts that override the judge's.")] = None,
    seed: Annotated[int | None, Option(min=0, max=2**32 - 1, help="In place of the study's.")] = None,
    videos: Annotated[bool, Option("--video/--no-video", help="Videos take most of the time.")] = True,
    as_json: Annotated[bool, Option("--json", help="Print the statistics as JSON.")] = False,
) -> None:
    """Rank policies: run each from the same starts in the imagined world, and write a report."""
    from physeval_model.evaluation.study.cradle import cradle
    from physeval_model.processes import uncollected

    if ray:
        require("evaluate --ray", "ray")
    else:
        cradle()
    with uncollected():
        from physeval_model.evaluation.statistics.summary import as_text
        from physeval_model.evaluation.study import evaluate as studies
        from physeval_model.evaluation.study.pool import Resources

    resources = Resources(workers, device.value if device else None, ray)
    summary = studies.evaluate(study, out, resources, labels, videos, seed)
    print(summary.model_dump_json(indent=1) if as_json else as_text(summary))
    print(f"Report: {out / 'report.html'}", file=sys.stderr)
    if summary.errors == summary.episodes and not summary.unlabelled:
        raise InputError("No episode has a verdict. The report gives the reason for each.")
