"""Saying which optional package a command lacks."""

from importlib.util import find_spec

from physeval_model.errors import InputError


def require(command: str, *packages: str) -> None:
    if missing := [package for package in packages if find_spec(package) is None]:
        raise InputError(f"`physeval {command}` needs {' and '.join(missing)}: pip install {' '.join(missing)}")
