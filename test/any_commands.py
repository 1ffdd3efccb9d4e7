"""Command messages of every kind, for hypothesis: good ones, and ones with one fault each."""

import math
from typing import Any, NamedTuple

from builtin_interfaces.msg import Duration, Time
from hypothesis import strategies as st
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray, Header
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from physeval_msgs.msg import ActionChunk

NAMES = ["left_joint1", "left_joint2", "left_gripper", "right_joint6"]
TOPICS = {
    "action_chunk": ActionChunk,
    "joint_trajectory": JointTrajectory,
    "joint_commands": JointState,
    "positions": Float64MultiArray,
}
"""The last is for all of `NAMES`."""
FAULTS = {
    ActionChunk: ["number", "length", "empty", "unknown", "twice", "nameless", "times", "late"],
    JointTrajectory: ["number", "length", "empty", "unknown", "twice", "nameless", "times", "late"],
    JointState: ["number", "length", "empty", "unknown", "twice", "nameless"],
    Float64MultiArray: ["number", "length", "empty"],
}
POSITIONS = st.floats(-4, 4) | st.floats(allow_nan=False, allow_infinity=False)
UNKNOWN = st.sampled_from(["elbow", " ", "LEFT_JOINT1", "关节", "%s {0}\n", "../..", "x" * 5000])


class Sent(NamedTuple):
    topic: str
    message: Any
    fault: str | None
    last: dict[str, float]
    """Its last point."""


@st.composite
def commands(draw):
    """A good one's stamp is from 0 to 2 s, and it lasts up to 1 s."""
    topic, kind = draw(st.sampled_from(list(TOPICS.items())))
    fault = draw(st.none() | st.sampled_from(FAULTS[kind]))
    names = list(NAMES) if kind is Float64MultiArray else draw(st.permutations(NAMES))[: draw(st.integers(1, 4))]
    if fault in ("unknown", "twice"):
        names.append(names[0] if fault == "twice" else draw(UNKNOWN))
    count = draw(st.integers(1, 4)) if kind in (ActionChunk, JointTrajectory) else 1
    rows = [[draw(POSITIONS) for _ in names] for _ in range(count)]
    last = dict(zip(names, rows[-1], strict=True))
    if fault == "number":
        rows[draw(st.integers(0, count - 1))][-1] = draw(st.sampled_from([math.nan, math.inf, -math.inf]))
    if fault == "length":
        names, rows[-1] = NAMES, [0.0] * (len(NAMES) + 1)
        rows = rows[-1:]
    names, rows = [] if fault == "nameless" else names, [] if fault == "empty" else rows
    flat = [position for row in rows for position in row]
    if kind is Float64MultiArray:
        return Sent(topic, kind(data=flat), fault, last)
    if kind is JointState:
        return Sent(
            topic, kind(name=names, position=flat, velocity=draw(st.lists(st.floats(), max_size=2))), fault, last
        )

    header = Header(stamp=Time(sec=2**31 - 1) if fault == "late" else _time(Time, draw(st.integers(0, 2000)) * 10**6))
    if kind is ActionChunk:
        bad = st.sampled_from([0.0, -1.0, 1e-9, 1e9, math.nan, math.inf])
        period_s = draw(bad if fault == "times" else st.floats(0.001, 0.25))
        return Sent(topic, kind(header=header, joint_names=names, period_s=period_s, positions=flat), fault, last)
    gap_ns = -1 if fault == "times" else draw(st.sampled_from([0, 1, 10**6, 33_333_333, 250 * 10**6]))
    points = [
        JointTrajectoryPoint(positions=row, time_from_start=_time(Duration, number * gap_ns))
        for number, row in enumerate(rows, 1)
    ]
    return Sent(topic, kind(header=header, joint_names=names, points=points), fault, last)


def _time(kind, time_ns):
    return kind(sec=time_ns // 10**9, nanosec=time_ns % 10**9)
