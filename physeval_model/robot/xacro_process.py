"""Expanding xacro. It runs as a process of its own, so that a macro that never ends can be stopped."""

import json
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from physeval_model.errors import InputError
from physeval_model.robot.packages import package_folders

MOST_SECONDS = 20


def expand(text: str, path: Path, arguments: Mapping[str, object], folders: Sequence[Path]) -> str:
    """Includes are relative to `path`, and `$(find …)` seeks beside and above `folders` too."""
    spelled = {name: str(value).lower() if isinstance(value, bool) else str(value) for name, value in arguments.items()}
    request = json.dumps([text, str(path), spelled, list(map(str, folders))])
    try:
        done = subprocess.run(
            [sys.executable, "-m", __name__], input=request, capture_output=True, text=True, timeout=MOST_SECONDS
        )
    except subprocess.TimeoutExpired as error:
        raise InputError(f"expanding it takes more than {MOST_SECONDS:g} s, which is the limit") from error
    if done.returncode:
        raise InputError(done.stderr.strip().rpartition("\n")[2].rstrip(".") or "xacro was killed")
    return json.loads(done.stdout.splitlines()[-1])


def _find(name: str, folders: Sequence[Path]) -> str:
    sought = []
    for folder in package_folders(name, folders):
        if folder.is_dir():
            return str(folder)
        sought.append(str(folder))
    raise InputError(f"its package '{name}' was not found. Source its workspace. Sought: {', '.join(sought)}")


def _main() -> None:
    import xacro
    from xacro import substitution_args

    text, path, arguments, folders = json.load(sys.stdin)
    # xacro has no hook for this, and its own way needs a ROS install that has built the package.
    substitution_args._eval_dict["find"] = substitution_args._eval_find = lambda n: _find(n, list(map(Path, folders)))
    xacro.init_stacks(path)
    try:
        document = xacro.parse(text)
        xacro.process_doc(document, mappings=arguments)
    except Exception as error:  # its expressions are Python, and may raise anything
        cause: BaseException = error
        while isinstance(inner := getattr(cause, "exc", None), BaseException):
            cause = inner
        if isinstance(cause, substitution_args.ArgException):
            sys.exit(f"its argument '{cause}' has no value. Give one in the profile's xacro_arguments")
        if isinstance(cause, RecursionError):
            sys.exit("a macro or an include calls itself without end")
        message = str(cause) if isinstance(cause, InputError) else f"{error}, in {(xacro.filestack or [path])[-1]}"
        sys.exit(" ".join(message.split()))
    print("\n" + json.dumps(document.documentElement.toxml()))


if __name__ == "__main__":
    _main()
