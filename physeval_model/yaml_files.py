"""Reading the text files that users type, most of them YAML."""

import io
import json
from pathlib import Path
from typing import Any, TypeVar

import yaml
from pydantic import TypeAdapter, ValidationError

from physeval_model.errors import InputError

T = TypeVar("T")

MOST_YAML_BYTES = 2**20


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
    """UTF-8, 16 or 32. Other encodings differ from UTF-8 only in comments and titles, where it does no harm."""
    data = read_bytes(path, most_bytes)
    # Text that was copied from a web page has no-break spaces.
    return data.decode(json.detect_encoding(data), "replace").replace("\xa0", " ")


class _Loader(yaml.SafeLoader):
    """PyYAML lets the last of two equal keys win, which would drop a pasted camera or joint without a word."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key in (key for key, _ in node.value if isinstance(key, yaml.ScalarNode)):
            if key.value in seen:
                raise yaml.MarkedYAMLError(problem=f"'{key.value}' is given twice", problem_mark=key.start_mark)
            seen.add(key.value)
        return super().construct_mapping(node, deep)


def read_yaml(path: Path, schema: type[T]) -> T:
    """The file's first document, checked against a pydantic model or a type. Errors name the file and the key."""
    stream = io.StringIO(read_text(path, MOST_YAML_BYTES))
    stream.name = path.name
    try:
        # `ros2 topic echo` ends each message with `---`, which begins another document.
        content: Any = next(yaml.load_all(stream, _Loader), None)
        if content is None:
            raise InputError(f"{path} is empty.")
        return TypeAdapter(schema).validate_python(content)
    except yaml.YAMLError as error:
        hint = ". Indent with spaces, not tabs." if "'\\t'" in str(error) else ""
        raise InputError(f"{path} is not valid YAML: {' '.join(str(error).split())}{hint}") from error
    except ValidationError as error:
        faults = (f"{'.'.join(map(str, e['loc'])) or 'top level'}: {e['msg']}" for e in error.errors())
        raise InputError(f"{path}: {'; '.join(faults)}.") from error
