"""The node's options, declared once for its parameters, the launch file, `physeval sim` and the manual."""

from dataclasses import dataclass, field, fields
from typing import Any

from physeval_model.errors import InputError


def _option(default: str | float, description: str, choices: tuple[str, ...] = (), most: int | None = None) -> Any:
    """A number with a `most` runs from 0 to that."""
    return field(default=default, metadata={"description": description, "choices": choices, "most": most})


@dataclass(frozen=True)
class Options:
    profile: str = _option("dual_arm", "A bundled profile or a YAML file: the robot, its cameras and its topics.")
    model: str = _option("mini", "A bundled model or a checkpoint folder.")
    start: str = _option("place", "A bundled start or a start folder: the first episode's scene.")
    record: str = _option("", "A folder that gets one MCAP bag per episode.")
    world: str = _option("imagined", "'imagined' for the world model, or 'twin' for MuJoCo.", ("imagined", "twin"))
    seed: int = _option(0, "The first episode's seed.", most=2**32 - 1)
    robot_description: str = _option("", "URDF or xacro, as text or a file. It wins over the topic and the profile.")
    task: str = _option("", "A bundled task or a task's file, which judges the episode. Default: a bundled start's.")
    clock: str = _option(
        "auto",
        "'wall', 'lockstep', or 'auto' for the wall clock until the world falls behind it.",
        ("auto", "wall", "lockstep"),
    )
    patience_s: float = _option(
        2.0, "How long lockstep waits for a policy's answer. With 0, no frame is held back.", most=600
    )
    wire: str = _option(
        "profile",
        "'profile' for the profile's topics and units, or 'default' for PhysEval's own.",
        ("profile", "default"),
    )
    tf: bool = _option(True, "Run a robot_state_publisher for the robot and its cameras.")
    observers: str = _option(
        "", "Nodes that may listen to commands, as names or patterns with commas between. Any other counts as a driver."
    )
    sampling_steps: int = _option(0, "Denoising steps for each prediction of a video model. With 0, the model's own.")

    def check(self) -> None:
        for option in fields(self):
            value, choices, most = getattr(self, option.name), option.metadata["choices"], option.metadata["most"]
            if choices and value not in choices:
                raise InputError(f"{option.name.capitalize()} '{value}' is not one of {', '.join(choices)}.")
            if most is not None and not 0 <= value <= most:
                raise InputError(f"{option.name} is {value}; it must be from 0 to {most}.")


OWN_CLIENT: dict[str, Any] = {"wire": "default", "clock": "wall", "patience_s": 0.0, "tf": False}
"""For commands that bring their own client, and time the frames by their stamps or their arrival."""

DESCRIPTIONS: dict[str, str] = {option.name: option.metadata["description"] for option in fields(Options)}
