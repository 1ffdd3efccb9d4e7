"""Workers on a Ray cluster. Each actor keeps a local worker on its node, so episodes run as they do without Ray."""

import contextlib
import logging
import os
from collections.abc import Iterator
from typing import Any

from physeval_model.errors import InputError
from physeval_model.evaluation.study.jobs import Failure, Setting
from physeval_model.evaluation.study.worker import GPUS, Event, Job, LocalWorker, Worker


class _OnNode(LocalWorker):
    def __init__(self, setting: Setting, has_gpu: bool) -> None:
        super().__init__(setting, os.environ[GPUS] if has_gpu else None)


class RayWorker:
    def __init__(self, setting: Setting, has_gpu: bool) -> None:
        import ray

        self._ray = ray
        options = {"num_cpus": 1, "num_gpus": int(has_gpu), "scheduling_strategy": "SPREAD"}
        actor: Any = ray.remote(_OnNode).options(**options).remote(setting, has_gpu)
        self._actor, self._placed = actor, actor.__ray_ready__.remote()
        self._lost: Failure | None = None

    def is_ready(self) -> bool:
        return bool(self._ray.wait([self._placed], timeout=0)[0])

    def submit(self, job: Job) -> None:
        self._call("submit", job)

    def next_event(self) -> Event | None:
        event = None if self._lost else self._call("next_event")
        lost, self._lost = self._lost, None
        return lost or event

    def close(self) -> None:
        self._ray.kill(self._actor)

    def _call(self, method: str, *arguments: object) -> Event | None:
        try:
            return self._ray.get(getattr(self._actor, method).remote(*arguments))
        except self._ray.exceptions.RayError as error:
            self._lost = Failure(f"A Ray worker was lost: {' '.join(str(error).split())[-400:]}", is_lost=True)
            return None


@contextlib.contextmanager
def ray_workers(address: str, setting: Setting, count: int | None, device: str | None) -> Iterator[list[Worker]]:
    """By default one for each GPU of the cluster, or for each core if it has none."""
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    import ray

    with contextlib.ExitStack() as stack:
        if not ray.is_initialized():
            try:
                ray.init(address, logging_level=logging.WARNING, log_to_driver=False)
            except (OSError, ValueError, RuntimeError) as error:
                raise InputError(f"Cannot reach a Ray cluster at '{address}': {error}") from error
            stack.callback(ray.shutdown)
        resources = ray.cluster_resources()
        has_gpu = device == "cuda" or (device is None and "GPU" in resources)
        if not (room := int(resources.get("GPU" if has_gpu else "CPU", 0))):
            raise InputError(f"The Ray cluster at '{address}' has no {'GPU' if has_gpu else 'CPU'}.")
        yield [RayWorker(setting, has_gpu) for _ in range(min(count or room, room))]


def own_host() -> str:
    """This machine's address in the cluster that it has joined."""
    import ray

    return ray.util.get_node_ip_address()
