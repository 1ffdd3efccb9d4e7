"""Content hashes, which tie an episode to all that it came from."""

import ast
import functools
from collections.abc import Iterator
from importlib.metadata import version
from pathlib import Path

import physeval_model
from physeval_model.digests import digest, file_digest
from physeval_model.errors import InputError
from physeval_model.recordings.start import LAYOUT_FILE

_PACKAGE = Path(physeval_model.__file__).parent
_UNDER_ALL = "world.py", "geometry", "robot", "scene", "controls", "tasks"
_PLAYING = "policies/policy.py", "evaluation/study/episodes.py", "evaluation/study/sides.py"
_IMAGINING, _SIMULATING = (*_PLAYING, "imagination", "network", "codecs", "tokens.py"), (*_PLAYING, "twin")
_CODE = {
    "imagined": _IMAGINING,
    "replayed": _IMAGINING + _SIMULATING,
    "twin": _SIMULATING,
    "jittered": _SIMULATING,
    "rules": (*_IMAGINING, "evaluation/rules"),
    "judge": ("evaluation/judge.py", "evaluation/judges", "evaluation/study/verdicts.py"),
}


@functools.cache
def code_digest(part: str) -> str:
    """Of PhysEval's own source for one side of a study, or for `judge`. A checkout changes under one version."""
    places = [_PACKAGE / name for name in (*_UNDER_ALL, *_CODE[part])]
    files = (file for place in places for file in (sorted(place.rglob("[!.]*.py")) if place.is_dir() else [place]))
    return digest(version("physeval"), *map(file_digest, files))


def path_digest(path: Path) -> str:
    """Of a file, or of all files in a folder. Where it lies makes no difference."""
    if not path.is_dir():
        try:
            status = path.stat()
            return _file_digest(path, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
        except OSError as error:
            raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    shown = (entry for entry in path.iterdir() if not entry.name.startswith((".", "__pycache__")))
    return digest(*((entry.name, path_digest(entry)) for entry in sorted(shown)))


@functools.lru_cache(maxsize=8192)
def _file_digest(path: Path, *_: int) -> str:
    if path.suffix == ".py":
        # Comments and layout change nothing that a policy does.
        return digest(ast.dump(_parsed(path)))
    return file_digest(path)


def start_digest(folder: Path) -> str:
    files = sorted(path for pattern in ("[!.]*.png", "joints.yaml", LAYOUT_FILE) for path in folder.glob(pattern))
    return digest(*((path.name, path_digest(path)) for path in files))


def module_files(root: Path, module: str) -> list[Path]:
    """The files below `root` that importing this module runs, outermost first."""
    parts = module.split(".")
    stems = [root.joinpath(*parts[: depth + 1]) for depth in range(len(parts))]
    return [path for stem in stems for path in (stem / "__init__.py", Path(f"{stem}.py")) if path.is_file()]


def source_files(root: Path, module: str, within: Path) -> tuple[Path, ...]:
    """A module's file, and the files in `within` that it imports, however indirectly. Nothing is run."""
    found: set[Path] = set()
    waiting = [module]
    while waiting:
        for path in module_files(root, waiting.pop()):
            if path not in found and path.is_relative_to(within):
                found.add(path)
                waiting += _imports(path, path.parent.relative_to(root).parts)
    return tuple(sorted(found))


def _imports(path: Path, package: tuple[str, ...]) -> Iterator[str]:
    for node in ast.walk(_parsed(path)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            above = package[: len(package) + 1 - node.level] if node.level else ()
            yield from (".".join(filter(None, (*above, node.module, alias.name))) for alias in node.names)


def _parsed(path: Path) -> ast.AST:
    source = path.read_bytes()
    try:
        return ast.parse(source)
    except (SyntaxError, ValueError):
        # Importing it will say what is wrong, at the cost of that policy's episodes alone.
        return ast.Constant(source)
