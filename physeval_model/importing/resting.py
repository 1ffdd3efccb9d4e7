"""Gathering a start from live messages. Pictures count only while the robot rests, which is what puts them in step."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from physeval_model.errors import InputError
from physeval_model.importing.bag_clock import FOREIGN_NS
from physeval_model.importing.state_messages import StateForm, state_form
from physeval_model.importing.still_views import AT_REST, FRAMES, still_view
from physeval_model.recordings.image_messages import read_depth_m, read_rgb
from physeval_model.robot.robot import Robot
from physeval_model.robot.wire_topics import nanoseconds
from physeval_model.world import Start

SETTLING_S = 0.3


class Resting:
    """Times are the listener's own. Images are kept by their topics."""

    def __init__(self, robot: Robot) -> None:
        self._robot, self._forms = robot, dict[tuple[str, ...], StateForm]()
        self._joints, self._anchor = np.full((2, len(robot.joint_names)), np.nan)
        self._since_s, self._since_ns, self._latest_ns = np.inf, 0, 0
        self._images: dict[str, list[Any]] = {}
        self._last_image_s = 0.0
        self.heard_s: dict[str, float] = {}
        self.moving = ""
        """The joint that moved last."""

    def add_state(self, topic: str, message: Any, now_s: float) -> None:
        if (key := (topic, *message.name)) not in self._forms:
            self._forms[key] = state_form(self._robot, self._robot.profile.wire.states[topic], message.name)
        form, positions = self._forms[key], np.asarray(message.position)
        self.heard_s[topic], self._latest_ns = now_s, nanoseconds(message.header.stamp)
        if not form.rows or len(positions) <= max(form.rows) or not np.isfinite(positions[form.rows]).all():
            return
        used, values = form.joints.to_robot(positions[None, form.rows])
        self._joints[used] = values[0]
        if not (drifts := np.abs(self._joints - self._anchor)).max() <= AT_REST:
            self.moving = self._robot.joint_names[drifts.argmax()] if np.isfinite(drifts).all() else ""
            self._anchor, self._since_s, self._since_ns = self._joints.copy(), now_s, self._latest_ns
            self._images.clear()

    def add_image(self, topic: str, message: Any, now_s: float) -> None:
        self.heard_s[topic], stamp_ns = now_s, nanoseconds(message.header.stamp)
        # A picture may arrive long after it was taken.
        is_stale = abs(stamp_ns - self._latest_ns) < FOREIGN_NS and 0 < stamp_ns < self._since_ns
        if now_s >= self._since_s + SETTLING_S and not is_stale and len(self._images.setdefault(topic, [])) < FRAMES:
            self._images[topic].append(message)
            self._last_image_s = now_s

    def unreported(self) -> list[str]:
        return [
            name for name, position in zip(self._robot.joint_names, self._joints, strict=True) if np.isnan(position)
        ]

    def start(self, colours: Mapping[str, str], depths: Mapping[str, str]) -> Start | None:
        """From each camera's topics, once enough has come and every state since then shows the robot still at rest."""
        needed = dict.fromkeys(colours.values(), 1) | dict.fromkeys(depths.values(), FRAMES)
        if any(len(self._images.get(topic, ())) < count for topic, count in needed.items()):
            return None
        if any(self.heard_s.get(topic, -np.inf) < self._last_image_s for topic in self._robot.profile.wire.states):
            return None
        views = {}
        for camera, topic in colours.items():
            rgb = read_rgb(self._images[topic][-1])
            depths_m = [read_depth_m(message) for message in self._images[depths[camera]]] if camera in depths else []
            if any(depth_m.shape != rgb.shape[:2] for depth_m in depths_m):
                raise InputError(f"{depths[camera]} has another size than {topic}. Depth must be aligned to colour.")
            views[camera] = still_view(rgb, depths_m)
        return Start(dict(zip(self._robot.joint_names, self._joints.tolist(), strict=True)), views)
