"""Running jobs in worker processes, each with one thread."""

import contextlib
import functools
import gc
import itertools
import multiprocessing
import os
import pickle
import signal
import threading
import time
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from typing import Any, TypeVar

Result = TypeVar("Result")

THREADS = "OMP_NUM_THREADS"
ONE_THREAD = {
    **dict.fromkeys((THREADS, "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS"), "1"),
    "LP_NUM_THREADS": "0",  # Mesa then draws on the calling thread
}
_pickled_work = b""


def usable_cores() -> int:
    """The cores that this process may run on, or `OMP_NUM_THREADS` if that is fewer."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(cores, int(os.environ.get(THREADS, "").partition(",")[0] or cores))


@contextlib.contextmanager
def uncollected() -> Iterator[None]:
    """For loading libraries. They leave next to no garbage, yet searching them for it takes a sixth of the time."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def in_processes(
    work: Callable[..., Result],
    jobs: Iterable[tuple[Any, ...]],
    workers: int | None = None,
    seconds: float | None = None,
    fresh: bool = False,
) -> Generator[Result, None, None]:
    """Begin `work(*job)` for the jobs in order, and yield the results as they come. None is begun after `seconds`.

    Each worker gets one copy of `work`, which may keep things from job to job. With one worker or one job, this process
    does the work itself, unless that needs a `fresh` one.
    """
    deadline = time.monotonic() + (float("inf") if seconds is None else seconds)
    rest = iter(jobs)
    first = list(itertools.islice(rest, workers or usable_cores()))
    waiting = itertools.takewhile(lambda _: time.monotonic() < deadline, itertools.chain(first, rest))
    if len(first) > 1 or (first and fresh):
        yield from _in_pool(work, waiting, len(first))
    else:
        yield from itertools.starmap(work, waiting)


def _in_pool(work: Callable[..., Result], waiting: Iterator[tuple[Any, ...]], workers: int) -> Iterator[Result]:
    # Spawned, because neither OpenGL nor torch survives a fork.
    context = multiprocessing.get_context("spawn")
    running: set[Future[Result]] = set()
    with _environment(ONE_THREAD), ProcessPoolExecutor(workers, context, _begin, (pickle.dumps(work),)) as pool:
        while True:
            running |= {pool.submit(_do, job) for job in itertools.islice(waiting, 2 * workers - len(running))}
            if not running:
                return
            done, running = wait(running, return_when=FIRST_COMPLETED)
            for future in done:
                yield future.result()


@contextlib.contextmanager
def _environment(values: Mapping[str, str]) -> Iterator[None]:
    """Libraries read their thread counts when they load, which in a worker is before any of our code runs."""
    before = {name: os.environ[name] for name in values if name in os.environ}
    os.environ.update(values)
    try:
        yield
    finally:
        for name in values:
            del os.environ[name]
        os.environ.update(before)


def _begin(work: bytes) -> None:
    import cv2

    global _pickled_work
    _pickled_work = work
    cv2.setNumThreads(1)
    # Ctrl-C is the parent's to handle.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _do(job: tuple[Any, ...]) -> Any:
    return _work()(*job)


@functools.cache
def _work() -> Callable[..., Any]:
    """Opened with the first job, since an error there reaches the parent, and one in `_begin` only breaks the pool."""
    return pickle.loads(_pickled_work)


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
