"""The account of an imported folder, `import.json`."""

from collections import Counter
from collections.abc import Sequence
from typing import Literal

from pydantic import BaseModel

REPORT_FILE = "import.json"
MOST_LINES = 20


class Entry(BaseModel):
    """One recording."""

    source: str
    fingerprint: str = ""
    content: str = ""
    """A hash of what was read: it knows a recording that was renamed, or whose dataset has grown."""
    settings: str = ""
    """A hash of the profile and the overrides that it was read with."""
    name: str = ""
    error: str | None = None
    """Why it was not imported."""
    motion: Literal["agrees", "contradicts", "not judged"] = "not judged"
    seconds: float = 0.0
    cameras: dict[str, str] = {}
    """Each with its name in the recording."""
    depth: list[str] = []
    dropped: dict[str, int] = {}
    """By what it was and why."""
    notes: list[str] = []
    task: str | None = None
    success: bool | None = None
    held_out: bool = False


class Report(BaseModel):
    format: Literal[1] = 1
    imported: list[Entry] = []
    """All that the folder holds."""
    refused: list[Entry] = []
    """Of the last run, like the rest."""
    new: int = 0
    notes: list[str] = []

    def __str__(self) -> str:
        held, total = sum(entry.held_out for entry in self.imported), len(self.imported)
        minutes = sum(entry.seconds for entry in self.imported) / 60
        lines = [f"Episodes: {total} ({self.new} new, {held} held out), {minutes:.1f} minutes."]
        if total:
            verdicts = Counter(entry.success for entry in self.imported)
            cameras = Counter(f"{c}{' with depth' * (c in e.depth)}" for e in self.imported for c in e.cameras)
            agreed = sum(entry.motion == "agrees" for entry in self.imported)
            lines += [
                f"Outcomes: {verdicts[True]} successful, {verdicts[False]} failed, {verdicts[None]} not labelled.",
                f"Cameras: {', '.join(name + f' (in {n})' * (n < total) for name, n in cameras.items())}.",
                f"The pictures bear out the joints in {agreed}."
                + f" In {total - agreed} they could not be judged." * (agreed < total),
            ]
        dropped = sum((Counter(entry.dropped) for entry in self.imported), Counter[str]())
        lines += _section("Dropped", [f"{count:,} {why}." for why, count in dropped.most_common()])
        notes = _grouped([(note, entry.name) for entry in self.imported for note in entry.notes], total)
        lines += _section("Notes", [*self.notes, *notes])
        errors = _grouped([(entry.error or "", entry.source) for entry in self.refused], -1)
        return "\n".join(lines + _section(f"Not imported ({len(self.refused)})", errors))


def _grouped(said: Sequence[tuple[str, str]], total: int) -> list[str]:
    """Each sentence once, with whom it is about, unless that is all."""
    names: dict[str, list[str]] = {}
    for sentence, name in said:
        names.setdefault(sentence, []).append(name)
    return [
        f"{who[0]}{f' and {len(who) - 1} more' * (len(who) > 1)}: {sentence}"
        if len(who) != total and not sentence.startswith(who[0])
        else sentence
        for sentence, who in names.items()
    ]


def _section(title: str, lines: Sequence[str]) -> list[str]:
    more = [f"… and {len(lines) - MOST_LINES} more, in {REPORT_FILE}."] * (len(lines) > MOST_LINES)
    return [f"{title}:", *(f"  {line}" for line in (*lines[:MOST_LINES], *more))] if lines else []
