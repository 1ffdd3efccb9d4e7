"""All the statistics of a study."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from physeval_model.evaluation.outcome import Outcome
from physeval_model.evaluation.statistics.agreement import fidelity
from physeval_model.evaluation.statistics.check_text import trust
from physeval_model.evaluation.statistics.checks import Check, LeftOut
from physeval_model.evaluation.statistics.figures import Estimate, Summary
from physeval_model.evaluation.statistics.intervals import bootstrap
from physeval_model.evaluation.statistics.ranking import rank
from physeval_model.evaluation.statistics.results import Results, by_start
from physeval_model.evaluation.statistics.text import as_text
from physeval_model.evaluation.statistics.wording import counted, listed

__all__ = ["Grounds", "Summary", "as_text", "summarise"]


class Grounds(NamedTuple):
    """What recordings say about the model that a study ran in."""

    check: Check | None = None
    left_out: Sequence[LeftOut] = ()
    notes: Sequence[str] = ()


def summarise(imagined: Sequence[Outcome], hardware: Sequence[Outcome] = (), grounds: Grounds | None = None) -> Summary:
    check, left_out, notes = grounds or Grounds()
    if check and (others := sorted({outcome.task for outcome in imagined} - set(check.tasks))):
        notes = [*notes, f"The model's check against recordings had no episode of {listed(others)}."]
    predicted, real = Results(imagined), Results(hardware)
    errors = sum(outcome.success is None for outcome in imagined)
    unlabelled = sum(outcome.awaits_label for outcome in imagined)
    invalid = sum(outcome.is_invalid for outcome in imagined)
    return Summary(
        trust=trust(check),
        check=check and check.model_copy(update={"replays": []}),
        left_out=tuple(left_out),
        episodes=len(imagined),
        errors=errors,
        unlabelled=unlabelled,
        score=_score(predicted),
        overall=rank(predicted, real, predicted.tasks),
        tasks={task: rank(predicted, real, [task]) for task in predicted.tasks},
        fidelity=fidelity(predicted, real),
        notes=[*notes, *_notes(predicted, errors, unlabelled, invalid, hardware)],
    )


def _score(imagined: Results) -> Estimate | None:
    by_task = []
    for task in sorted(imagined.tasks):
        scored = [o for policy in imagined.policies for o in imagined.judged(task, policy) if o.score is not None]
        if scored:
            by_task.append([[outcome.score or 0 for outcome in own] for _, own in by_start(scored)])
    return bootstrap(by_task) if by_task else None


def _notes(imagined: Results, errors: int, unlabelled: int, invalid: int, hardware: Sequence[Outcome]) -> Iterator[str]:
    if failed := errors - unlabelled - invalid:
        yield f"Left out, and not counted as failures: {counted(failed, 'episode')} that ended in an error."
    for count, noun in ((invalid, "episode"), (sum(trial.is_invalid for trial in hardware), "twin episode")):
        if count:
            yield (
                f"Invalid, and listed as errors: {counted(count, noun)} in which the world did not keep up with a "
                "policy that does not wait for it. Use fewer workers or a faster device, and run again."
            )
    if unlabelled:
        yield f"Listed as errors until labelled in the report: {counted(unlabelled, 'episode')} with no judge."
    for policy in imagined.policies:
        if lacking := [task for task in imagined.tasks if not imagined.rates(task, policy)]:
            yield f"{policy} has no verdict on {listed(lacking)}, so its overall rate is undefined."
    if unjudged := sum(trial.success is None and not trial.is_invalid for trial in hardware):
        yield f"Left out: {counted(unjudged, 'hardware trial')} without a verdict."
    if alone := [t for t in hardware if t.success is not None and t.start not in imagined.rates(t.task, t.policy)]:
        yield (
            f"Not used for agreement or correction: {counted(len(alone), 'hardware trial')} with no imagined verdict "
            f"on the same start, such as task '{alone[0].task}', policy '{alone[0].policy}', start '{alone[0].start}'."
        )
