"""The node's options, declared once for its parameters, the launch file and `physeval sim`."""

from dataclasses import dataclass, field, fields
from typing import Any

from physeval_model.errors import InputError

CHOICES = {"world": ("imagined", "twin"), "clock": ("auto", "wall", "lockstep"), "wire": ("profile", "default")}
MAX_PATIENCE_S = 600


def _option(default: str | float, description: str) -> Any:
    return field(default=default, metadata={"description": description})


@dataclass(frozen=True)
class Options:
    profile: str = _option("dual_arm", "A bundled profile or a YAML file: the robot's cameras and grippers.")
    model: str = _option("mini", "A bundled model or a checkpoint folder.")
    start: str = _option("place", "A bundled start or a start folder: the first episode's scene.")
    record: str = _option("", "A folder that gets one MCAP bag per episode.")
    world: str = _option("imagined", "'imagined' for the world model, or 'twin' for MuJoCo.")
    seed: int = _option(0, "The first episode's seed.")
    robot_description: str = _option("", "URDF or xacro, as text or a file. It wins over the topic and the profile.")
    task: str = _option("", "A bundled task or a task's file, which judges the episode. Default: a bundled start's.")
    clock: str = _option("auto", "'wall', 'lockstep', or 'auto' for the wall clock until the world falls behind it.")
    patience_s: float = _option(2.0, "How long lockstep waits for a policy's answer. With 0, no frame is held back.")
    wire: str = _option("profile", "'profile' for the profile's topics and units, or 'default' for PhysEval's own.")
    tf: bool = _option(True, "Run a robot_state_publisher for the robot and its cameras.")
    observers: str = _option(
        "", "Nodes that may listen to commands, as names or patterns with commas between. Any other counts as a driver."
    )
    sampling_steps: int = _option(0, "Denoising steps for each prediction of a video model. With 0, the model's own.")

    def check(self) -> None:
        for name, choices in CHOICES.items():
            if (value := getattr(self, name)) not in choices:
                raise InputError(f"{name.capitalize()} '{value}' is not one of {', '.join(choices)}.")
        if not 0 <= self.seed < 2**32:
            raise InputError(f"The seed is {self.seed}; it must be from 0 to {2**32 - 1}.")
        if not 0 <= self.patience_s <= MAX_PATIENCE_S:
            raise InputError(f"patience_s is {self.patience_s}; it must be from 0 to {MAX_PATIENCE_S}.")


OWN_CLIENT: dict[str, Any] = {"wire": "default", "clock": "wall", "patience_s": 0.0, "tf": False}
"""For commands that bring their own client, and time the frames by their stamps or their arrival."""

DESCRIPTIONS: dict[str, str] = {option.name: option.metadata["description"] for option in fields(Options)}
