"""The statistics, for a terminal."""

from collections.abc import Iterator

from physeval_model.evaluation.statistics.figures import Agreement, Fidelity, Ranking, RateTable, Summary, TaskFidelity
from physeval_model.evaluation.statistics.wording import (
    UNDEFINED,
    counted,
    listed,
    number,
    percent,
    span,
    table,
    with_interval,
)


def as_text(summary: Summary) -> str:
    overall = summary.overall
    parts = ["\n".join([summary.trust, *(summary.check.notes if summary.check else ())])]
    parts.append(f"Success over {counted(len(summary.tasks), 'task')}, with 95% intervals\n{_standings(overall)}")
    if len(summary.tasks) > 1:
        parts.append(_by_task(summary))
    if summary.fidelity:
        parts.append(_fidelity(summary.fidelity))
    if score := summary.score:
        parts.append(f"Mean score: {score.value:.1f}{span((score.low, score.high), scale=1)} of 100.")
    places = {one.policy: place for place, one in enumerate(overall.standings)}
    neighbours = [pair.sentence for pair in overall.comparisons if abs(places[pair.first] - places[pair.second]) == 1]
    parts += ["\n".join(lines) for lines in (neighbours, summary.notes, [overall.verdict, overall.advice]) if lines]
    return "\n\n".join(parts)


def rate_table_text(figures: RateTable) -> str:
    rows = [["Task", "Policy", "Predicted", "Hardware"]]
    groups = [(name, task.points) for name, task in figures.tasks.items()]
    for name, points in [*groups, ("All tasks", figures.overall)] if len(groups) > 1 else groups:
        for point in points:
            predicted = percent(point.predicted) + span(point.predicted_interval)
            rows.append([name, point.policy, predicted, percent(point.hardware) + span(point.hardware_interval)])
    calls = [
        f"{task}: {listed(names)} {'are too close to call' if len(names) > 1 else 'is ahead'} in prediction."
        for task, names in figures.shortlists.items()
    ]
    return "\n\n".join(filter(None, [table(rows), _fidelity(figures), "\n".join(calls), "\n".join(figures.notes)]))


def _fidelity(fidelity: Fidelity) -> str:
    rows = [["Task", "Pearson r", "Pairwise", "MMRV", "Picked", "Behind the best"]]
    for name, task in fidelity.tasks.items():
        r = number(task.pearson, ".4f") + span(task.pearson_interval, scale=1, form=".2f")
        rows.append([name, r, *_order(task), ", ".join(task.picked), _points(task.regret)])
    rows.append(["All tasks", number(fidelity.pearson, ".4f"), *_order(fidelity), "", ""])
    lines = ["Predicted against hardware", table(rows)]
    if fidelity.ranked_tasks:
        lines.append(
            f"The best policy was picked on {fidelity.hits} of {counted(fidelity.ranked_tasks, 'task')}, "
            f"and one within 5 points of it on {fidelity.near_hits}."
        )
    lines.append(
        f"A predicted rate is {_points(fidelity.mean_absolute_error)} off on average; "
        f"the bias is {100 * fidelity.bias:+.1f}."
    )
    if fidelity.episodes:
        rows = [["Task", "Episodes", "Agreement", "Constant answer", "False successes", "False failures"]]
        rows += [[name, *_agreement(task.episodes)] for name, task in fidelity.tasks.items() if task.episodes]
        lines += ["", table([*rows, ["All tasks", *_agreement(fidelity.episodes)]])]
    return "\n".join(lines)


def _standings(ranking: Ranking) -> str:
    columns = 8 if any(one.hardware_episodes for one in ranking.standings) else 6
    rows = [["Rank", "Policy", "Imagined", "Score", "Episodes", "Errors", "Hardware", "Corrected"]]
    for one in ranking.standings:
        imagined = [with_interval(one.rate), number(one.score, ".1f"), str(one.episodes), str(one.errors)]
        rows.append([str(one.rank or "-"), one.policy, *imagined, *map(with_interval, (one.hardware, one.corrected))])
    return table([row[:columns] for row in rows])


def _by_task(summary: Summary) -> str:
    policies = [one.policy for one in summary.overall.standings]
    rows = [["Task", *policies, "Winner"]]
    for name, ranking in summary.tasks.items():
        rates = {one.policy: percent(one.rate.value if one.rate else None) for one in ranking.standings}
        rows.append([name, *(rates[policy] for policy in policies), ranking.winner or "-"])
    return table(rows)


def _order(figures: Fidelity | TaskFidelity) -> list[str]:
    return [percent(figures.pairwise_accuracy), number(figures.mmrv, ".4f")]


def _points(gap: float | None) -> str:
    return UNDEFINED if gap is None else f"{100 * gap:.1f} points"


def _agreement(episodes: Agreement) -> Iterator[str]:
    yield from (str(episodes.pairs), with_interval(episodes.agreement), percent(episodes.majority))
    yield f"{episodes.false_successes} of {episodes.hardware_failures}"
    yield f"{episodes.false_failures} of {episodes.hardware_successes}"
