"""Hashes of content, which name what was derived from it."""

import hashlib
from functools import lru_cache
from pathlib import Path


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()


def file_digest(path: Path) -> str:
    status = path.stat()
    return _checksum(path, status.st_size, status.st_mtime_ns, status.st_ctime_ns)


def folder_digest(folder: Path) -> str:
    """Of the files that lie directly in it."""
    return digest(*((path.name, file_digest(path)) for path in sorted(folder.glob("[!.]*")) if path.is_file()))


@lru_cache(maxsize=8192)
def _checksum(path: Path, *_: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
