"""Figures as people read them."""

from collections.abc import Sequence

from physeval_model.evaluation.statistics.figures import Estimate

UNDEFINED = "undefined"


def number(value: float | None, form: str = ".3f") -> str:
    return UNDEFINED if value is None else format(value, form)


def percent(value: float | None) -> str:
    return number(value, ".1%")


def span(limits: tuple[float, float] | None, scale: float = 100, form: str = ".1f") -> str:
    """Follows a figure, and is empty where there is no interval."""
    return "" if limits is None else f" ({limits[0] * scale:{form}} to {limits[1] * scale:{form}})"


def with_interval(estimate: Estimate | None) -> str:
    return UNDEFINED if estimate is None else percent(estimate.value) + span((estimate.low, estimate.high))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(names: Sequence[str]) -> str:
    return f"{', '.join(names[:-1])} and {names[-1]}" if len(names) > 1 else "".join(names)


def table(rows: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
