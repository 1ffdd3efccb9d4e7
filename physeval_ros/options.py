"""The node's options, declared once for its parameters, the launch file and `physeval sim`."""

from dataclasses import dataclass, field, fields
from typing import Any


def _option(default: str | int, description: str) -> Any:
    return field(default=default, metadata={"description": description})


@dataclass(frozen=True)
class Options:
    profile: str = _option("dual_arm", "A bundled profile or a YAML file: the robot's cameras and grippers.")
    model: str = _option("mini", "A bundled model or a checkpoint folder.")
    start: str = _option("place", "A bundled start or a start folder: the first episode's scene.")
    record: str = _option("", "A folder that gets one MCAP bag per episode.")
    world: str = _option("imagined", "'imagined' for the world model, or 'twin' for MuJoCo.")
    seed: int = _option(0, "The first episode's seed.")
    robot_description: str = _option("", "URDF text. It wins over the topic of that name and the profile's file.")


DESCRIPTIONS: dict[str, str] = {option.name: option.metadata["description"] for option in fields(Options)}
