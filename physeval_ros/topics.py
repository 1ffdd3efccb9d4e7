"""The default names and qualities of service. Names are relative, so a namespace moves them."""

from typing import NamedTuple

from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

from physeval_model.robot import wire_topics

ACTION_CHUNK = "action_chunk"
JOINT_STATES, ROBOT_DESCRIPTION, RESET = "joint_states", "robot_description", "reset"
JOINT_TARGETS, URDF_JOINT_STATES, TF_DESCRIPTION = wire_topics.JOINT_TARGETS, "urdf_joint_states", "tf_description"
PAUSE, STEP, EPISODE_EVENTS = "pause", "step", "episode_events"
CLOCK, DIAGNOSTICS = "/clock", "/diagnostics"
"""Absolute, because ROS's own tools look nowhere else."""

COLOUR, DEPTH = wire_topics.COLOUR, wire_topics.DEPTH
MOTION, ROBOT_TO_SCENE, SCENE_TO_GRIPPER = "motion", "robot_to_scene", "scene_to_gripper"
VIEWS, CONTROLS = (COLOUR, DEPTH), (MOTION, ROBOT_TO_SCENE, SCENE_TO_GRIPPER)

FRAMES_QOS = QoSProfile(depth=10)
"""Reliable: that serves both kinds of subscriber, and best effort loses large images."""
LATCHED_QOS = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
EVENTS_QOS = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)
CHUNKS_QOS = QoSProfile(depth=1000)
"""Reliable and deep: a chunk is sent only once, and a long plan may come as a burst of them."""
STREAMS_QOS = QoSProfile(depth=1000, reliability=ReliabilityPolicy.BEST_EFFORT)
"""Best effort accepts both kinds of publisher."""


class Stream(NamedTuple):
    """One kind of image from one camera."""

    camera: str
    kind: str

    @property
    def topic(self) -> str:
        return wire_topics.image_topic(self.camera, self.kind)


def camera_info_topic(camera: str) -> str:
    return wire_topics.info_beside(Stream(camera, COLOUR).topic)


def optical_frame(camera: str) -> str:
    return f"{camera}_color_optical_frame"
