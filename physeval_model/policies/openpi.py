"""A policy behind an openpi server, run as openpi's own client runs it: look, wait, execute part of the answer."""

import contextlib
import math
import os
import weakref
from string import Template
from typing import Any

import cv2
import numpy as np
from openpi_client.image_tools import resize_with_pad
from openpi_client.websocket_client_policy import WebsocketClientPolicy
from websockets.exceptions import WebSocketException

from physeval_model.errors import InputError
from physeval_model.policies.openpi_settings import LOOK_STEPS, OpenpiSettings
from physeval_model.robot.conventions import conventions
from physeval_model.robot.robot import Robot
from physeval_model.tasks import Task


class OpenpiPolicy:
    """One episode, on a connection of its own. `host` and `port` are those of a server that the study started."""

    def __init__(self, robot: Robot, task: Task, settings: dict[str, Any], host: str = "", port: int = 0) -> None:
        self._settings = stated = OpenpiSettings(**settings)
        self._period_s, self._names = robot.period_s, stated.joints or list(robot.joint_names)
        self._columns = robot.joint_indices(self._names, "openpi.joints")
        # A checkpoint has learned the numbers that the drivers report, which need not be the URDF's.
        scale = np.array([stated.scale.get(name, 1.0) for name in self._names])
        offset = np.array([stated.offset.get(name, 0.0) for name in self._names])
        wire_scale, wire_offset = (numbers[self._columns] for numbers in conventions(robot))
        self._scale, self._offset = scale * wire_scale, scale * wire_offset + offset
        prompt = stated.prompt[task.name] if isinstance(stated.prompt, dict) else stated.prompt
        self._prompt = prompt and Template(prompt).safe_substitute(INSTRUCTION=task.instruction, TASK=task.name)
        self._held: np.ndarray | None = None
        self._executed_s = 0.0
        self._address = stated.address or f"{host}:{port}"
        if host or self._address.removeprefix("ws://").startswith(("localhost:", "127.")):
            # websockets would send even these through the shell's proxy.
            os.environ["no_proxy"] = "*"
        self._client = self._connect()

    def act(self, observation: Any) -> dict[str, np.ndarray]:
        if self._held is None:
            self._held = observation.joints[self._columns]
        actions = (self._infer(self._request(observation)) - self._offset) / self._scale
        # Time that was spent waiting for this frame is taken off the latency, so that the pace is the robot's.
        begin_s = max(observation.time_s, self._executed_s + self._settings.latency_s)
        due_s = begin_s + np.arange(len(actions) + 1) / self._settings.rate_hz
        looks = max(1, math.ceil((due_s[-1] - observation.time_s) / (LOOK_STEPS * self._period_s) - 1e-6))
        times_s = observation.time_s + self._period_s * np.arange(1, looks * LOOK_STEPS + 1)
        knots = np.vstack([self._held, actions])
        self._held, self._executed_s = actions[-1], due_s[-1]
        return {name: np.interp(times_s, due_s, track) for name, track in zip(self._names, knots.T, strict=True)}

    def _connect(self) -> WebsocketClientPolicy:
        url = self._address if "://" in self._address else f"ws://{self._address}"
        while True:
            # While a server compiles its network for one worker, it greets no other and answers no ping.
            try:
                with contextlib.suppress(TimeoutError):
                    client = WebsocketClientPolicy(url)
                    client._ws.ping_timeout = None
                    weakref.finalize(self, client._ws.close)
                    return client
            except (OSError, WebSocketException) as error:
                raise InputError(f"No openpi server answers at {self._address}: {error}") from error

    def _request(self, observation: Any) -> dict[str, Any]:
        stated = self._settings
        views = observation.views(list(dict.fromkeys(stated.images.values())))
        images = {key: self._image(views[camera].rgb) for key, camera in stated.images.items()}
        return {
            **({stated.images_key: images} if stated.images_key else images),
            stated.state_key: self._scale * observation.joints[self._columns] + self._offset,
            **({} if self._prompt is None else {"prompt": self._prompt}),
        }

    def _image(self, rgb: np.ndarray) -> np.ndarray:
        """Made smaller from the camera's own size, as on the robot: drawn small, it would have other edges."""
        stated = self._settings
        if stated.resize == "pad":
            rgb = resize_with_pad(rgb, height=stated.size[1], width=stated.size[0])
        elif stated.resize == "stretch":
            rgb = cv2.resize(rgb, stated.size)
        image = rgb[..., ::-1] if stated.channels == "bgr" else rgb
        return image.transpose(2, 0, 1) if stated.layout == "chw" else image

    def _infer(self, request: dict[str, Any]) -> np.ndarray:
        try:
            answer = self._client.infer(request)
        except RuntimeError as error:
            raise InputError(f"The openpi server raised {str(error).strip().splitlines()[-1]:.1000}") from error
        except (OSError, WebSocketException) as error:
            raise InputError(f"The openpi server went away: {error}") from error
        if "actions" not in answer:
            raise InputError(f"The openpi server's answer has no 'actions', only {', '.join(map(str, answer))}.")
        actions, horizon = np.asarray(answer["actions"], float), self._settings.horizon
        width = len(self._names) + self._settings.extra_actions
        if actions.ndim != 2 or len(actions) < horizon or actions.shape[1] != width:
            raise InputError(
                f"The openpi server's actions have shape {actions.shape}. The study's `horizon` needs {horizon} rows "
                f"or more, and its `joints` and `extra_actions` need {width} columns."
            )
        return actions[:horizon, : len(self._names)]
