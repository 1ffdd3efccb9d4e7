"""Loading the node's libraries and kernels, which is most of its start."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import ModuleType
from typing import TYPE_CHECKING

from physeval_model.processes import uncollected

if TYPE_CHECKING:
    from physeval_model.world import Observation, World

UNUSED = "pytorch_kinematics.ik", "pytorch_kinematics.mjcf"
"""Their package imports them unasked, and they import Matplotlib and MuJoCo: a sixth of the start."""


@contextmanager
def quick_loading() -> Iterator[None]:
    """Only for a process that runs no user's code, which might want what is left out."""
    for name in UNUSED:
        sys.modules.setdefault(name, ModuleType(name))
    with uncollected():
        yield


def warmed_up(world: "World", reset: Callable[[], "Observation"]) -> "Observation":
    """The first observation. On a first run a step's kernels are compiled now, and not while a policy waits."""
    from physeval_model.geometry.kernel_cache import KernelCache

    first = reset()
    if not KernelCache.was_cold:
        return first
    world.step([first.joints[None].repeat(world.stride, axis=0)])[0][-1].views()
    return reset()
