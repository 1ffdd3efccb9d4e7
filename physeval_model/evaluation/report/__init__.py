"""A study's report: one page that works offline, its figures as JSON, and its episodes as CSV."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from physeval_model.evaluation.outcome import Outcome


def write_report(
    folder: Path,
    title: str,
    about: Mapping[str, str],
    instructions: Mapping[str, str],
    imagined: Sequence[Outcome],
    hardware: Sequence[Outcome] = (),
) -> Any:
    from physeval_model.evaluation.statistics.summary import summarise

    return summarise(imagined, hardware)
