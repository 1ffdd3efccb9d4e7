"""The report's page."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from markupsafe import Markup

from physeval_model.evaluation.outcome import Outcome
from physeval_model.evaluation.report.grids import grids
from physeval_model.evaluation.report.reasons import Reason, commonest
from physeval_model.evaluation.report.scatter import scatter_svg
from physeval_model.evaluation.report.templates import render
from physeval_model.evaluation.statistics.check_text import tables
from physeval_model.evaluation.statistics.results import Results
from physeval_model.evaluation.statistics.summary import Summary


class Errors(NamedTuple):
    """One policy's."""

    tasks: Counter[str]
    reasons: list[Reason]


def page_html(
    title: str,
    about: Mapping[str, str],
    instructions: Mapping[str, str],
    summary: Summary,
    imagined: Sequence[Outcome],
    hardware: Sequence[Outcome],
) -> str:
    episodes, policies = Results(imagined), [standing.policy for standing in summary.overall.standings]
    is_twin = bool(hardware) and all(trial.judge == "truth" for trial in hardware if trial.success is not None)
    hardware_name = "the twin" if is_twin else "hardware"
    return render(
        "page.html",
        title=title,
        about=about,
        instructions=instructions,
        summary=summary,
        check_tables=tables(summary.check) if summary.check else [],
        policies=policies,
        labelled=sum(outcome.judge == "label" for outcome in imagined),
        is_twin=is_twin,
        hardware=hardware_name,
        scatter=summary.fidelity and Markup(scatter_svg(summary.fidelity, hardware_name)),
        errors={policy: errors for policy in policies if (errors := _errors(episodes, policy)).tasks},
        failures={task: _failures(episodes, task, policies) for task in episodes.tasks},
        study=grids(instructions, policies, episodes, Results(hardware)),
    )


def _errors(episodes: Results, policy: str) -> Errors:
    errors = [o for task in episodes.tasks for o in episodes.group(task, policy).values() if o.success is None]
    return Errors(Counter(error.task for error in errors), commonest(error.reason for error in errors))


def _failures(episodes: Results, task: str, policies: Sequence[str]) -> dict[str, list[Reason]]:
    # A label may have kept the words with which the judge passed the episode.
    return {
        policy: commonest(
            "Labelled a failure." if outcome.judge == "label" else outcome.reason
            for outcome in episodes.judged(task, policy)
            if not outcome.success
        )
        for policy in policies
    }
