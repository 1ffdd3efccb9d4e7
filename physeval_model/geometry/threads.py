"""How Numba kernels are compiled, and the threads that run them."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from typing import Any, TypeVar

import numba

from physeval_model.geometry.kernel_cache import KernelCache
from physeval_model.processes import usable_cores

Job = TypeVar("Job")
Result = TypeVar("Result")

# Every fast-math flag but those that assume there is no inf or NaN.
_FAST_MATH = {"nsz", "arcp", "contract", "afn", "reassoc"}
_OPTIONS: dict[str, Any] = {"fastmath": _FAST_MATH, "error_model": "numpy"}
# These cannot allocate. In return they count no references, which threads would contend for in inner loops.
_BARE: dict[str, Any] = {**_OPTIONS, "_nrt": False}


def _cached(options: dict[str, Any], function: Callable[..., Any]) -> Any:
    compiled = numba.njit(nogil=True, **options)(function)
    if not numba.config.DISABLE_JIT:  # type: ignore[attr-defined]
        compiled._cache = KernelCache(compiled)
    return compiled


kernel, bare_kernel = partial(_cached, _OPTIONS), partial(_cached, _BARE)
inlined = numba.njit(forceinline=True, **_BARE)
# Python cannot call these, so they compile sooner.
_INNER: dict[str, Any] = {**_BARE, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
inner = numba.njit(forceinline=True, **_INNER)


def in_parallel(work: Callable[[Job], Result], jobs: Iterable[Job]) -> list[Result]:
    """`map` on all cores. The caller takes the jobs that no thread has begun, so calls may nest."""
    jobs = list(jobs)
    if len(jobs) < 2 or usable_cores() < 2:
        return [work(job) for job in jobs]
    futures = [_pool(os.getpid()).submit(work, job) for job in jobs]
    own = {index: work(jobs[index]) for index in reversed(range(len(jobs))) if futures[index].cancel()}
    return [own[index] if index in own else future.result() for index, future in enumerate(futures)]


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """Threads do not survive a fork, so each process has a pool of its own."""
    return ThreadPoolExecutor(usable_cores() - 1, thread_name_prefix=f"physeval-{process}")
