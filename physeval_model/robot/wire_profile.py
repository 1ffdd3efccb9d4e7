"""A profile's `wire`: the topics, names and units of the drivers that the node stands in for."""

import re
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field, FiniteFloat

from physeval_model.robot.section import Positive, Section

MAX_STATE_RATE_HZ = 1000


def _is_topic(name: str) -> str:
    if len(name) > 200 or not re.fullmatch(r"/?[A-Za-z_]\w*(/[A-Za-z_]\w*)*", name, re.ASCII):
        raise ValueError(
            f"'{name}' is no ROS name. Use up to 200 letters, digits, _ and /, with no digit at the start of a part"
        )
    return name


def _by_wire_name(joints: Any) -> Any:
    if not isinstance(joints, list):
        return joints
    names = list(map(str, joints))
    if twice := [name for name in names if names.count(name) > 1]:
        raise ValueError(f"'{twice[0]}' is given twice")
    return dict(zip(names, joints, strict=True))


Topic = Annotated[str, AfterValidator(_is_topic)]
Joints = Annotated[dict[str, str], Field(min_length=1), BeforeValidator(_by_wire_name)]
"""Each name on the wire, in order, with the robot's joint that it stands for. In a list, the names are the same."""


class Convention(Section):
    """On the wire, a joint is sign × scale × its position in `unit`, plus `offset`."""

    sign: Literal[1, -1] = 1
    unit: Literal["rad", "deg", "m", "mm", "fraction"] | None = None
    scale: Positive = 1.0
    offset: FiniteFloat = 0.0


class Qos(Section):
    """What is left out keeps the topic's default."""

    reliability: Literal["reliable", "best_effort"] | None = None
    durability: Literal["volatile", "transient_local"] | None = None
    depth: Annotated[int, Field(ge=1, le=10_000)] | None = None


class StateTopic(Section):
    joints: Joints | None = None
    rate_hz: Annotated[Positive, Field(le=MAX_STATE_RATE_HZ)] | None = None
    qos: Qos = Qos()


class CommandTopic(Section):
    type: Literal["ActionChunk", "JointTrajectory", "JointState", "Float64MultiArray"]
    joints: Joints | None = None
    match: Literal["name", "order"] = "name"
    """`order` is for a driver that ignores the names in a message."""
    qos: Qos = Qos()


class Action(Section):
    type: Literal["FollowJointTrajectory", "GripperCommand"]
    joints: Joints | None = None
    allow_stalling: bool = True
    """Whether a gripper that is stopped short, as by what it grasps, has succeeded."""


class CameraTopics(Section):
    color: Topic | None = None
    depth: Topic | None = None
    camera_info: Topic | None = None
    frame_id: Annotated[str, Field(pattern=r"^[^/\s]\S*$")] | None = None
    color_encoding: Literal["rgb8", "bgr8"] = "rgb8"
    depth_encoding: Literal["16UC1", "32FC1"] = "16UC1"
    rate_hz: Positive | None = None
    qos: Qos = Qos()


class WireProfile(Section):
    conventions: dict[str, Convention] = Field(default={})
    states: dict[Topic, StateTopic] = Field(default={"joint_states": StateTopic()})
    commands: dict[Topic, CommandTopic] = Field(
        default={
            "action_chunk": CommandTopic(type="ActionChunk"),
            "joint_trajectory": CommandTopic(type="JointTrajectory"),
            "joint_commands": CommandTopic(type="JointState"),
        }
    )
    actions: dict[Topic, Action] = Field(default={})
    cameras: dict[str, CameraTopics] = Field(default={})
    trust_xacro: bool = False
    """Whether xacro that comes on the robot_description topic is expanded, which runs its Python."""
