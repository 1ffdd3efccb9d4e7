"""Filling the templates in `assets/`. Whatever they are given stays text."""

import re
from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from physeval_model.evaluation.statistics.wording import counted, listed, number, percent, span

UNPRINTABLE = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
"""XML cannot hold these, even escaped."""


def render(template: str, **values: Any) -> str:
    text = _environment().get_template(template).render(values)
    return UNPRINTABLE.sub("\ufffd", text)


@cache
def _environment() -> Environment:
    loader = PackageLoader(__package__, "assets")
    environment = Environment(
        loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters.update(counted=counted, listed=listed, number=number, percent=percent, span=span)
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return environment
