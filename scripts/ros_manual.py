"""Rewrite the tables of docs/ros.md that come from the node's options and the message definitions. Needs no ROS."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import fields
from pathlib import Path

from physeval_ros.options import Options

ROOT = Path(__file__).parents[1]
PAGE = ROOT / "docs" / "ros.md"
MADE = re.compile(r"(<!-- made from (\S+) -->\n).*?(<!-- end -->)", re.DOTALL)


def current(page: str) -> str:
    return MADE.sub(lambda block: f"{block[1]}{_made_from(ROOT / block[2])}{block[3]}", page)


def _made_from(source: Path) -> str:
    if source.name == "options.py":
        return _table(("Name", "Default", "Allowed", "Meaning"), list(_parameters()))
    about, _, body = source.read_text().partition("\n\n")
    parts = body.split("---\n")
    titles = ("Request", "Response") if len(parts) == 2 else ("Field",)
    tables = [
        _table((title, "Type", "Meaning"), list(_fields(part))) for title, part in zip(titles, parts, strict=True)
    ]
    return "\n".join([f"{about.removeprefix('# ')}\n", *tables])


def _parameters() -> Iterator[tuple[str, ...]]:
    for option in fields(Options):
        default, about = str(option.default), option.metadata
        allowed = f"0 to {about['most']}" if about["most"] else ", ".join(f"`{one}`" for one in about["choices"])
        default = default.lower() if isinstance(option.default, bool) else default
        yield f"`{option.name}`", default and f"`{default}`", allowed, about["description"]


def _fields(definition: str) -> Iterator[tuple[str, ...]]:
    """A comment describes the field after it."""
    comment: list[str] = []
    for line in filter(None, definition.splitlines()):
        if line.startswith("#"):
            comment.append(line.removeprefix("# "))
            continue
        kind, name, *default = line.split()
        yield f"`{name}`", f"`{kind}`", " ".join([*comment, *(f"Default: {value}." for value in default)])
        comment = []


def _table(titles: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    return "".join(f"| {' | '.join(row)} |\n" for row in (titles, ["---"] * len(titles), *rows))


if __name__ == "__main__":
    PAGE.write_text(current(PAGE.read_text()))
