"""Expanding xacro, in a process of its own, so that a macro that never ends can be stopped."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from physeval_model.bounded import call_bounded
from physeval_model.errors import InputError
from physeval_model.robot.packages import package_folders


def expand(text: str, path: Path, arguments: Mapping[str, object], folders: Sequence[Path]) -> str:
    """Includes are relative to `path`, and `$(find …)` seeks beside and above `folders` too."""
    spelled = {name: str(value).lower() if isinstance(value, bool) else str(value) for name, value in arguments.items()}
    return call_bounded(_expanded, text, str(path), spelled, list(map(str, folders)))


def _find(name: str, folders: Sequence[Path]) -> str:
    sought = []
    for folder in package_folders(name, folders):
        if folder.is_dir():
            return str(folder)
        sought.append(str(folder))
    raise InputError(f"its package '{name}' was not found. Source its workspace. Sought: {', '.join(sought)}")


def _expanded(text: str, path: str, arguments: dict[str, str], folders: list[str]) -> str:
    import xacro
    from xacro import substitution_args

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
        if isinstance(cause, InputError | MemoryError):
            raise cause from None
        if isinstance(cause, substitution_args.ArgException):
            message = f"its argument '{cause}' has no value. Give one in the profile's xacro_arguments"
        elif isinstance(cause, RecursionError):
            message = "a macro or an include calls itself without end"
        else:
            message = f"{error}, in {(xacro.filestack or [path])[-1]}"
        raise InputError(message) from error
    return document.documentElement.toxml()
