"""`evaluate` with one worker and with two, as whole commands."""

import subprocess
import sys
from functools import partial
from pathlib import Path

from physeval_model.bench_workflows.rows import Row, timed
from physeval_model.errors import InputError
from physeval_model.evaluation.study.plan import read_study

WARM_UP = "tasks: {place: {starts: place}}\ntime_limit_s: 3\npolicies: [planner-fine, learned-late]\n"


def evaluate_row(scratch: Path, study: str) -> Row:
    read_study(study)
    # Otherwise the single worker alone would pay for compiling.
    (warm_up := scratch / "warm_up.yaml").write_text(WARM_UP)
    _evaluate(str(warm_up), scratch / "warm_up", 1)
    runs = {
        label: timed(partial(_evaluate, study, scratch / f"study_{workers}", workers))
        for workers, label in enumerate(("one worker", "two"), 1)
    }
    return Row.of("evaluate", f"The study {study}, with start-up, videos and the report", "speedup", runs)


def _evaluate(study: str, out: Path, workers: int) -> None:
    options = "--out", str(out), "--workers", str(workers), "--device", "cpu"
    command = [sys.executable, "-m", "physeval_model", "evaluate", study, *options]
    if subprocess.run(command, stdout=subprocess.DEVNULL).returncode:
        raise InputError(f"The study {study} failed, so it cannot be timed.")
