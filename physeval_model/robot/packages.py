"""Finding ROS packages and their files, with or without ROS."""

import os
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from urllib.parse import unquote
from xml.etree import ElementTree

from physeval_model.errors import InputError


def package_folders(name: str, folders: Sequence[Path]) -> Iterator[Path]:
    """Where it may be, likeliest first: in a sourced workspace, or beside or above these folders."""
    yield from (Path(p, "share", name) for p in os.environ.get("AMENT_PREFIX_PATH", "").split(os.pathsep) if p)
    yield from (Path(p, name) for p in os.environ.get("ROS_PACKAGE_PATH", "").split(os.pathsep) if p)
    nearby = list(dict.fromkeys(above for folder in folders for above in (folder, *folder.parents[:3])))
    yield from (above / name for above in nearby)
    # A package's folder need not bear its name, and a workspace's src holds repositories of several packages.
    for above in nearby:
        for pattern in ("package.xml", "*/package.xml", *["*/*/package.xml"] * (above.name == "src")):
            yield from (path.parent for path in sorted(above.glob(pattern)) if _package_name(path) == name)


def find_file(name: str, folders: Sequence[Path], kind: str = "The mesh") -> Path:
    """Resolve a `package://`, `file://` or relative path, given the folders of the URDF and the profile."""
    paths: Iterable[Path] = (folder / unquote(name.removeprefix("file://")) for folder in folders)
    if name.startswith("package://"):
        package, _, relative = name.removeprefix("package://").partition("/")
        # Last, a renamed copy of the package that has no package.xml.
        paths = (p / relative for p in chain(package_folders(package, folders), (f.parent for f in folders)))
    sought = []
    for path in paths:
        if path.is_file():
            return path.resolve()
        sought.append(str(path))
    raise InputError(f"{kind} '{name}' was not found. Sought: {', '.join(dict.fromkeys(sought))}.")


def _package_name(manifest: Path) -> str:
    try:
        return ElementTree.parse(manifest).findtext("name", "").strip()
    except (OSError, ElementTree.ParseError):
        return ""
