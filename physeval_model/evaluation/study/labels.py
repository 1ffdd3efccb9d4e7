"""Putting labels in place of the judge's verdicts."""

from collections.abc import Mapping
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from physeval_model.digests import digest
from physeval_model.evaluation.outcome import Outcome
from physeval_model.evaluation.statistics.wording import counted
from physeval_model.evaluation.study.jobs import Record, Slot
from physeval_model.evaluation.study.turn import say
from physeval_model.whole_files import write_whole


class _Labelled(BaseModel):
    """A label names an episode, and says nothing of the one that a new checkpoint plays under the same name."""

    format: Literal[1] = 1
    keys: dict[str, str] = {}
    """By a hash of its names: the episode that each label was first applied to."""


def relabelled(records: Mapping[Slot, Record], labels: list[Outcome], out: Path) -> list[Outcome]:
    if not labels:
        return [record.outcome for record in records.values()]
    unused = {_names(label): label for label in labels if label.success is not None}
    content = digest(sorted((names, label.success, label.score) for names, label in unused.items()))
    path = out / "labelled" / f"{content[:16]}.json"
    labelled = _Labelled.model_validate_json(path.read_bytes()) if path.is_file() else _Labelled()
    outcomes, stale = [], 0
    for slot, record in records.items():
        outcome = record.outcome
        if record.state == "done" and (label := unused.pop(_names(outcome), None)):
            if labelled.keys.setdefault(digest(_names(outcome))[:16], slot.key) == slot.key:
                outcome = _with_label(outcome, label)
            else:
                stale += 1
        outcomes.append(outcome)
    write_whole(path, labelled.model_dump_json().encode())
    if stale:
        say(
            f"Not applied: {counted(stale, 'label')} of episodes whose policy, model or start has changed since. "
            f"To apply them all the same, delete {path}."
        )
    if unused:
        example = "task '{}', policy '{}', start '{}', repeat {}".format(*next(iter(unused)))
        say(f"Not applied: {counted(len(unused), 'label')} with no finished episode in this study, such as {example}.")
    return outcomes


def _names(outcome: Outcome) -> tuple[str, str, str, int]:
    return outcome.task, outcome.policy, outcome.start, outcome.repeat


def _with_label(outcome: Outcome, label: Outcome) -> Outcome:
    score = outcome.score if label.score is None and label.success == outcome.success else label.score
    reason = "" if outcome.success is None else outcome.reason
    return outcome.model_copy(update={"success": label.success, "score": score, "judge": "label", "reason": reason})
