"""The wire's default names, and its stamps. Names are relative, so a namespace moves them."""

import posixpath
from typing import Any, NamedTuple

from physeval_model.robot.wire_profile import CameraTopics, WireProfile

COLOUR, DEPTH = "color", "aligned_depth_to_color"
JOINT_TARGETS = "joint_targets"


class ImageTopics(NamedTuple):
    color: str
    depth: str
    camera_info: str

    @property
    def colors(self) -> tuple[str, str]:
        """With the name that image_transport gives the compressed form."""
        return self.color, f"{self.color}/compressed"

    @property
    def depths(self) -> tuple[str, str]:
        return self.depth, f"{self.depth}/compressedDepth"


def camera_topics(wire: WireProfile, camera: str) -> ImageTopics:
    entry = wire.cameras.get(camera, CameraTopics())
    color = entry.color or image_topic(camera, COLOUR)
    return ImageTopics(color, entry.depth or image_topic(camera, DEPTH), entry.camera_info or info_beside(color))


def image_topic(camera: str, kind: str) -> str:
    return f"camera/{camera}/{kind}/image_raw"


def info_beside(topic: str) -> str:
    return posixpath.join(posixpath.dirname(topic), "camera_info")


def nanoseconds(time: Any) -> int:
    """Of a message's `Time` or `Duration`."""
    return time.sec * 10**9 + time.nanosec
