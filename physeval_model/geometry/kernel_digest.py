"""A hash of all that goes into a kernel's machine code: its own code, what it calls, and the constants it reads."""

import hashlib
import inspect
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np
from numba.core import types
from numba.core.dispatcher import Dispatcher


def digest(*values: Any) -> str:
    """The same in every process. A kernel's comments and its place in its file do not count."""
    facts, waiting, seen = [], list(values), set[FunctionType]()
    while waiting:
        fact, parts = _opened(value := waiting.pop(), seen)
        facts.append(f"{type(value).__name__} {fact} {len(parts)}")
        waiting.extend(parts)
    return hashlib.sha256("\n".join(facts).encode()).hexdigest()[:20]


def _opened(value: Any, seen: set[FunctionType]) -> tuple[Any, Sequence[Any]]:
    """What there is to say of the value itself, and the values that it is made of."""
    if isinstance(value, str | bytes | int | float | None):
        return repr(value), ()
    if isinstance(value, tuple | list):
        return getattr(value, "_fields", ""), value
    if isinstance(value, dict):
        return "", sorted(value.items())
    if isinstance(value, set | frozenset):
        return sorted(map(repr, value)), ()
    if isinstance(value, np.ndarray):
        return (value.dtype, value.shape), [value.tobytes()]
    if isinstance(value, Dispatcher):
        return (value.py_func.__module__, value.py_func.__name__), (
            value.targetoptions,
            value.locals,
            *_contents(value.py_func, seen),
        )
    if isinstance(value, FunctionType) and not _is_library(value.__module__):
        # It extends Numba. Its file may register operators too, which no kernel names.
        return value.__qualname__, (_file_digest(inspect.getfile(value)), *_contents(value, seen))
    if isinstance(value, CodeType):
        return (value.co_code, value.co_names, value.co_varnames), value.co_consts
    if isinstance(value, types.BaseTuple):
        return (value, getattr(value, "fields", "")), getattr(value, "types", ())
    if hasattr(value, "__wrapped__"):  # as Numba's intrinsics have
        return "", [inspect.unwrap(value)]
    if hasattr(value, "__name__"):
        return [getattr(value, name, "") for name in ("__module__", "__name__", "_fields", "_field_defaults")], ()
    return re.sub(r" at 0x\w+", "", repr(value)), ()


def _contents(function: FunctionType, seen: set[FunctionType]) -> tuple[Any, ...]:
    if function in seen:
        return ()
    seen.add(function)
    enclosed = [cell.cell_contents for cell in function.__closure__ or ()]
    return function.__code__, function.__defaults__, enclosed, _globals_read(function)


def _file_digest(path: str) -> str:
    return hashlib.sha256(Path(path).read_bytes()).hexdigest()


def _globals_read(function: FunctionType) -> dict[str, Any]:
    """Bytecode lists globals and attributes together, so any name may be an attribute of any module that is read."""
    names, found = set(_names(function.__code__)), {}
    scopes, opened = [("", function.__globals__)], set()
    for prefix, scope in scopes:
        for name in sorted(names & scope.keys()):
            found[prefix + name] = value = scope[name]
            if isinstance(value, ModuleType) and value not in opened and not _is_library(value.__name__):
                opened.add(value)
                scopes.append((f"{prefix}{name}.", vars(value)))
    return found


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)


def _is_library(module: str) -> bool:
    """The cache goes by the versions of these."""
    return module.partition(".")[0] in ("numpy", "numba", "llvmlite")
