"""Options that take several names."""

from collections.abc import Iterable


def names_in(values: Iterable[str]) -> tuple[str, ...]:
    """Each once, whether the option was repeated or they have commas between."""
    return tuple(dict.fromkeys(name.strip() for value in values for name in value.split(",")))
