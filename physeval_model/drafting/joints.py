"""The state and command topics of a bag, their units, and where the robot stood at first."""

import re
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import numpy as np

from physeval_model.drafting.arms import Arm, arms_on, in_order, match_joints
from physeval_model.drafting.names import side_of
from physeval_model.drafting.notes import Notes
from physeval_model.drafting.survey import Heard
from physeval_model.drafting.units import guess_units, opening_or_finger
from physeval_model.recordings.bags import JOINT_TYPES
from physeval_model.robot.conventions import joint_map
from physeval_model.robot.robot import Robot
from physeval_model.robot.wire_profile import MAX_STATE_RATE_HZ
from physeval_model.robot.wire_topics import JOINT_TARGETS

COMMANDS = re.compile("cmd|command|master|leader|target|goal|desired|action|ctrl|set_?point")
NODE_TOPICS = (JOINT_TARGETS, "urdf_joint_states")
"""PhysEval's own, in a bag that it recorded."""


def positions_by_name(heard: Heard) -> dict[str, list[float]]:
    """Of `JointState` messages, each of which may have some joints only."""
    positions = defaultdict(list)
    for message in heard.messages:
        for name, position in zip(message.name, message.position, strict=False):
            if np.isfinite(position):
                positions[name].append(float(position))
    return positions


def draft_joint_topics(robot: Robot, arms: list[Arm], heard: Mapping[str, Heard], notes: Notes) -> dict[str, Any]:
    """The keys `conventions`, `states` and `commands` of `wire`."""
    wire: dict[str, Any] = {"conventions": {}, "states": {}, "commands": {}}
    reported: set[int] = set()
    topics = [t for t, one in heard.items() if one.type in JOINT_TYPES and t.rpartition("/")[2] not in NODE_TOPICS]
    stating = [t for t in topics if heard[t].type == "JointState" and not COMMANDS.search(t.lower())]
    for topic in sorted(stating, key=lambda topic: not topic.endswith("joint_states")):
        positions = positions_by_name(heard[topic])
        joints = _matched(robot, arms, topic, list(positions), notes)
        if not joints or reported.issuperset(moved := joint_map(robot, joints).joints.tolist()):
            notes.guessed("wire", f"/{topic} is left out: it reports no further joint of the robot.")
            continue
        reported.update(moved)
        by_joint = {joint: positions[name] for name, joint in joints.items()}
        for name, joint in joints.items():
            if (meant := opening_or_finger(robot, joint, by_joint)) != joint:
                notes.guessed("wire", f"On /{topic}, by its values, {name} is the whole opening of {meant}.")
                joints[name] = meant
        units = guess_units(robot, {joint: positions[name] for name, joint in joints.items()}, notes)
        wire["conventions"] |= {joint: {"unit": unit} for joint, unit in units.items()}
        rate_hz = min(round(heard[topic].rate_hz or robot.profile.rate_hz), MAX_STATE_RATE_HZ)
        wire["states"][topic] = _joints_key(robot, joints) | ({"rate_hz": rate_hz} if rate_hz else {})
    if missing := [name for index, name in enumerate(robot.joint_names) if index not in reported]:
        notes.to_do("wire", f"No JointState in the bag reports {', '.join(missing)}. Add the topic under `states`.")

    named = {topic: _as_dict(state.get("joints", {})) for topic, state in wire["states"].items()}
    for topic in (topic for topic in topics if topic not in stating):
        if entry := _command(robot, arms, topic, heard[topic], named, notes):
            wire["commands"][topic] = entry
    if not wire["commands"]:
        notes.to_do("wire", "The bag has no commands. Under `commands`, give the topics that your policy publishes.")
    if wire["conventions"]:
        listed = ", ".join(f"{joint} in {entry['unit']}" for joint, entry in wire["conventions"].items())
        notes.guessed("wire", f"From their values: {listed}. A fraction whose 0 is open needs `sign: -1, offset: 1`.")
    return {key: value for key, value in wire.items() if value}


def first_joints(robot: Robot, heard: Mapping[str, Heard]) -> dict[str, float]:
    """By the robot's own `wire`."""
    first: dict[int, float] = {}
    for topic, state in robot.profile.wire.states.items():
        if positions := positions_by_name(heard[topic]) if topic in heard else {}:
            whole = joint_map(robot, state.joints)
            part = whole.select([name for name in whole.names if name in positions])
            used, (values,) = part.to_robot(np.array([[positions[name][0] for name in part.names]]))
            first |= dict(zip(used, values.tolist(), strict=True))
    return {name: round(first[index], 4) + 0.0 for index, name in enumerate(robot.joint_names) if index in first}


def _matched(robot: Robot, arms: list[Arm], topic: str, names: list[str], notes: Notes) -> dict[str, str]:
    joints, how = match_joints(robot, arms, topic, names)
    if renamed := [f"{name} is {joint}" for name, joint in joints.items() if name != joint]:
        notes.guessed("wire", f"On /{topic}, {how}: {', '.join(renamed)}.")
    if joints and (unknown := [name for name in names if name not in joints]):
        notes.guessed("wire", f"On /{topic}, {', '.join(unknown)} matched no joint of the robot.")
    return joints


def _command(
    robot: Robot, arms: list[Arm], topic: str, heard: Heard, states: Mapping[str, dict[str, str]], notes: Notes
) -> dict[str, Any]:
    messages = heard.messages
    if heard.type == "Float64MultiArray" and not COMMANDS.search(topic.lower()):
        return {}
    names = [name for m in messages for name in getattr(m, "name", getattr(m, "joint_names", ()))]
    if names := list(dict.fromkeys(names)):
        alike = [j for t, j in states.items() if list(j) == names and side_of(t) == side_of(topic)]
        joints = alike[0] if alike else _matched(robot, arms, topic, names, notes)
    else:
        count = len(getattr(messages[0], "position", getattr(messages[0], "data", ())))
        joints = {joint: joint for joint in in_order(robot, arms_on(side_of(topic), arms), count, topic)}
    if not joints:
        notes.to_do("wire", f"/{topic} may be commands, but its joints were not recognised. Add it under `commands`.")
        return {}
    order = "" if names else f", for {', '.join(joints)} in this order"
    notes.guessed("wire", f"/{topic} holds commands{order}.")
    return {"type": heard.type} | (_joints_key(robot, joints) if names else {"joints": list(joints)})


def _joints_key(robot: Robot, joints: dict[str, str]) -> dict[str, Any]:
    if list(joints) != list(joints.values()):
        return {"joints": joints}
    return {} if tuple(joints) == robot.joint_names else {"joints": list(joints)}


def _as_dict(joints: dict[str, str] | list[str]) -> dict[str, str]:
    return joints if isinstance(joints, dict) else {name: name for name in joints}
