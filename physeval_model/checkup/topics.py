"""Live topics, against what the profile's `wire` says of them."""

from collections.abc import Mapping, Sequence

import numpy as np

from physeval_model.checkup.findings import Area
from physeval_model.drafting.cameras import image_size, nearest_rate_hz
from physeval_model.drafting.joints import positions_by_name
from physeval_model.drafting.survey import Heard
from physeval_model.drafting.units import within_limits
from physeval_model.recordings.bags import IMAGE_TYPES
from physeval_model.robot.camera_info import message_lens
from physeval_model.robot.conventions import joint_map
from physeval_model.robot.robot import Robot
from physeval_model.robot.wire_profile import MAX_STATE_RATE_HZ, CameraTopics, Qos
from physeval_model.robot.wire_topics import camera_topics

MOST_SKEW_S = 0.5
MOST_RATE_ERROR = 0.2


def wanted_topics(robot: Robot) -> list[Sequence[str]]:
    """Of each group, the first that is published will do. Commands are left out: a driver listens to those."""
    wire = robot.profile.wire
    cameras = [camera_topics(wire, name) for name in robot.profile.cameras]
    return [*([topic] for topic in wire.states), *(g for c in cameras for g in (c.colors, c.depths, [c.camera_info]))]


class TopicCheck:
    """`heard` has all topics of the graph, with no leading slash. Only the wanted ones have messages."""

    def __init__(self, area: Area, robot: Robot, heard: Mapping[str, Heard]) -> None:
        self._area, self._robot, self._heard = area, robot, heard
        self._lags_s: dict[str, float] = {}

    def run(self) -> None:
        for topic in self._robot.profile.wire.states:
            with self._area.attempt():
                self._state(topic)
        for name in self._robot.profile.cameras:
            with self._area.attempt(f"Camera {name}: "):
                self._camera(name)
        self._commands()
        if self._lags_s and (skew_s := np.ptp(list(self._lags_s.values()))) > MOST_SKEW_S:
            first, *_, last = sorted(self._lags_s, key=self._lags_s.__getitem__)
            self._area.fault(
                f"The stamps of /{last} are {skew_s:.1f} s behind those of /{first}, and recordings are aligned by "
                "stamps. Have the drivers stamp with one clock, and synchronise their computers."
            )

    def _state(self, topic: str) -> None:
        entry, key = self._robot.profile.wire.states[topic], f"wire.states.{topic}"
        if not (one := self._stream([topic], ["JointState"], key, entry.rate_hz, entry.qos)):
            return
        names, positions = entry.joints or {n: n for n in self._robot.joint_names}, positions_by_name(one)
        joint_map(self._robot, names, f"{key}.joints")
        if missing := [name for name in names if name not in positions]:
            self._area.fault(f"{topic} lacks {', '.join(missing)}. It has {', '.join(positions)}. Set {key}.joints.")
        for name in (n for n in names if n in positions and not within_limits(self._robot, names[n], positions[n])):
            self._area.fault(
                f"{topic} has {name} at {positions[name][-1]:.4g}, beyond the limits of {names[name]}. "
                f"Give its unit, sign or offset in wire.conventions.{names[name]}."
            )

    def _camera(self, name: str) -> None:
        wire, key, lens = self._robot.profile.wire, f"wire.cameras.{name}", self._robot.lenses.get(name)
        topics, entry = camera_topics(wire, name), wire.cameras.get(name, CameraTopics())
        streams = ("color", topics.colors, entry.color_encoding), ("depth", topics.depths, entry.depth_encoding)
        for kind, group, encoding in streams:
            if not (one := self._stream(group, IMAGE_TYPES, key, entry.rate_hz, entry.qos, kind, kind == "color")):
                continue
            width, height = image_size(one.messages[0], depth=kind == "depth")
            if lens and (width, height) != lens.raw.size:
                fix = "Use depth that is aligned to the colour" if kind == "depth" else "Set the driver to that size"
                sizes = f"{width}×{height}, and its camera_info file says {lens.raw.width}×{lens.raw.height}"
                self._area.fault(f"Camera {name}'s {kind} is {sizes}. {fix}, or give the file that fits.")
            if (sent := getattr(one.messages[0], "encoding", encoding)) != encoding:
                self._area.warning(f"Camera {name} sends {sent}, and the node {encoding}. Set {key}.{kind}_encoding.")
        info = self._heard.get(topics.camera_info.lstrip("/"))
        if lens and info and info.type == "CameraInfo" and info.messages and any(info.messages[0].k):
            live = message_lens(info.messages[0], topics.camera_info)
            rays = lens.rays(np.array(lens.raw.size) * np.array([[0.2, 0.2], [0.5, 0.5], [0.8, 0.8]]))
            if (apart_px := np.abs(live.pixels(rays) - lens.pixels(rays)).max()) > 2:
                self._area.warning(
                    f"{topics.camera_info} and cameras.{name}.camera_info are {apart_px:.0f} pixels apart. Unless the "
                    f"file is the better one, save `ros2 topic echo --once {topics.camera_info}` in its place."
                )

    def _commands(self) -> None:
        commands, served = self._robot.profile.wire.commands, []
        for topic, entry in commands.items():
            if (one := self._heard.get(topic.lstrip("/"))) and one.type != entry.type:
                self._area.fault(f"{topic} is a {one.type}, not a {entry.type}. Set wire.commands.{topic}.type.")
            elif one and one.subscribers:
                served.append(topic)
        if served:
            self._area.ok(f"A driver listens to {', '.join(served)}.")
        elif commands:
            self._area.warning(f"Nothing listens to {', '.join(commands)}. Put your driver's topic in wire.commands.")

    def _stream(
        self,
        group: Sequence[str],
        types: Sequence[str],
        key: str,
        rate_hz: float | None,
        qos: Qos,
        kind: str = "",
        required: bool = True,
    ) -> Heard | None:
        area, published = self._area, {t: one for t, one in self._heard.items() if one.publishers}
        if not (topic := next((t.lstrip("/") for t in group if t.lstrip("/") in published), None)):
            others = ", ".join(f"/{t}" for t, one in published.items() if one.type in types) or "none"
            fix = f"Start its driver, or correct {f'{key}.{kind}' if kind else key}. Topics of its type: {others}."
            (area.fault if required else area.warning)(f"Nothing publishes {group[0]}. {fix}")
            return None
        if (one := published[topic]).type not in types:
            area.fault(f"/{topic} is a {one.type}, not a {' or '.join(types)}. Name another topic in {key}.")
            return None
        if not one.messages:
            area.fault(f"{one.publishers[0]} offers /{topic}, but nothing came. Check that node, and the network.")
            return None
        step_hz, heard_hz = self._robot.profile.rate_hz, one.rate_hz
        if heard_hz is None:
            area.warning(f"Too little came on /{topic} to tell its rate. Check its driver, or give more --seconds.")
        else:
            best_hz = nearest_rate_hz(heard_hz, step_hz) if kind else min(heard_hz, MAX_STATE_RATE_HZ)
            rate = f"/{topic} comes at {heard_hz:.3g} Hz, from {one.publishers[0]}."
            if abs(best_hz / (rate_hz or step_hz) - 1) > MOST_RATE_ERROR:
                area.warning(f"{rate} For the node to match it, set {key}.rate_hz to {best_hz:.4g}.")
            else:
                area.ok(rate)
        if one.reliable == (qos.reliability == "best_effort"):
            theirs = "reliable" if one.reliable else "best_effort"
            area.warning(f"/{topic} is {theirs}, unlike the node's. Set {key}.qos.reliability to {theirs}.")
        if not any(one.stamps_s) or (len(one.stamps_s) > 1 and one.stamps_s[-1] <= one.stamps_s[0]):
            area.fault(f"The stamps of /{topic} do not advance. Have its driver set header.stamp.")
        else:
            self._lags_s[topic] = float(np.median(np.subtract(one.received_s, one.stamps_s)))
        return one
