"""Running jobs in worker processes, each with one thread."""

import contextlib
import itertools
import multiprocessing
import os
import signal
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from typing import Any, TypeVar

import cv2

Result = TypeVar("Result")

THREADS = "OMP_NUM_THREADS"
ONE_THREAD = {
    **dict.fromkeys((THREADS, "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS"), "1"),
    "LP_NUM_THREADS": "0",  # Mesa then draws on the calling thread
}


def usable_cores() -> int:
    """The cores that this process may run on, or `OMP_NUM_THREADS` if that is fewer."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(cores, int(os.environ.get(THREADS, "").partition(",")[0] or cores))


def in_processes(
    work: Callable[..., Result],
    jobs: Iterable[tuple[Any, ...]],
    workers: int | None = None,
    seconds: float | None = None,
) -> Iterator[Result]:
    """Begin `work(*job)` for the jobs in order, and yield the results as they come. None is begun after `seconds`."""
    deadline = time.monotonic() + (float("inf") if seconds is None else seconds)
    waiting, workers = iter(jobs), workers or usable_cores()
    running: set[Future[Result]] = set()
    # Spawned, because neither OpenGL nor torch survives a fork.
    with _environment(ONE_THREAD), ProcessPoolExecutor(workers, multiprocessing.get_context("spawn"), _begin) as pool:
        while True:
            room = 2 * workers - len(running) if time.monotonic() < deadline else 0
            running |= {pool.submit(work, *job) for job in itertools.islice(waiting, room)}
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


def _begin() -> None:
    cv2.setNumThreads(1)
    # Ctrl-C is the parent's to handle.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
