"""Work whose cost a user's file decides. It runs in a process of its own, with little memory and time."""

import contextlib
import importlib
import json
import resource
import subprocess
import sys
from collections.abc import Callable
from typing import Any

from physeval_model.errors import InputError

MOST_SECONDS = 20
MOST_MEMORY_BYTES = 2**30
_PROGRAM = f"import sys; sys.path[:] = sys.argv[1:]; from {__name__} import _serve; _serve()"
_TOO_LARGE = f"it takes more than {MOST_MEMORY_BYTES / 2**30:g} GB of memory, which is the limit"


def call_bounded(function: Callable[..., Any], *arguments: Any) -> Any:
    """Arguments and result pass as JSON. An InputError is a clause, for the caller to complete."""
    request = json.dumps([function.__module__, function.__name__, arguments])
    command = [sys.executable, "-c", _PROGRAM, *map(str, sys.path)]
    try:
        done = subprocess.run(command, input=request, capture_output=True, text=True, timeout=MOST_SECONDS)
    except subprocess.TimeoutExpired as error:
        raise InputError(f"it takes more than {MOST_SECONDS:g} s, which is the limit") from error
    if done.returncode:
        # A compiled library aborts when it is refused memory.
        raise InputError(_TOO_LARGE if done.returncode < 0 else done.stderr.strip().rpartition("\n")[2].rstrip("."))
    return json.loads(done.stdout)


def _serve() -> None:
    module, name, arguments = json.load(sys.stdin)
    function = getattr(importlib.import_module(module), name)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with contextlib.suppress(ValueError):  # a lower limit is in force already
        resource.setrlimit(resource.RLIMIT_AS, (MOST_MEMORY_BYTES, MOST_MEMORY_BYTES))
    try:
        with contextlib.redirect_stdout(sys.stderr):
            result = function(*arguments)
    except (InputError, MemoryError) as error:
        sys.exit(_TOO_LARGE if isinstance(error, MemoryError) else " ".join(str(error).split()))
    json.dump(result, sys.stdout)
