"""The robot as it appears on ROS: its profile's `wire`, checked against it and with every default filled in."""

from dataclasses import dataclass, field

from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

from physeval_model.errors import InputError
from physeval_model.robot.command_messages import CommandForm, action_form, topic_form
from physeval_model.robot.conventions import JointMap, joint_map
from physeval_model.robot.robot import Robot
from physeval_model.robot.wire_profile import Action, CameraTopics, CommandTopic, Qos, StateTopic
from physeval_model.robot.wire_topics import camera_topics, info_beside
from physeval_ros import topics
from physeval_ros.topics import CHUNKS_QOS, CONTROLS, FRAMES_QOS, STREAMS_QOS, Stream, optical_frame

OWN_TOPICS = (
    *(topics.JOINT_TARGETS, topics.URDF_JOINT_STATES, topics.ROBOT_DESCRIPTION, topics.TF_DESCRIPTION),
    *(topics.EPISODE_EVENTS, topics.CLOCK, topics.DIAGNOSTICS, "tf", "tf_static", "rosout", "parameter_events"),
)


@dataclass(frozen=True)
class StatePort:
    joints: JointMap
    per_frame: float
    """Messages to a frame."""
    qos: QoSProfile


@dataclass(frozen=True)
class CommandPort(CommandForm):
    """A topic or an action."""

    qos: QoSProfile = field(default_factory=lambda: STREAMS_QOS)
    allow_stalling: bool = True


@dataclass(frozen=True)
class CameraPort:
    color: str
    depth: str
    camera_info: str
    frame_id: str
    color_encoding: str
    depth_encoding: str
    every: int
    """Frames to an image."""
    qos: QoSProfile

    @property
    def compressed(self) -> str:
        return f"{self.color}/compressed"

    @property
    def camera_infos(self) -> tuple[str, ...]:
        """The second is where viewers of the depth image look."""
        return tuple(dict.fromkeys([self.camera_info, info_beside(self.depth)]))


class Wire:
    def __init__(self, robot: Robot) -> None:
        self._robot, given = robot, robot.profile.wire
        if unknown := [name for name in given.cameras if name not in robot.cameras]:
            raise self._error(f"cameras.{unknown[0]} is not one of the cameras: {', '.join(robot.cameras)}.")
        joint_map(robot)
        self.states = {topic: self._state(topic, entry) for topic, entry in given.states.items()}
        self.commands = {topic: self._command(topic, entry) for topic, entry in given.commands.items()}
        self.action_ports = {name: self._action(name, entry) for name, entry in given.actions.items()}
        self.cameras = {name: self._camera(name, given.cameras.get(name, CameraTopics())) for name in robot.cameras}
        self.command_topics, self.actions = tuple(self.commands), tuple(self.action_ports)
        images = [(c.color, c.compressed, c.depth, *c.camera_infos) for c in self.cameras.values()]
        self.driver_topics = (*self.states, *(topic for camera in images for topic in camera))
        self._check_distinct()

    def _state(self, topic: str, entry: StateTopic) -> StatePort:
        joints = joint_map(self._robot, entry.joints, f"wire.states.{topic}.joints")
        per_frame = entry.rate_hz * self._robot.period_s if entry.rate_hz else 1
        return StatePort(joints, per_frame, _qos(FRAMES_QOS, entry.qos))

    def _command(self, topic: str, entry: CommandTopic) -> CommandPort:
        qos = _qos(CHUNKS_QOS if entry.type == "ActionChunk" else STREAMS_QOS, entry.qos)
        return CommandPort(**vars(topic_form(self._robot, topic, entry)), qos=qos)

    def _action(self, name: str, entry: Action) -> CommandPort:
        return CommandPort(**vars(action_form(self._robot, name, entry)), allow_stalling=entry.allow_stalling)

    def _camera(self, name: str, entry: CameraTopics) -> CameraPort:
        rate_hz = self._robot.profile.rate_hz
        every = rate_hz / (entry.rate_hz or rate_hz)
        if not 0.99 < every < 1000 or abs(every / round(every) - 1) > 0.01:
            choices = ", ".join(f"{rate_hz / count:.4g}" for count in range(1, 7))
            raise self._error(
                f"cameras.{name}.rate_hz is {entry.rate_hz:g}. It must divide the profile's rate_hz: {choices} …"
            )
        color, depth, info = camera_topics(self._robot.profile.wire, name)
        frame_id = entry.frame_id or optical_frame(name)
        encodings = entry.color_encoding, entry.depth_encoding
        return CameraPort(color, depth, info, frame_id, *encodings, round(every), _qos(FRAMES_QOS, entry.qos))

    def _check_distinct(self) -> None:
        controls = [Stream(camera, kind).topic for camera in self.cameras for kind in CONTROLS]
        names = [name.lstrip("/") for name in (*OWN_TOPICS, *controls, *self.driver_topics, *self.commands)]
        if twice := [name for name in names if names.count(name) > 1]:
            raise InputError(
                f"{self._robot.profile_path}: wire gives the topic '{twice[0]}' two uses. Each state, command, image "
                f"and camera_info needs its own, apart from the node's: {', '.join(OWN_TOPICS)}."
            )
        frames = [camera.frame_id for camera in self.cameras.values()]
        if twice := [frame for frame in frames if frames.count(frame) > 1]:
            raise self._error(f"cameras gives two cameras the frame_id '{twice[0]}'.")

    def _error(self, text: str) -> InputError:
        return InputError(f"{self._robot.profile_path}: wire.{text}")


def _qos(default: QoSProfile, given: Qos) -> QoSProfile:
    return QoSProfile(
        depth=given.depth or default.depth,
        reliability=ReliabilityPolicy[given.reliability.upper()] if given.reliability else default.reliability,
        durability=DurabilityPolicy[given.durability.upper()] if given.durability else default.durability,
    )
