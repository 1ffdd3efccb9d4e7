"""What a calibration found, and how well."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import BaseModel

from physeval_model.calibration.priors import prior_sigmas, sliding_joints
from physeval_model.calibration.rig import Rig, find_arms
from physeval_model.geometry.poses import difference
from physeval_model.robot.robot import Robot
from physeval_model.robot.servo_fit import ServoFit

ARM_AXES = "x", "y", "z", "roll", "pitch", "yaw"


class CameraResult(BaseModel):
    method: Literal["depth", "colour"]
    T_link_optical: list[list[float]]
    position_m: float
    angle_rad: float
    """Standard errors."""
    summary: str


class Correction(BaseModel):
    change: float
    """To the profile that was given; 0 if the data shows none."""
    error: float | None = None
    """Standard error."""
    unit: Literal["rad", "m"]

    def __str__(self) -> str:
        scale, unit, digits = (1000, " mm", 1) if self.unit == "m" else (180 / np.pi, "°", 2)
        change = f"{scale * self.change:+.{digits}f}" if self.change else ""
        return f"{change} {f'±{scale * self.error:.{digits}f}' if self.error else ''}".strip() + unit


class Report(BaseModel):
    format: Literal[1] = 1
    profile: Path | None = None
    """The file that was written, if one was."""
    cameras: dict[str, CameraResult] = {}
    kept: list[str] = []
    refused: dict[str, str] = {}
    joint_offsets: dict[str, Correction] = {}
    arms: dict[str, dict[str, Correction]] = {}
    """By the joint that carries each further arm, along and about the axes of the URDF's root."""
    servo: ServoFit | None = None
    overlays: dict[str, Path] = {}
    notes: list[str] = []

    def add_corrections(self, rig: Rig, errors: Sequence[float | None]) -> None:
        lengths = [*sliding_joints(rig), *([True] * 3 + [False] * 3) * len(find_arms(rig.robot))]
        found = [
            Correction(change=change, error=error, unit="m" if length else "rad")
            for change, error, length in zip(rig.corrections, errors, lengths, strict=False)
        ]
        sought = prior_sigmas(rig) > 0
        self.joint_offsets = {name: found[index] for index, name in enumerate(rig.robot.joint_names) if sought[index]}
        for index, arm in list(enumerate(find_arms(rig.robot)))[1:]:
            self.arms[arm.mount] = dict(zip(ARM_AXES, found[rig.arm_columns(index)], strict=True))

    def add_changes(self, before: Robot, after: Robot) -> None:
        """For a method that gives a new profile, and no errors."""
        old, new = before.profile.joint_offsets, after.profile.joint_offsets
        changes = [new.get(name, 0) - old.get(name, 0) for name in before.joint_names]
        for then, now in zip(find_arms(before), find_arms(after), strict=True):
            changes += difference(now.T_world_base, then.T_world_base).tolist()
        self.add_corrections(Rig(before, {}, np.round(changes, 5)), [None] * len(changes))

    def __str__(self) -> str:
        lines = [f"{name}: {camera.summary}." for name, camera in self.cameras.items()]
        lines += [f"{name}: kept as the profile has it, and not checked." for name in self.kept]
        for title, found in {"Joint offsets": self.joint_offsets, **self.arms}.items():
            for verb, changed in ("changed", True), ("left, as the data shows no change", False):
                listed = {name: c for name, c in found.items() if bool(c.change) == changed and (changed or c.error)}
                if listed:
                    lines.append(f"{title} {verb}: {', '.join(f'{name} {c}' for name, c in listed.items())}.")
        lines += [f"{self.servo}."] if self.servo else []
        lines += [f"Look at the overlays: {', '.join(map(str, self.overlays.values()))}."] if self.overlays else []
        return "\n".join([*lines, *([f"Wrote {self.profile}."] if self.profile else []), *self.notes])
