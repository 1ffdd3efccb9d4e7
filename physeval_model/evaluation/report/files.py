"""The three files of a report."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from physeval_model.errors import InputError
from physeval_model.evaluation.outcome import Outcome
from physeval_model.evaluation.report.page import page_html
from physeval_model.evaluation.statistics.summary import Grounds, Summary, summarise
from physeval_model.evaluation.tables import write_outcomes
from physeval_model.whole_files import whole_file

PAGE_FILE, JSON_FILE, CSV_FILE = "report.html", "results.json", "results.csv"


class Stored(BaseModel):
    """All that the page is made from."""

    format: Literal[1] = 1
    title: str
    about: Mapping[str, str]
    instructions: Mapping[str, str]
    summary: Summary
    imagined: Sequence[Outcome]
    hardware: Sequence[Outcome]


def write_report(
    folder: Path,
    title: str,
    about: Mapping[str, str],
    instructions: Mapping[str, str],
    imagined: Sequence[Outcome],
    hardware: Sequence[Outcome] = (),
    grounds: Grounds | None = None,
) -> Summary:
    """`about` is shown as it is, at the foot of the page. `instructions` are by task."""
    if not imagined:
        raise InputError(f"Cannot write a report in {folder}: the study has no episodes.")
    summary = summarise(imagined, hardware, grounds)
    stored = Stored(
        title=title, about=about, instructions=instructions, summary=summary, imagined=imagined, hardware=hardware
    )
    texts = {
        JSON_FILE: stored.model_dump_json(indent=1),
        PAGE_FILE: page_html(title, about, instructions, summary, imagined, hardware),
    }
    try:
        for name, text in texts.items():
            with whole_file(folder / name) as partial:
                partial.write_text(text, "utf-8")
    except OSError as error:
        raise InputError(f"Cannot write the report in {folder}: {error.strerror}.") from error
    write_outcomes(folder / CSV_FILE, imagined)
    return summary
