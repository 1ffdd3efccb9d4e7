"""Reading the text files that users type, most of them YAML."""

import io
import json
from pathlib import Path
from typing import Any, TypeVar

import yaml
from pydantic import TypeAdapter, ValidationError

from physeval_model import yaml_loader
from physeval_model.errors import InputError

T = TypeVar("T")

MOST_YAML_BYTES = yaml_loader.MOST_BYTES
MOST_FAULTS = 10


def read_bytes(path: Path, most_bytes: int) -> bytes:
    try:
        with path.open("rb") as file:
            data = file.read(most_bytes + 1)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    if len(data) > most_bytes:
        raise InputError(f"{path} is larger than {most_bytes / 2**20:g} MB, which is the limit.")
    return data


def read_text(path: Path, most_bytes: int) -> str:
    """UTF-8, 16 or 32. The letters of other encodings become U+FFFD, which does no harm in a comment."""
    data = read_bytes(path, most_bytes)
    # Text that was copied from a web page has no-break spaces.
    return data.decode(json.detect_encoding(data), "replace").replace("\xa0", " ")


def read_yaml(path: Path, schema: type[T], echoed: bool = False) -> T:
    """Checked against a pydantic model or a type. Errors name the file and the key.

    With `echoed`, only the first document is read: `ros2 topic echo` ends each message with `---`.
    """
    stream = io.StringIO(read_text(path, MOST_YAML_BYTES))
    stream.name = path.name
    try:
        documents = (content for content in yaml.load_all(stream, yaml_loader.Loader) if content is not None)
        if (content := next(documents, None)) is None:
            raise InputError(f"{path} is empty.")
        if not echoed and next(documents, None) is not None:
            raise InputError(f"{path} goes on after a line `---`, which ends a document in YAML. Remove that line.")
        return TypeAdapter(schema).validate_python(content)
    except yaml_loader.Refusal as error:
        assert error.problem_mark
        raise InputError(f"{path}: {error.problem}, on line {error.problem_mark.line + 1}.") from error
    except yaml.YAMLError as error:
        hint = ". Indent with spaces, not tabs." if "'\\t'" in str(error) else ""
        raise InputError(f"{path} is not valid YAML: {' '.join(str(error).split())}{hint}") from error
    except ValidationError as error:
        raise InputError(f"{path}: {faults(error)}.") from error


def faults(error: ValidationError) -> str:
    """On one line, each with its key."""
    more = [f"and {error.error_count() - MOST_FAULTS:,} more"] * (error.error_count() > MOST_FAULTS)
    return "; ".join([*map(_fault, error.errors()[:MOST_FAULTS]), *more])


def _fault(details: Any) -> str:
    given, message = details["input"], details["msg"]
    if message.startswith("Input should") and not isinstance(given, dict | list):
        message += ", not empty" if given is None else f", not {given!r:.40}"
    return f"{'.'.join(map(str, details['loc'])) or 'top level'}: {message}"
