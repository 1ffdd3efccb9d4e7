"""A spreadsheet's workbook, as a text for each sheet."""

import csv
import io
from pathlib import Path

from physeval_model.bounded import call_bounded
from physeval_model.errors import InputError

SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods")


def read_sheets(path: Path, most_bytes: int) -> dict[str, str]:
    """With tabs between cells, by what errors call the sheet. The limit is on all the text together."""
    if not path.is_file():
        raise InputError(f"{path} is missing.")
    try:
        # A sheet takes memory for every cell up to its last, so one stray cell can ask for gigabytes.
        sheets = call_bounded(_sheets, str(path), most_bytes)
    except InputError as error:
        raise InputError(f"{path} is not a workbook that can be read: {error}. Save its table as CSV.") from error
    return {f"{path}, sheet '{name}'": text for name, text in sheets.items()}


def _sheets(path: str, most_bytes: int) -> dict[str, str]:
    from python_calamine import CalamineError, CalamineWorkbook

    sheets, left = {}, most_bytes
    try:
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(Path(path).read_bytes()))
        for name in workbook.sheet_names:
            text = io.StringIO()
            writer = csv.writer(text, delimiter="\t")
            for row in workbook.get_sheet_by_name(name, load_merged_cells=False).to_python(skip_empty_area=False):
                # A workbook holds the start that was typed as 3 as 3.0.
                left -= writer.writerow([f"{cell:.15g}" if isinstance(cell, float) else cell for cell in row])
                if left < 0:
                    raise InputError(f"it holds more than {most_bytes / 2**20:g} MB of text, which is the limit")
            sheets[name] = text.getvalue()
    except (CalamineError, OSError) as error:
        raise InputError(str(error)) from error
    return sheets
