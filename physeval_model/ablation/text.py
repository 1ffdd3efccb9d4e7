"""The study's figures, for the terminal."""

from collections.abc import Mapping

from physeval_model.ablation.figures import Ablation, Difference, Evaluator, Headline
from physeval_model.evaluation.statistics.figures import Estimate
from physeval_model.evaluation.statistics.wording import number, percent, span, table, with_interval


def as_text(result: Ablation) -> str:
    parts = []
    if result.evaluators:
        parts += [
            f"Against the twin in closed loop, seed {result.seed}\n{_overall(result.evaluators)}",
            f"Agree / Score, by task\n{_by_task(result.evaluators)}",
        ]
    if result.long:
        parts.append(f"Episodes four times as long\n{_overall(result.long)}")
    if result.leaks:
        rows = ([name, *map(with_interval, (k.observed, k.caused)), k.picture] for name, k in result.leaks.items())
        parts.append(
            f"The heatmaps' opacity in predicted frames\n{table([['', 'Observed', 'Caused', 'Picture'], *rows])}"
        )
    if result.headline:
        parts.append(_headline(result.headline))
    return "\n\n".join([*parts, "Finished." if result.finished else "Stopped; the same command goes on."])


def _overall(evaluators: Mapping[str, Evaluator]) -> str:
    header = "", "Episodes", "No verdict", "Score", "Agree", "Constant", "Beats it", "Pairwise", "Paired difference"
    rows = (
        [
            name,
            str(own.episodes.pairs),
            str(own.errors),
            _ranged(own.score, 1, ".1f"),
            with_interval(own.episodes.agreement),
            percent(own.episodes.majority),
            "yes" if own.beats_constant else "no",
            percent(own.pairwise_accuracy),
            _difference(own.difference) if own.difference else "",
        ]
        for name, own in evaluators.items()
    )
    return table([header, *rows])


def _by_task(evaluators: Mapping[str, Evaluator]) -> str:
    def cell(own: Evaluator, task: str) -> str:
        return f"{own.tasks[task].agreement.value:.0%} / {own.tasks[task].score.value:.0f}" if task in own.tasks else ""

    tasks = list(dict.fromkeys(task for own in evaluators.values() for task in own.tasks))
    return table([["", *tasks], *([name, *(cell(own, task) for task in tasks)] for name, own in evaluators.items())])


def _ranged(estimate: Estimate, scale: float, form: str) -> str:
    return f"{scale * estimate.value:{form}}{span((estimate.low, estimate.high), scale, form)}"


def _difference(difference: Difference) -> str:
    return f"{_ranged(difference.points, 100, '+.1f')} on {difference.versus}: {difference.verdict}"


def _headline(headline: Headline) -> str:
    caveat = "" if headline.baseline_beats_constant else " That one does not beat a constant answer: too small to tell."
    return (
        f"{headline.model} makes {number(headline.error_ratio, '.2f')} of the errors of {headline.baseline}, "
        f"the better baseline in its published form.{caveat}"
    )
