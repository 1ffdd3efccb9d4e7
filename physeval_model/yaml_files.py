"""Reading the YAML files that users type."""

from pathlib import Path
from typing import Any, TypeVar

import yaml
from pydantic import TypeAdapter, ValidationError

from physeval_model.errors import InputError

T = TypeVar("T")


def read_yaml(path: Path, schema: type[T]) -> T:
    """The file's first document, checked against a pydantic model or a type. Errors name the file and the key."""
    try:
        # `ros2 topic echo` ends each message with `---`, which begins another document.
        content: Any = next(yaml.safe_load_all(path.read_bytes()), None)
        return TypeAdapter(schema).validate_python(content)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    except yaml.YAMLError as error:
        raise InputError(f"{path} is not valid YAML: {error}") from error
    except ValidationError as error:
        faults = (f"{'.'.join(map(str, e['loc'])) or 'top level'}: {e['msg']}" for e in error.errors())
        raise InputError(f"{path}: {'; '.join(faults)}.") from error
