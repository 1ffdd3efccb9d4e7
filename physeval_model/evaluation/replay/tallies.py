"""The figures of a set of replays."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from physeval_model.evaluation.pictures import MOMENTS, psnrs_db
from physeval_model.evaluation.replay.actions import KINDS, Gap
from physeval_model.evaluation.replay.replayer import Measured
from physeval_model.evaluation.statistics.checks import ActionGaps, Spoilt, Stretch, Tally
from physeval_model.evaluation.statistics.intervals import Sample
from physeval_model.evaluation.statistics.wording import counted, listed, percent

LEAST_SPOILT_FAILING = 0.8
LEAST_JUDGE_ACCURACY = 0.9


def tally(measured: Sequence[Measured]) -> Tally:
    """Every episode weighs the same. The constant answer may differ from task to task."""
    rows = [one.row for one in measured]
    pairs = [row for row in rows if row.recorded is not None and row.imagined is not None]
    successes = sum(bool(row.recorded) for row in pairs)
    agreement = interval = majority = None
    if 0 < successes < len(pairs):
        estimate = Sample.of_trials(
            sum(row.recorded == row.imagined for row in pairs) / len(pairs), len(pairs)
        ).estimate()
        agreement, interval = estimate.value, (estimate.low, estimate.high)
        by_task = [[row.recorded for row in pairs if row.task == task] for task in {row.task for row in pairs}]
        majority = sum(max(own.count(True), own.count(False)) for own in by_task) / len(pairs)
    right = [row.label == row.judged for row in rows if row.label is not None and row.judged is not None]
    return Tally(
        episodes=len(rows),
        recorded_successes=successes,
        recorded_failures=len(pairs) - successes,
        agreement=agreement,
        interval=interval,
        majority=majority,
        false_successes=sum(bool(row.imagined and not row.recorded) for row in pairs),
        false_failures=sum(bool(row.recorded and not row.imagined) for row in pairs),
        judge_accuracy=_mean(right),
        judge_episodes=len(right),
        moved=_spoilt([row.moved for row in rows if row.moved]),
        held_open=_spoilt([row.held_open for row in rows if row.held_open]),
        **_likeness(measured, MOMENTS - 1, range(MOMENTS)),
    )


def horizon(measured: Sequence[Measured]) -> list[Stretch]:
    duration_s = float(np.mean([one.duration_s for one in measured]))
    return [
        Stretch(share=share, time_s=share * duration_s, **_likeness(measured, stretch, [stretch]))
        for stretch, share in enumerate(np.arange(1, MOMENTS + 1) / MOMENTS)
    ]


def action_gaps(name: str, measured: Sequence[Measured]) -> ActionGaps:
    answers = [gaps for one in measured for gaps in one.gaps]
    good = [gaps for gaps in answers if not isinstance(gaps, str)]
    means = {key: {kind: _mean([getattr(gaps[kind], key) for gaps in good]) for kind in KINDS} for key in Gap._fields}
    return ActionGaps(name=name, moments=len(good), errors=len(answers) - len(good), **means)


def notes(overall: Tally, measured: Sequence[Measured]) -> Iterator[str]:
    """What a reader should know before trusting the figures."""
    if overall.interval and overall.majority and overall.interval[0] <= overall.majority:
        yield "These recordings do not show that the model beats a constant answer. Hold out more, of both outcomes."
    for words, spoilt in ("moved 4 cm", overall.moved), ("with the gripper held open", overall.held_open):
        if spoilt.failed < LEAST_SPOILT_FAILING * spoilt.episodes:
            yield (
                f"{spoilt.episodes - spoilt.failed} of {spoilt.episodes} replays still succeed {words}. Unless the "
                "task allows that, the model or the judge finds success too easily."
            )
    if overall.judge_accuracy is not None and overall.judge_accuracy < LEAST_JUDGE_ACCURACY:
        yield (
            f"On recorded frames the judge matches only {percent(overall.judge_accuracy)} of the labels, so some "
            "disagreements are its own and not the model's."
        )
    if unjudged := [one.row for one in measured if one.row.imagined is None]:
        tasks = listed(sorted({row.task for row in unjudged}))
        yield (
            f"No judge for {counted(len(unjudged), 'recording')}, under {tasks}. "
            "Give a task's file that states a goal with --task, a learned judge with --judge, or either in a --study."
        )
    if unknown := sum(one.row.imagined is not None and one.row.recorded is None for one in measured):
        yield (
            f"No recorded outcome for {counted(unknown, 'recording')}, with neither a label nor last frames that the "
            "judge can read. `physeval import --outcomes` gives labels."
        )
    if untracked := [one.untracked for one in measured if one.untracked]:
        yield f"No position error for {counted(len(untracked), 'recording')}. {untracked[0]}"
    if errors := [gaps for one in measured for gaps in one.gaps if isinstance(gaps, str)]:
        yield f"The policy gave no answer at {counted(len(errors), 'moment')}. {errors[0]}"


def _spoilt(successes: Sequence[Sequence[bool]]) -> Spoilt:
    return Spoilt(
        episodes=len(successes),
        failed=sum(not all(own) for own in successes),
        replays=sum(map(len, successes)),
        failed_replays=sum(own.count(False) for own in successes),
    )


def _likeness(measured: Sequence[Measured], placed_at: int, pictured_at: Sequence[int]) -> dict[str, Any]:
    positions = [error for one in measured for error in one.positions if error.stretch == placed_at]
    frames = [errors for one in measured for errors in one.frames if errors.stretch in pictured_at]
    errors_m = {"imagined": [error.imagined_m for error in positions], "still": [error.still_m for error in positions]}
    return {
        "position_error_m": {key: float(np.median(own)) if own else None for key, own in errors_m.items()}
        | {f"{key}_mean": _mean(own) for key, own in errors_m.items()},
        "things": len(positions),
        "psnr_db": psnrs_db([errors.squared for errors in frames]),
        "ssim": {key: _mean([getattr(errors, f"{key}_ssim") for errors in frames]) for key in ("imagined", "repeated")},
    }


def _mean(values: Sequence[float]) -> float | None:
    return float(np.mean(values)) if values else None
