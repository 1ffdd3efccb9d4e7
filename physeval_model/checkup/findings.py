"""What a check found."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal

from pydantic import BaseModel

from physeval_model.errors import InputError

Level = Literal["ok", "warning", "fault"]


class Finding(BaseModel):
    area: str
    level: Level
    text: str
    """Unless all is well, it says what to do."""


class Checkup(BaseModel):
    format: Literal[1] = 1
    faults: int = 0
    findings: list[Finding] = []
    overlays: list[str] = []

    def __str__(self) -> str:
        lines = []
        for area in dict.fromkeys(finding.area for finding in self.findings):
            lines += [area.capitalize(), *(f"  {f.level:<8}{f.text}" for f in self.findings if f.area == area)]
        warnings = sum(finding.level == "warning" for finding in self.findings)
        return "\n".join([*lines, f"Faults: {self.faults}. Warnings: {warnings}."])


class Area:
    """Adds findings to one part of a checkup."""

    def __init__(self, checkup: Checkup, name: str) -> None:
        self.checkup, self._name = checkup, name

    def ok(self, text: str) -> None:
        self._add("ok", text)

    def warning(self, text: str) -> None:
        self._add("warning", text)

    def fault(self, text: str) -> None:
        self._add("fault", text)
        self.checkup.faults += 1

    @contextmanager
    def attempt(self, about: str = "") -> Iterator[None]:
        """A refusal is a fault, and the other checks go on."""
        try:
            yield
        except (InputError, OSError) as error:
            self.fault(f"{about}{error}")

    def _add(self, level: Level, text: str) -> None:
        self.checkup.findings.append(Finding(area=self._name, level=level, text=" ".join(text.split())))
