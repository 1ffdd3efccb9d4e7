"""Keeping workers busy, here or on a cluster."""

import contextlib
import math
import os
import queue
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Literal

import torch

from physeval_model.errors import InputError
from physeval_model.evaluation.study.cluster import own_host, ray_workers
from physeval_model.evaluation.study.jobs import LOOPBACK, Failure, Setting
from physeval_model.evaluation.study.worker import GPUS, Event, Job, LocalWorker, Worker
from physeval_model.processes import usable_cores


@dataclass(frozen=True)
class Resources:
    """Where episodes run."""

    workers: int | None = None
    """By default one for each GPU, or for each core where no GPU is used."""
    device: Literal["cpu", "cuda"] | None = None
    """By default `cuda` where there is a GPU."""
    ray: str | None = None
    """A cluster's address."""


class Pool(contextlib.ExitStack):
    """Nothing is started or connected to until there is a job."""

    def __init__(self, setting: Setting, resources: Resources) -> None:
        super().__init__()
        self._setting, self._resources = setting, resources
        self._workers: list[Worker] | None = None

    def host(self) -> str:
        """This machine, as the workers know it."""
        return own_host() if self._resources.ray and self._all() else LOOPBACK

    def size(self) -> int:
        return len(self._all())

    def run(self, next_job: Callable[[], Job | None], cores: int = 1) -> Iterator[tuple[Job, Event | None]]:
        """Each job's events as they come, and None when it is over. Ends when nothing runs and there is no next job.

        Unless the number of workers was chosen, only as many jobs run at once as can have `cores` each.
        """
        is_chosen = cores == 1 or self._resources.workers or self._resources.ray
        most = math.inf if is_chosen else max(1, usable_cores() // cores)
        events: queue.SimpleQueue[tuple[Worker, Job, Event | Exception | None]] = queue.SimpleQueue()
        busy: set[Worker] = set()
        waiting = None
        while True:
            # As late as possible, for what a job holds depends on how the last ones went.
            if not waiting and (not busy or self._idle(busy, most)) and not (waiting := next_job()) and not busy:
                return
            if waiting and (worker := self._idle(busy, most)):
                busy.add(worker)
                threading.Thread(target=_relay, args=(worker, waiting, events), daemon=True).start()
                waiting = None
                continue
            with contextlib.suppress(queue.Empty):
                worker, job, event = events.get(timeout=0.5)
                if isinstance(event, Exception):
                    raise event
                if event is None:
                    busy.remove(worker)
                elif isinstance(event, Failure) and event.is_lost:
                    self._all().remove(worker)
                    if not self._all():
                        raise InputError(f"No worker is left. {event.reason}")
                yield job, event

    def _idle(self, busy: set[Worker], most: float) -> Worker | None:
        if len(busy) >= most:
            return None
        return next((worker for worker in self._all() if worker not in busy and worker.is_ready()), None)

    def _all(self) -> list[Worker]:
        if self._workers is None:
            count, device, address = self._resources.workers, self._resources.device, self._resources.ray
            if address:
                self._workers = self.enter_context(ray_workers(address, self._setting, count, device))
            else:
                self._workers = [LocalWorker(self._setting, gpu) for gpu in local_gpus(count, device)]
            for worker in self._workers:
                self.callback(worker.close)
        return self._workers


def local_gpus(count: int | None, device: str | None) -> list[str | None]:
    """Each worker's GPU, by the name that CUDA knows it by."""
    found = 0 if device == "cpu" else torch.cuda.device_count()
    if not found:
        if device == "cuda":
            raise InputError("Device 'cuda' was asked for, but torch finds no GPU.")
        return [None] * (count or usable_cores())
    names = os.environ[GPUS].split(",") if GPUS in os.environ else list(map(str, range(found)))
    return [names[index % found] for index in range(count or found)]


def _relay(worker: Worker, job: Job, events: queue.SimpleQueue) -> None:
    try:
        worker.submit(job)
        while (event := worker.next_event()) is not None:
            events.put((worker, job, event))
        events.put((worker, job, None))
    except Exception as error:
        events.put((worker, job, error))
