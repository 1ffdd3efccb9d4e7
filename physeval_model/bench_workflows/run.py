"""The rows that were asked for. Some need the twin, so each is imported only then."""

from collections.abc import Set
from pathlib import Path

from physeval_model.bench_workflows.rows import Report, Row
from physeval_model.bench_workflows.tables import compare_rows, report_rows
from physeval_model.processes import usable_cores


def run_bench(scratch: Path, names: Set[str], study: str, preset: str, steps: int) -> Report:
    rows: list[Row] = []
    if "train" in names:
        from physeval_model.bench_workflows.training import train_row

        rows.append(train_row(scratch, preset, steps))
    if "evaluate" in names:
        from physeval_model.bench_workflows.evaluating import evaluate_row

        rows.append(evaluate_row(scratch, study))
    if names & {"import", "calibrate"}:
        from physeval_model.bench_workflows.recordings import recording_rows

        rows += recording_rows(scratch, names)
    rows += compare_rows(scratch) if "compare" in names else ()
    rows += report_rows(scratch) if "report" in names else ()
    return Report(cores=usable_cores(), rows=rows)
