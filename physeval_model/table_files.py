"""Reading the tables that users type or save from a spreadsheet."""

import csv
import io
import itertools
import math
import re
import unicodedata
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from physeval_model import workbooks
from physeval_model.errors import InputError
from physeval_model.yaml_files import read_text

MOST_ROWS = 100_000
MOST_LINES = 2**21
"""A spreadsheet may save a million empty rows."""
MOST_COLUMNS = 1000
MOST_LINE_LENGTH = 100_000
MOST_BYTES = 64 * 2**20
MOST_TITLE_LINES = 50
HEADING_LENGTH = 200
SEPARATORS = ";\t|, "
"""The comma comes late, so that in a table of one column it is a decimal comma."""

Fit = Callable[[list[str]], tuple[int, int]]
"""How many of a line's cells are wanted as columns, and how many are strange."""


@dataclass(frozen=True)
class Table:
    source: str
    lines: list[str]
    header_line: int
    separator: str
    header: list[str]

    def where(self, line: int) -> str:
        return f"{self.source}, line {line}"

    def rows(self) -> Iterator[tuple[int, list[str]]]:
        """Each row's line number and its cells, one for each column. Empty rows and comments are skipped."""
        width = len(self.header)
        unnamed = [column for column in range(1, width) if not self.header[column]]
        # With the space, since a spreadsheet's errors begin with # too.
        body = ["\n" if line.lstrip().startswith(("# ", "```")) else line for line in self.lines[self.header_line :]]
        records = _records(body, self.separator, self.source, self.header_line + 1)
        for count, (line, cells) in enumerate(record for record in records if record[1]):
            if len(cells) > width:
                hint = " With decimal commas, separate the columns by semicolons." if self.separator == "," else ""
                raise InputError(
                    f"{self.where(line)} has {len(cells)} values, but the header has {width} columns.{hint}"
                )
            if count == MOST_ROWS:
                raise InputError(f"{self.source} has more than {MOST_ROWS:,} rows, which is the limit.")
            cells += [""] * (width - len(cells))
            if stray := [cells[column] for column in unnamed if cells[column]]:
                raise InputError(f"{self.where(line)} has '{stray[0]}' in a column with no name.")
            yield line, cells


def read_table(path: Path, fit: Fit, needs: str, hint: str = "") -> Table:
    """The header is the line that, with some separator, fits best. What stands above it is a title."""
    is_workbook = path.suffix.lower() in workbooks.SUFFIXES
    sheets = workbooks.read_sheets(path, MOST_BYTES) if is_workbook else {str(path): read_text(path, MOST_BYTES)}
    tables = [table for source, text in sheets.items() if (table := _find_header(source, text, fit))]
    if not tables:
        first = "".join(sheets.values()).lstrip()[:60].splitlines()
        found = f"It begins {first[0].strip()!r}" if first else "It is empty"
        raise InputError(f"{path} needs {needs}. {found}. {hint}".rstrip())
    best, *others = sorted(tables, key=lambda table: -fit(table.header)[0])
    if others and fit(others[0].header)[0] == fit(best.header)[0]:
        raise InputError(f"Both {best.source} and {others[0].source} hold such a table. Put all rows on one sheet.")
    if len(best.header) > MOST_COLUMNS:
        raise InputError(f"{best.source} has more than {MOST_COLUMNS:,} columns, which is the limit.")
    return best


def plain(name: str) -> str:
    """Without what people spell in several ways: case, spaces, hyphens, forms of a letter, and a last full stop."""
    return re.sub(r"[\s_-]+", "_", unicodedata.normalize("NFKC", name).casefold()).removesuffix(".")


def read_number(cell: str) -> float | None:
    """None unless it is finite. A comma is a decimal point."""
    try:
        value = float(cell.replace(",", ".").replace("−", "-"))
    except ValueError:
        return None
    return value if math.isfinite(value) else None


def _find_header(source: str, text: str, fit: Fit) -> Table | None:
    lines = list(itertools.islice(io.StringIO(text, newline=None), MOST_LINES + 1))
    if len(lines) > MOST_LINES:
        raise InputError(f"{source} has more than {MOST_ROWS:,} rows, which is the limit.")
    if max(map(len, lines), default=0) > MOST_LINE_LENGTH:
        raise InputError(f"{source} has a line of more than {MOST_LINE_LENGTH:,} characters, which is the limit.")
    candidates = []
    for (number, line), separator in itertools.product(enumerate(lines[:MOST_TITLE_LINES], 1), SEPARATORS):
        # NumPy's savetxt writes its header as a comment.
        _, cells = next(_records([line.removeprefix("# ")], separator, source, number, closed=False))
        cells = [cell[:HEADING_LENGTH] for cell in cells[: MOST_COLUMNS + 1]]
        wanted, strange = fit(cells)
        if wanted:
            candidates.append(((wanted, -strange), Table(source, lines, number, separator, cells)))
    return max(candidates, key=lambda candidate: candidate[0])[1] if candidates else None


def _records(
    lines: list[str], separator: str, source: str, first: int, closed: bool = True
) -> Iterator[tuple[int, list[str]]]:
    """Cells come without spaces around them, and without the empty ones at the end."""
    # Only a quotation mark that was never closed takes in the empty line at the end.
    reader = csv.reader([*lines, "\n"], delimiter=separator, skipinitialspace=True)
    line = first
    try:
        for row in reader:
            if closed and row and reader.line_num > len(lines):
                raise csv.Error("a quotation mark is never closed")
            cells = [cell.strip() for cell in row]
            while cells and not cells[-1]:
                cells.pop()
            yield line, cells
            line = first + reader.line_num
    except csv.Error as error:
        raise InputError(f"{source}, line {line} is not a row of a table: {error}.") from error
