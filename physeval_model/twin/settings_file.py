"""The settings that a folder was made with. Work in it goes on only with the same ones."""

from pathlib import Path

import yaml
from pydantic import BaseModel

from physeval_model.errors import InputError
from physeval_model.whole_files import write_whole
from physeval_model.yaml_files import read_yaml


def write_settings(settings: BaseModel, path: Path) -> None:
    write_whole(path, yaml.safe_dump(settings.model_dump(mode="json"), sort_keys=False).encode())


def check_unchanged(settings: BaseModel, path: Path, made: str) -> None:
    """`made` begins the error, as in "OUT was collected"."""
    if changes := [
        f"{key} {value}" for key, value in read_yaml(path, type(settings)) if value != getattr(settings, key)
    ]:
        raise InputError(f"{made} with {', '.join(changes)}. Give the same, or another folder.")


def check_empty(out: Path, kind: str) -> None:
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise InputError(f"{out} exists, and is not a {kind} to resume. Give a new or empty folder.")
