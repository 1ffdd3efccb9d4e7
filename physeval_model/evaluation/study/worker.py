"""A worker: a process with one core or one GPU, which does one job at a time."""

import contextlib
import gc
import os
import sys
from collections.abc import Iterator
from multiprocessing.connection import Connection
from multiprocessing.reduction import recv_handle, send_handle
from typing import Protocol, TypeAlias

import cv2

from physeval_model.errors import InputError
from physeval_model.evaluation.study.cradle import WORKER_VARIABLES, cradle, import_path
from physeval_model.evaluation.study.episodes import Player
from physeval_model.evaluation.study.hosting import Host
from physeval_model.evaluation.study.jobs import Batch, Demonstration, Failure, Photograph, Played, Rehearsed, Setting
from physeval_model.evaluation.study.nursery import Nursery, ending
from physeval_model.robot.robot import Robot
from physeval_model.world import Start

Job: TypeAlias = Batch | Photograph | Demonstration
Event: TypeAlias = Played | Start | Rehearsed | Failure
GPUS = "CUDA_VISIBLE_DEVICES"
STDOUT, STDERR = 1, 2


class Worker(Protocol):
    def is_ready(self) -> bool:
        """False while a cluster has no room for it."""

    def submit(self, job: Job) -> None: ...

    def next_event(self) -> Event | None:
        """None once the job is over. A failure is a job's last event."""

    def close(self) -> None: ...


class LocalWorker:
    """Its process begins with its first job, and again after it has died."""

    def __init__(self, setting: Setting, gpu: str | None) -> None:
        self._setting, self._gpu = setting, gpu
        self._pid: int | None = None

    def is_ready(self) -> bool:
        return True

    def submit(self, job: Job) -> None:
        # If it is dead, `next_event` says so.
        with contextlib.suppress(ConnectionError):
            if self._pid is None:
                self._begin()
            self._connection.send(job)

    def next_event(self) -> Event | None:
        if self._pid is None:
            return None
        try:
            return self._connection.recv()
        except (EOFError, OSError):
            return Failure(f"The worker's process {ending(self._end())}.")

    def close(self) -> None:
        self._end()

    def _end(self) -> int:
        pid, self._pid = self._pid, None
        return 0 if pid is None else self._cradle.end(pid)

    def _begin(self) -> None:
        self._cradle = cradle()
        self._pid, self._connection = self._cradle.fork()
        users = {**os.environ, **({GPUS: self._gpu} if self._gpu else {})}
        send_handle(self._connection, STDERR, self._pid)
        self._connection.send((self._setting, "cuda" if self._gpu else "cpu", users, os.getcwd(), import_path()))


def serve(connection: Connection) -> None:
    """A worker's life. The cradle may be older than the study, so what a new process would inherit is sent."""
    terminal = recv_handle(connection)
    # What policies print goes to stderr.
    for stream in STDOUT, STDERR:
        os.dup2(terminal, stream)
    os.close(terminal)
    setting, device, users_environment, folder, sys.path[:] = connection.recv()
    os.environ.clear()
    os.environ.update(users_environment | WORKER_VARIABLES | {"PYTHONPATH": os.pathsep.join(sys.path)})
    os.chdir(folder)
    cv2.setNumThreads(0)
    robot = Robot(setting.profile)
    gc.freeze()
    nursery = Nursery(lambda policy_end: Host(policy_end, robot, device).serve(), connection)
    player = Player(robot, setting, nursery, device, users_environment)
    while True:
        job = connection.recv()
        for event in _events(job, robot, player):
            connection.send(event)
        connection.send(None)
        # A scene's painter is in a reference cycle, and is too few objects for the collector to come by itself.
        gc.collect()


def _events(job: Job, robot: Robot, player: Player) -> Iterator[Event]:
    try:
        if isinstance(job, Batch):
            yield from player.play(job)
        elif isinstance(job, Demonstration):
            yield player.rehearse(job)
        else:
            from physeval_model.twin.starts import make_start

            yield make_start(robot, job.task, job.seed)
    except InputError as error:
        yield Failure(str(error), is_input=True)
    except Exception as error:
        yield Failure(f"{type(error).__name__}: {error}")
