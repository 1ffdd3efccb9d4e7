"""A model's check against recordings, in words."""

from collections.abc import Callable, Iterator, Mapping

from physeval_model.evaluation.statistics.checks import UNCHECKED, ActionGaps, Check, Likeness, Spoilt, Tally
from physeval_model.evaluation.statistics.wording import UNDEFINED, counted, number, percent, span, table


def trust(check: Check | None) -> str:
    """What stands at the top of a report."""
    if check is None:
        return UNCHECKED
    when = f"Checked on {check.date} against {counted(check.episodes, 'held-out recording')}."
    return " ".join([when, _agreement(check), *_others(check)])


def _agreement(check: Check) -> str:
    pairs = check.recorded_successes + check.recorded_failures
    if check.agreement is not None:
        return (
            f"Imagined outcomes agree with {percent(check.agreement)}{span(check.interval)} of {pairs:,}; "
            f"a constant answer agrees with {percent(check.majority)}."
        )
    if not pairs:
        return "There is no agreement figure: none has both a recorded outcome and an imagined one."
    kind, other = ("successes", "failed") if check.recorded_successes else ("failures", "succeeded")
    return (
        f"There is no agreement figure: the recorded outcomes are all {kind}, which a constant answer would match. "
        f"In imagination {check.false_failures + check.false_successes:,} of {pairs:,} {other}."
    )


def _others(check: Check) -> Iterator[str]:
    for words, spoilt in ("Moved 4 cm", check.moved), ("With the gripper held open", check.held_open):
        if spoilt.episodes:
            yield f"{words}, {spoilt.failed:,} of {spoilt.episodes:,} successes fail; all should."
    if check.things:
        imagined, still = (_mm(check.position_error_m[key]) for key in ("imagined", "still"))
        yield f"Things end {imagined} mm off in the median, and {still} mm had nothing moved."
    if check.refused:
        yield f"{counted(len(check.refused), 'other recording')} could not be replayed."


def as_text(check: Check) -> str:
    parts = [f"Model {check.model}, with {check.profile}.\n{trust(check)}", *map(table, tables(check))]
    if check.refused:
        parts.append("\n".join(["Not replayed:", *(f"  {name}: {why}" for name, why in check.refused.items())]))
    return "\n\n".join(filter(None, [*parts, "\n".join(check.notes)]))


def tables(check: Check) -> list[list[list[str]]]:
    """The first row of each is its header."""
    columns = {**check.tasks, "all tasks": check} if len(check.tasks) > 1 else check.tasks
    tallies = [["", *columns], *([label, *map(cell, columns.values())] for label, cell in TALLY_ROWS.items())]
    return [tallies, _horizon_rows(check), *([_policy_rows(check.policy)] if check.policy else [])]


def _horizon_rows(check: Check) -> list[list[str]]:
    header = ["over the horizon", *(f"{one.share:.0%}, {one.time_s:.1f} s" for one in check.horizon)]
    return [header, *([label, *map(cell, check.horizon)] for label, cell in LIKENESS_ROWS.items())]


def _policy_rows(gaps: ActionGaps) -> list[list[str]]:
    kinds = {"imagined": "imagined frames", "start": "the start's frames", "recorded": "the same frames again"}
    header = f"{gaps.name} at {counted(gaps.moments, 'moment')}, from its actions on recorded frames"
    return [
        [header, "tool, mm", "opening, mm", "joints, rad"],
        *(
            [f"shown {words}", _mm(gaps.tool_m[kind]), _mm(gaps.opening_m[kind]), number(gaps.joints_rad[kind], ".4f")]
            for kind, words in kinds.items()
        ),
    ]


def _mm(length_m: float | None) -> str:
    return number(None if length_m is None else 1000 * length_m, ".1f")


def _beside(figures: Mapping[str, float | None], key: str, baseline: str, form: str, scale: float = 1) -> str:
    value, other = figures[key], figures[baseline]
    return UNDEFINED if value is None or other is None else f"{scale * value:{form}} ({scale * other:{form}})"


def _failed(spoilt: Spoilt) -> str:
    return f"{spoilt.failed} of {spoilt.episodes}"


LIKENESS_ROWS: dict[str, Callable[[Likeness], str]] = {
    "median position error, mm (nothing moves)": lambda f: _beside(f.position_error_m, "imagined", "still", ".1f", 1e3),
    "  mean": lambda f: _beside(f.position_error_m, "imagined_mean", "still_mean", ".1f", 1e3),
    "PSNR, dB (repeating the start)": lambda f: _beside(f.psnr_db, "imagined", "repeated", ".1f"),
    "  on pixels that change": lambda f: _beside(f.psnr_db, "imagined_changed", "repeated_changed", ".1f"),
    "SSIM (repeating the start)": lambda f: _beside(f.ssim, "imagined", "repeated", ".3f"),
}
TALLY_ROWS: dict[str, Callable[[Tally], str]] = {
    "episodes": lambda f: str(f.episodes),
    "recorded successes / failures": lambda f: f"{f.recorded_successes} / {f.recorded_failures}",
    "agreement": lambda f: percent(f.agreement),
    "  95% interval": lambda f: span(f.interval).strip(" ()") or UNDEFINED,
    "a constant answer": lambda f: percent(f.majority),
    "false successes / failures": lambda f: f"{f.false_successes} / {f.false_failures}",
    "the judge against the labels": lambda f: f"{percent(f.judge_accuracy)} of {f.judge_episodes}",
    "successes that fail when moved 4 cm": lambda f: _failed(f.moved),
    "  counting each direction": lambda f: f"{f.moved.failed_replays} of {f.moved.replays}",
    "successes that fail when held open": lambda f: _failed(f.held_open),
    **LIKENESS_ROWS,
}
