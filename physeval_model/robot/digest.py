"""Hashes of all that a world knows about a robot."""

import hashlib
import json

from physeval_model.digests import digest
from physeval_model.robot.robot import Robot


def robot_digest(robot: Robot) -> str:
    return _with_profile(robot, robot.profile.model_dump_json())


def profile_digest(robot: Robot) -> str:
    """The same for a profile, a copy of it elsewhere, and a file that only extends it."""
    content = robot.profile.model_dump(mode="json", exclude={"urdf": True, "cameras": {"__all__": {"camera_info"}}})
    return _with_profile(robot, json.dumps(content, sort_keys=True))


def _with_profile(robot: Robot, profile: str) -> str:
    meshes = hashlib.sha256(b"".join(mesh.vertices.tobytes() for link in robot.meshes for mesh in link)).hexdigest()
    cameras = [mounted.lens or mounted.camera for mounted in robot.cameras.values()]
    return digest(robot.description, profile, cameras, meshes, *robot.uncrossed)
