"""What a study states about a policy behind an openpi server. The server says none of it, and checks little."""

import re
from collections.abc import Sequence
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, FiniteFloat, field_validator

from physeval_model.errors import InputError
from physeval_model.robot.robot import Robot
from physeval_model.robot.section import Positive, Section
from physeval_model.world import MAX_IMAGE_SIDE

Side = Annotated[int, Field(ge=1, le=MAX_IMAGE_SIDE)]
Names = Annotated[list[str], BeforeValidator(lambda names: [names] if isinstance(names, str) else names)]
LOOK_STEPS = 2
"""It looks only at every second frame, in any world, for the bundled model predicts two at a time."""


class OpenpiSettings(Section):
    address: str | None = None
    """Of a server that the study does not start."""
    images: dict[str, str] = Field(min_length=1)
    """The camera for each of the server's keys."""
    unused_cameras: Names = Field(default_factory=list)
    images_key: str | None = "images"
    """None puts the images beside the state."""
    layout: Literal["chw", "hwc"] = "chw"
    channels: Literal["rgb", "bgr"] = "rgb"
    resize: Literal["pad", "stretch", "none"] = "pad"
    size: tuple[Side, Side] = (224, 224)
    state_key: str = "state"
    joints: Annotated[list[str], Field(min_length=1)] | None = None
    """The order of the state and of the actions. By default the robot's."""
    scale: dict[str, FiniteFloat] = Field(default_factory=dict)
    offset: dict[str, FiniteFloat] = Field(default_factory=dict)
    """The server's value is scale × the driver's + offset."""
    extra_actions: int = Field(default=0, ge=0)
    """Columns after the joints', which are dropped."""
    prompt: str | dict[str, str] | None = "$INSTRUCTION"
    """For all tasks or for each. None leaves it to the server."""
    rate_hz: Annotated[Positive, Field(ge=0.1, le=1000)]
    horizon: int = Field(ge=1, le=10_000)
    """How many actions of each answer are executed."""
    latency_s: Annotated[FiniteFloat, Field(ge=0, le=10)]
    """How long the robot holds for each answer, however long the server takes here."""

    @field_validator("size", mode="before")
    @classmethod
    def _may_be_a_side_or_a_product(cls, size: Any) -> Any:
        sides = re.split(r"\s*[x×]\s*", str(size)) if isinstance(size, int | str) else None
        return size if sides is None else sides * 2 if len(sides) == 1 else sides

    @field_validator("address")
    @classmethod
    def _has_a_port(cls, address: str | None) -> str | None:
        if address is not None and not re.fullmatch(r"wss?://[^\s@]+|[\w.-]+:\d{1,5}", address):
            raise ValueError("it must be HOST:PORT, or a ws:// or wss:// URL with no password")
        return address

    def check(self, robot: Robot, tasks: Sequence[str]) -> None:
        named = robot.select_cameras([*self.images.values(), *self.unused_cameras], None)
        if left := [name for name in robot.cameras if name not in named]:
            raise InputError(
                f"openpi.images leaves out camera '{left[0]}', and a server takes a missing image for a black one. "
                "Give it a key, or list it in `unused_cameras`."
            )
        joints = self.joints or robot.joint_names
        robot.joint_indices(joints, "openpi.joints")
        if unknown := [name for name in (*self.scale, *self.offset) if name not in joints]:
            raise InputError(f"openpi.scale or offset names '{unknown[0]}', which is none of {', '.join(joints)}.")
        if flat := [name for name, scale in self.scale.items() if scale == 0]:
            raise InputError(f"openpi.scale of '{flat[0]}' is 0.")
        if isinstance(self.prompt, dict) and (lacking := [task for task in tasks if task not in self.prompt]):
            raise InputError(f"openpi.prompt has none for task '{lacking[0]}'.")
        cycle_s, least_s = self.latency_s + self.horizon / self.rate_hz, LOOK_STEPS * robot.period_s
        if cycle_s < least_s - 1e-9:
            raise InputError(
                f"openpi.horizon, rate_hz and latency_s ask for new images every {cycle_s:.3f} s; "
                f"the least is {least_s:.3f} s."
            )
