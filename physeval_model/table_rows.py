"""A user's table about tasks, policies or episodes, as rows whose cells are found by their column's name."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from physeval_model.errors import InputError
from physeval_model.table_files import Table, plain, read_number, read_table

SYNONYMS = {
    "checkpoint": "policy",
    "real": "hardware",
    "imagined": "predicted",
    "simulated": "predicted",
    "sim": "predicted",
    "trials": "episodes",
    "hardware_trials": "hardware_episodes",
    "imagined_episodes": "predicted_episodes",
}
DECORATION = re.compile(r"(_name|(_success)?(_rate)?)(_?[(\[].*[)\]]|_?%|_percent|_pct)?[:?]?$")
PERCENT = re.compile(r"%|percent|pct|\b100\b", re.IGNORECASE)
BLANK = {"", "-", "–", "—", "?", "na", "n/a", "#n/a", "nan", "none", "null"}
VERDICTS = {
    **dict.fromkeys(["yes", "y", "true", "t", "success", "successful", "succeeded", "pass", "passed", "ok", "✓"], True),
    **dict.fromkeys(["no", "n", "false", "f", "failure", "unsuccessful", "failed", "fail", "✗"], False),
    # Spreadsheets save TRUE and FALSE in their own language.
    **dict.fromkeys(["wahr", "vrai", "verdadero"], True),
    **dict.fromkeys(["falsch", "faux", "falso"], False),
    "error": None,
}
_CELL_BEGINS, _MISREAD = r"(?:^|(?<=[;\t\r\n]))", r"""(?=[\s"]*['=+\-@#`＝＋－＠])"""
"""A spreadsheet takes a cell that begins so for a formula, or our reader for a comment or an escape. One that is
set to another separator also begins cells inside ours."""
CONTROL = re.compile(r"[\x00-\x08\x0e-\x1f]")


@dataclass(frozen=True)
class Row:
    table: Table
    line: int
    cells: dict[str, str]

    def fault(self, column: str, remedy: str) -> InputError:
        found = f"gives {self.cells[column][:40]!r}" if self.cells[column] else "has no value"
        return InputError(f"{self.table.where(self.line)} {found} for {column}, {remedy}.")

    def blank(self, column: str) -> bool:
        return self.cells.get(column, "").casefold() in BLANK

    def text(self, column: str) -> str:
        return re.sub(f"{_CELL_BEGINS}'{_MISREAD}", "", self.cells.get(column, ""))

    def name(self, column: str) -> str:
        if not self.cells[column]:
            raise self.fault(column, "which every row needs")
        if "\ufffd" in self.cells[column]:
            raise self.fault(column, "which is not UTF-8. Save the file as CSV UTF-8")
        if CONTROL.search(self.cells[column]):
            raise self.fault(column, "which has a control character in it")
        return self.text(column)

    def success(self) -> bool | None:
        word = self.cells["success"].casefold()
        if self.blank("success") or word in VERDICTS:
            return VERDICTS.get(word)
        if (value := read_number(word)) not in (0, 1):
            raise self.fault("success", "which needs yes or no, true or false, 1 or 0, success or failure, or nothing")
        return value == 1

    def count(self, column: str, least: int) -> int:
        value = read_number(self.cells[column])
        # 1,000 and 1.000 are one or a thousand, depending on the country.
        if value is None or value % 1 or not least <= value <= 10**9 or re.search(r"[.,]\d{3}$", self.cells[column]):
            raise self.fault(column, f"which needs a whole number from {least}, in digits alone")
        return int(value)


def escaped(text: str) -> str:
    """For a cell that `Row.text` reads back."""
    return re.sub(_CELL_BEGINS + _MISREAD, "'", text)


def spelled_alike(names: Sequence[str], column: str, notes: list[str]) -> list[str]:
    """Names that differ only as `plain` allows get the spelling that came first, and a note."""
    first: dict[str, str] = {}
    spelling = {name: first.setdefault(plain(name), name) for name in dict.fromkeys(names)}
    notes += [f"The {column} '{name}' is read as '{same}'." for name, same in spelling.items() if name != same]
    return [spelling[name] for name in names]


def read_rows(path: Path, needed: Sequence[str], optional: Sequence[str]) -> tuple[dict[str, str], list[Row]]:
    """The headings as they were written, and the rows. Other columns are passed over."""

    def named(cells: list[str]) -> list[str]:
        names = [DECORATION.sub("", plain(cell), count=1) for cell in cells]
        return [name if SYNONYMS.get(name) in names else SYNONYMS.get(name, name) for name in names]

    def fit(cells: list[str]) -> tuple[int, int]:
        names = named(cells)
        return len(set(names) & set(needed)), sum(name not in (*needed, *optional) for name in names)

    wanted = f"the columns {', '.join(needed)}"
    table = read_table(path, fit, f"a header with {wanted}")
    names, where = named(table.header), table.where(table.header_line)
    if missing := [name for name in needed if name not in names]:
        raise InputError(f"{where} lacks {', '.join(missing)}. It has {', '.join(table.header)}, and needs {wanted}.")
    columns = {name: names.index(name) for name in (*needed, *optional) if name in names}
    if twice := [name for name in columns if names.count(name) > 1]:
        raise InputError(f"{where} has more than one column for {twice[0]}. Rename or remove the others.")
    rows = [
        Row(table, line, {name: cells[column] for name, column in columns.items()})
        for line, cells in table.rows()
        # Files that were joined repeat their header.
        if cells != table.header
    ]
    return {name: table.header[column] for name, column in columns.items()}, rows
