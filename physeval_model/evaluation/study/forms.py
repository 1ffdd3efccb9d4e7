"""The forms that a user's policy may take, and the forms that its answers may take."""

import functools
import importlib
import inspect
import sys
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import torch

from physeval_model.errors import InputError
from physeval_model.evaluation.study.entrants import Entrant
from physeval_model.robot.robot import Robot
from physeval_model.world import MAX_CHUNK_STEPS, Chunk, Observation

Act = Callable[[Observation], Any]


def load(entrant: Entrant) -> Any:
    sys.path.insert(0, str(entrant.root))
    if not entrant.is_bundled and entrant.module in sys.modules and (entrant.root / f"{entrant.module}.py").is_file():
        # A file such as `random.py` would otherwise give way to the library of that name.
        del sys.modules[entrant.module]
    return functools.reduce(getattr, entrant.attribute.split("."), importlib.import_module(entrant.module))


def begin(named: Any, entrant: Entrant, offered: Mapping[str, Any]) -> Act:
    """What answers for one episode. A callable is given its arguments, and whichever of `offered` it names."""
    if not inspect.isclass(named) and (hasattr(named, "act") or not callable(named)):
        if entrant.checkpoint or entrant.arguments:
            raise InputError("An object takes no checkpoint or arguments. Name its class, or a function that makes it.")
        return _acting(named)
    parameters = inspect.signature(named).parameters
    given = {name: value for name, value in offered.items() if name in parameters} | entrant.arguments
    if entrant.checkpoint is not None:
        given["checkpoint"] = entrant.checkpoint
    first = next(iter(parameters.values()), None)
    if inspect.isclass(named) or first is None or first.name in given or not _awaits_observation(first):
        return _acting(named(**given))
    return functools.partial(_acting(named), **given)


def _awaits_observation(parameter: inspect.Parameter) -> bool:
    is_required = parameter.default is parameter.empty and parameter.kind != parameter.VAR_KEYWORD
    return is_required or parameter.name.startswith("obs")


def _acting(policy: Any) -> Act:
    if not callable(act := getattr(policy, "act", None) or policy):
        raise InputError(f"A policy must be callable or have an `act` method, and {policy!r:.80} has neither.")
    if hasattr(policy, "reset"):
        policy.reset()
    return act


def as_chunk(answer: Any, robot: Robot, held: np.ndarray) -> Chunk:
    """Joints that a mapping leaves out keep their `held` targets."""
    if isinstance(answer, Mapping):
        columns = robot.joint_indices(list(answer), "The policy")
        given = np.column_stack(np.broadcast_arrays(*map(_numbers, answer.values()))) if answer else np.empty((0, 0))
        chunk = np.tile(held, (len(given), 1))
        chunk[:, columns] = given
    else:
        chunk = _numbers(answer)
        chunk = np.atleast_2d(chunk) if chunk.size else np.empty((0, len(held)))
    if chunk.ndim != 2 or chunk.shape[1] != len(held):
        raise InputError(
            f"The policy returned shape {_numbers(answer).shape}; it needs ({len(held)},) or (steps, {len(held)}), "
            f"for {', '.join(robot.joint_names)}."
        )
    if len(chunk) > MAX_CHUNK_STEPS:
        raise InputError(f"The policy returned {len(chunk):,} steps, and the limit is {MAX_CHUNK_STEPS:,}.")
    # In single precision, as an episode's file keeps it, so that a replay is exact.
    with np.errstate(over="ignore"):
        chunk = chunk.astype(np.float32)
    if len(bad := np.argwhere(~np.isfinite(chunk))):
        raise InputError(f"The policy returned {chunk[tuple(bad[0])]} for {robot.joint_names[bad[0, 1]]}.")
    return chunk


def _numbers(values: Any) -> np.ndarray:
    try:
        return np.asarray(values.detach().cpu().double() if torch.is_tensor(values) else values, float)
    except (TypeError, ValueError) as error:
        raise InputError(f"The policy returned {values!r:.80}, which is not joint targets.") from error
