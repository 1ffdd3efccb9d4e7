"""`physeval compare`."""

import json
from pathlib import Path
from typing import Annotated

from typer import Argument, Option


def compare(
    scores: Annotated[
        Path,
        Argument(
            help="A CSV file or a workbook with the columns task, policy, hardware and predicted. "
            "For intervals, add episodes, or hardware_episodes and predicted_episodes."
        ),
    ],
    as_json: Annotated[bool, Option("--json", help="Print the figures as JSON.")] = False,
) -> None:
    """Measure how well predicted success rates rank policies, against those of hardware."""
    from physeval_model.evaluation.scores import read_scores
    from physeval_model.evaluation.statistics.rate_table import compare_rates
    from physeval_model.evaluation.statistics.text import rate_table_text

    figures = compare_rates(*read_scores(scores))
    print(json.dumps(figures.model_dump(), indent=1) if as_json else rate_table_text(figures))
