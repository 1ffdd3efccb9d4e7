"""Telling whether a video's file is all there. FFmpeg reads one that is cut short to its end, without a word."""

from pathlib import Path
from typing import BinaryIO

from physeval_model.errors import InputError

MATROSKA_SEGMENT = bytes.fromhex("18538067")
NUT_INDEX = bytes.fromhex("4e58dd672f23e64e")


def check_whole(path: Path) -> None:
    """Of a `.mkv` or a `.nut`."""
    try:
        with path.open("rb") as file:
            is_whole = (_ends_with_index if path.suffix == ".nut" else _holds_its_segment)(file, path.stat().st_size)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    if not is_whole:
        raise InputError(f"{path} is not a whole video: it is cut short. Copy or import its recording again.")


def _holds_its_segment(file: BinaryIO, size: int) -> bool:
    """A writer that closes the file fills in the segment's length, whose leading zeros say how many bytes follow."""
    before, _, after = file.read(256).partition(MATROSKA_SEGMENT)
    if not after or (width := 9 - after[0].bit_length()) > len(after):
        return False
    length = int.from_bytes(after[:width], "big") % 2 ** (7 * width)
    return len(before) + len(MATROSKA_SEGMENT) + width + length <= size


def _ends_with_index(file: BinaryIO, size: int) -> bool:
    """The index comes last, and ends with its own length and a checksum."""
    file.seek(max(size - 12, 0))
    file.seek(max(size - int.from_bytes(file.read(8), "big"), 0))
    return file.read(len(NUT_INDEX)) == NUT_INDEX
