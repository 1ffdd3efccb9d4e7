"""One bag, in one pass."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from physeval_model.errors import InputError
from physeval_model.importing.bag_cameras import Pairing
from physeval_model.importing.bag_clock import BagClock
from physeval_model.importing.bag_commands import Commands
from physeval_model.importing.bag_states import States
from physeval_model.importing.bag_topics import BagTopics
from physeval_model.importing.filming import Filming
from physeval_model.importing.overrides import Overrides
from physeval_model.importing.reading import Labels, Ledger, Reading
from physeval_model.recordings.bags import BagReader, open_bag
from physeval_model.recordings.footage import FootageWriter
from physeval_model.robot.conventions import conventions
from physeval_model.robot.robot import Robot

LATE_FRAME_S = 0.2
"""A camera's first frame may come this long after the episode's beginning."""


def read_bag(path: Path, robot: Robot, overrides: Overrides, footage: Path, ledger: Ledger) -> Reading:
    if overrides.rate_hz:
        ledger.note("--rate is for datasets with no true stamps. A bag's own stamps are used.")
    if overrides.joints and sorted(overrides.joints) != sorted(robot.joint_names):
        raise InputError(f"For a bag, --joints says what each of these really is: {','.join(robot.joint_names)}.")
    with open_bag(path) as bag, FootageWriter(footage, overrides.bgr) as writer:
        topics = BagTopics(bag, robot, overrides, ledger)
        clock = _clock(bag, topics, overrides, ledger)
        states, labels = States(robot, topics.states, ledger), Labels()
        commands = Commands(robot, topics.commands, clock, states.first, ledger)
        film, pairings, queues = Filming(writer, ledger), [], {}
        for camera, colour in topics.colours.items():
            images = [colour, *([topics.depths[camera]] if camera in topics.depths else [])]
            period_s = bag.duration_s / max(*(bag.topics[topic].messages - 1 for topic in images), 1)
            pairings.append(pairing := Pairing(camera, len(images) == 2, period_s, film, ledger))
            for topic, queue in zip(images, (pairing.colours, pairing.depths), strict=False):
                if topic in queues:
                    raise InputError(f"Two cameras would both be read from {topic}. Give each its own with --camera.")
                queues[topic] = pairing, queue, overrides.delay_s(camera)

        for topic, received_ns, message in bag.messages({*topics.states, *commands.forms, *queues, topics.notes or ""}):
            if topic in commands.forms:
                commands.add(topic, received_ns, message, robot.period_s * (topic == topics.targets))
            if topic in topics.states:
                states.add(topic, clock.seconds(clock.stamp_ns(topic, received_ns, message)), message)
            elif topic in queues:
                pairing, queue, delay_s = queues[topic]
                queue.append((clock.seconds(clock.stamp_ns(topic, received_ns, message)) - delay_s, message))
                pairing.release(states.reached_s)
            elif topic == topics.notes:
                labels = _labels(message)
        joints = states.joints()
        for pairing in pairings:
            pairing.finish((len(joints) - 0.5) * robot.period_s)
    rows = [_reordered(robot, values, overrides.joints) for values in (joints, commands.rows(len(joints) - 1))]
    cameras = {name: overrides.cameras.get(name, name) for name in topics.colours}
    return Reading(rows[0], rows[1], overrides.joints or robot.joint_names, cameras, labels)


def _clock(bag: BagReader, topics: BagTopics, overrides: Overrides, ledger: Ledger) -> BagClock:
    """The episode begins once every state and every camera has begun."""
    clock = BagClock(bag, next(iter(topics.states)), ledger)

    def first_ns(topic: str) -> int:
        return clock.stamp_ns(*next(bag.messages([topic])))

    states_ns = max(map(first_ns, topics.states))
    frames_ns = [
        first_ns(topic) - round(overrides.delay_s(camera) * 1e9)
        for camera, topic in (*topics.colours.items(), *topics.depths.items())
    ]
    clock.zero_ns = max([states_ns, *(time_ns - round(LATE_FRAME_S * 1e9) for time_ns in frames_ns)])
    if (waited_s := (clock.zero_ns - states_ns) / 1e9) > LATE_FRAME_S:
        ledger.note(f"The first {waited_s:.1f} s are cut, since a camera begins late.")
    return clock


def _reordered(robot: Robot, values: np.ndarray, order: tuple[str, ...]) -> np.ndarray:
    """By way of the wire's numbers, since each joint has a convention of its own."""
    if not order:
        return values
    scale, offset = conventions(robot)
    return ((scale * values + offset)[:, [order.index(name) for name in robot.joint_names]] - offset) / scale


def _labels(message: Any) -> Labels:
    """From the notes in one of PhysEval's own bags."""
    with suppress(ValueError, AttributeError, TypeError):
        notes = json.loads(message.data)
        success = {"success": True, "failure": False}.get(notes.get("verdict"))
        return Labels(str(notes.get("task", "")) or None, success, str(notes.get("instruction", "")))
    return Labels()
