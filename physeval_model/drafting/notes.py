"""What a draft tells its reader."""

from typing import NamedTuple


class Note(NamedTuple):
    key: str
    """The profile's top-level key that it is about."""
    text: str
    to_do: bool


class Notes(list[Note]):
    def guessed(self, key: str, text: str) -> None:
        self.append(Note(key, " ".join(text.split()), False))

    def to_do(self, key: str, text: str) -> None:
        self.append(Note(key, " ".join(text.split()), True))

    def __str__(self) -> str:
        lines = []
        for title, to_do in ("Guessed:", False), ("Left to do:", True):
            if chosen := [f"  {note.key}: {note.text}" for note in self if note.to_do == to_do]:
                lines += [title, *chosen]
        return "\n".join(lines)
