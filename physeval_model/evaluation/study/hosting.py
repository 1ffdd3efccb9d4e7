"""A policy's own process. It is sent joints and the images that it asks for, and nothing else of the world."""

import os
import random
import threading
import traceback
from collections.abc import Sequence
from multiprocessing.connection import Connection
from typing import Any

import numpy as np
import torch

from physeval_model.errors import InputError
from physeval_model.evaluation.study import forms
from physeval_model.evaluation.study.entrants import Entrant
from physeval_model.evaluation.study.jobs import Address
from physeval_model.robot.robot import Robot
from physeval_model.tasks import Task
from physeval_model.world import Chunk, Observation, Size, View


class Sight(Observation):
    """An observation that can only ask for its views to be drawn."""

    def __init__(self, host: "Host", turn: int, step: int, joints: np.ndarray) -> None:
        self._host, self._episode, self._turn = host, host.episode, turn
        self.step, self.time_s, self.joints = step, step * host.robot.period_s, joints
        self.joint_names, self.instruction = host.robot.joint_names, host.instruction

    def views(self, cameras: Sequence[str] | None = None, size: Size | None = None) -> dict[str, View]:
        names = list(self._host.robot.select_cameras([cameras] if isinstance(cameras, str) else cameras, None))
        if size is not None:
            if len(size) != 2 or not all(0 < side <= 4096 and side == int(side) for side in size):
                raise InputError(f"A view's size is a width and a height, each from 1 to 4096 pixels, not {size}.")
            size = int(size[0]), int(size[1])
        return self._host.draw(self._episode, self._turn, names, size)


class Host:
    """Answers each request with ("done", result) or ("error", words), after any number of ("draw", what)."""

    def __init__(self, connection: Connection, robot: Robot, device: str) -> None:
        self._connection, self.robot, self._device = connection, robot, device
        self.episode, self.instruction = 0, ""
        self._named: Any = None
        self._acting, self._lock = False, threading.Lock()

    def serve(self) -> None:
        while True:
            request, arguments = self._connection.recv()
            try:
                answer = "done", getattr(self, request)(*arguments)
            except Exception as error:
                answer = "error", _explained(error)
            with self._lock:
                self._acting = False
                self._connection.send(answer)

    def load(self, entrant: Entrant) -> None:
        os.chdir(entrant.folder)
        _seed(0)
        self._entrant, self._named = entrant, forms.load(entrant)

    def begin(self, task: Task, seed: int, address: Address | None) -> None:
        self.episode, self.instruction = self.episode + 1, task.instruction
        self._held: np.ndarray | None = None
        offered = dict(robot=self.robot, task=task, instruction=task.instruction, seed=seed, device=self._device)
        offered |= address._asdict() if address else {}
        _seed(seed)
        self._act = forms.begin(self._named, self._entrant, offered)
        # Again, for a factory that caches its network draws random numbers only the first time.
        _seed(seed)

    def act(self, turn: int, step: int, joints: np.ndarray) -> Chunk | None:
        self._acting, self._held = True, joints.copy() if self._held is None else self._held
        if (answer := self._act(Sight(self, turn, step, joints))) is None:
            return None
        chunk = forms.as_chunk(answer, self.robot, self._held)
        self._held = chunk[-1] if len(chunk) else self._held
        return chunk

    def draw(self, episode: int, turn: int, cameras: list[str], size: Size | None) -> dict[str, View]:
        with self._lock:
            if episode != self.episode or not self._acting:
                raise InputError("An observation draws only while the policy is acting, and only in its own episode.")
            self._connection.send(("draw", (turn, cameras, size)))
            return self._connection.recv()


def _seed(seed: int) -> None:
    random.seed(seed)
    np.random.seed(seed)
    torch.manual_seed(seed)


def _explained(error: Exception) -> str:
    if isinstance(error, InputError):
        return str(error)
    frame = traceback.extract_tb(error.__traceback__)[-1]
    place = "" if frame.filename.startswith((os.path.dirname(__file__), "<")) else f" ({frame.filename}:{frame.lineno})"
    return f"The policy raised {type(error).__name__}: {error!s:.1000}{place}"
