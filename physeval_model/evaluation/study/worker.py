"""A worker: a process with one core or one GPU, which does one job at a time."""

import contextlib
import gc
import os
import subprocess
import sys
import threading
from collections.abc import Iterator
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from typing import Protocol, TypeAlias

import cv2

from physeval_model.errors import InputError
from physeval_model.evaluation.study.episodes import Player
from physeval_model.evaluation.study.hosting import Host
from physeval_model.evaluation.study.isolation import ending
from physeval_model.evaluation.study.jobs import Batch, Demonstration, Failure, Photograph, Played, Rehearsed, Setting
from physeval_model.evaluation.study.nursery import Nursery
from physeval_model.processes import ONE_THREAD
from physeval_model.robot.robot import Robot
from physeval_model.world import Start

Job: TypeAlias = Batch | Photograph | Demonstration
Event: TypeAlias = Played | Start | Rehearsed | Failure
GPUS = "CUDA_VISIBLE_DEVICES"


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
        self._process: subprocess.Popen | None = None

    def is_ready(self) -> bool:
        return True

    def submit(self, job: Job) -> None:
        if self._process is None:
            self._begin()
        # If it is dead, `next_event` says so.
        with contextlib.suppress(ConnectionError):
            self._connection.send(job)

    def next_event(self) -> Event | None:
        if (process := self._process) is None:
            return None
        try:
            return self._connection.recv()
        except (EOFError, OSError):
            self.close()
            return Failure(f"The worker's process {ending(process.wait())}.")

    def close(self) -> None:
        process, self._process = self._process, None
        if process is not None and process.stdin:
            process.stdin.close()
            process.wait()

    def _begin(self) -> None:
        self._connection, theirs = Pipe()
        users = {**os.environ, **({GPUS: self._gpu} if self._gpu else {})}
        environment = {
            **users,
            **ONE_THREAD,
            "PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path)),
            "PYTHONHASHSEED": "0",
            "PYTHONUNBUFFERED": "1",
            # Python trusts compiled files by the second, and would miss a quick edit that the policy's hash has seen.
            "PYTHONDONTWRITEBYTECODE": "1",
        }
        with theirs:
            # Not multiprocessing, which would run the caller's script again. What policies print goes to stderr.
            self._process = subprocess.Popen(
                [sys.executable, "-m", __name__, str(theirs.fileno())],
                stdin=subprocess.PIPE,
                stdout=2,
                env=environment,
                pass_fds=[theirs.fileno()],
                start_new_session=True,
            )
        self._connection.send((self._setting, "cuda" if self._gpu else "cpu", users))


def serve(connection: Connection) -> None:
    lifeline = os.dup(0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    cv2.setNumThreads(0)
    setting, device, users_environment = connection.recv()
    robot = Robot(setting.profile)
    gc.freeze()
    nursery = Nursery(lambda policy_end: Host(policy_end, robot, device).serve(), connection)
    threading.Thread(target=_end_with, args=(lifeline,), daemon=True).start()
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


def _end_with(lifeline: int) -> None:
    """The pipe closes when the study does, however that ends."""
    os.read(lifeline, 1)
    os._exit(0)


if __name__ == "__main__":
    with contextlib.suppress(EOFError, ConnectionError):
        serve(Connection(int(sys.argv[1])))
