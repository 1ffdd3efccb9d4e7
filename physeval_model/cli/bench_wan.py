"""`physeval bench-wan`."""

from enum import Enum
from typing import Annotated

from typer import Option


class Section(str, Enum):
    operations = "operations"
    chunk = "chunk"
    training = "training"


def bench_wan(
    preset: Annotated[str, Option(help="Or wan-small or wan-tiny, which a CPU can run.")] = "wan-5b",
    only: Annotated[list[Section] | None, Option(help="Repeat it for several. By default, all.")] = None,
    sampling_steps: Annotated[int, Option(min=1, max=1000)] = 4,
    repeats: Annotated[int, Option(min=1, max=1000, help="How many chunks are timed.")] = 10,
    as_json: Annotated[bool, Option("--json", help="Print JSON.")] = False,
) -> None:
    """Time the video model with random weights, beside stock diffusers, on the GPU if there is one."""
    from physeval_model.evaluation.bench_wan.run import run_bench
    from physeval_model.training.trial_step import trial_step

    report = run_bench(preset, [section.value for section in only or Section], sampling_steps, repeats, trial_step)
    print(report.model_dump_json(indent=1) if as_json else report)
