"""A profile: what PhysEval needs to know about a robot beyond its URDF."""

import os
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
import yaml
from pydantic import AfterValidator, BeforeValidator, Field, FiniteFloat, model_serializer

from physeval_model.bundled import SHARE
from physeval_model.errors import InputError
from physeval_model.robot.section import Positive, Section
from physeval_model.robot.wire_profile import WireProfile
from physeval_model.user_folder import expanded
from physeval_model.whole_files import write_whole
from physeval_model.yaml_files import read_yaml

PROFILES = SHARE / "config" / "profiles"
DEFAULT_PROFILE = "dual_arm"
MAX_RATE_HZ = 1000
MAX_CAMERAS = 32
DUMPED_IF_SET = ("limits", "joint_offsets", "joint_origins", "servo_delay_s", "xacro_arguments")
"""Dumps identify the robot in stored results, so a key that a profile does not use must not appear in them."""

Row = tuple[FiniteFloat, FiniteFloat, FiniteFloat, FiniteFloat]


def _is_rigid(rows: tuple[Row, ...]) -> tuple[Row, ...]:
    T = np.array(rows)
    rotation = T[:3, :3]
    if not np.allclose(rotation @ rotation.T, np.eye(3), atol=0.02) or np.linalg.det(rotation) < 0:
        raise ValueError("its upper left 3×3 is not a rotation")
    if not np.allclose(T[3], (0, 0, 0, 1)):
        raise ValueError("its last row must be 0, 0, 0, 1")
    return rows


File = Annotated[Path, AfterValidator(expanded)]
Pose = Annotated[tuple[Row, Row, Row, Row], AfterValidator(_is_rigid)]
CameraName = Annotated[str, Field(pattern=r"^[A-Za-z][A-Za-z0-9_]*$")]


class CameraProfile(Section):
    """A draft may lack the pose and the camera info."""

    link: str | None = None
    """The link that carries the camera; by default the URDF's root."""
    T_link_optical: Pose | None = None
    camera_info: File | None = None

    @property
    def missing(self) -> list[str]:
        return [key for key in ("T_link_optical", "camera_info") if getattr(self, key) is None]


class GripperProfile(Section):
    joints: dict[str, FiniteFloat] = Field(min_length=1)
    """Finger joint = factor × opening, plus its position when `closed`."""
    max_speed_m_s: Positive = 0.15
    closed: dict[str, FiniteFloat] = Field(default={})
    """Where finger joints stand at an opening of 0, if not at 0."""

    @model_serializer(mode="wrap")
    def _without_unused_keys(self, dump: Any) -> dict[str, Any]:
        return {key: value for key, value in dump(self).items() if key != "closed" or value}


class Limits(Section):
    """In the URDF's units. What is left out stays as the URDF has it."""

    lower: FiniteFloat | None = None
    upper: FiniteFloat | None = None
    max_speed: Positive | None = None


class Profile(Section):
    format: Literal[1] = 1
    extends: str | None = Field(default=None, exclude=True)
    """Another profile, which gives each top-level key that this one leaves out."""
    urdf: File | None = None
    """A URDF or a xacro file."""
    xacro_arguments: dict[str, bool | int | float | str] = Field(default={})
    cameras: dict[CameraName, Annotated[CameraProfile, BeforeValidator(lambda keys: keys or {})]] = Field(
        default={}, max_length=MAX_CAMERAS
    )
    grippers: dict[str, GripperProfile] = Field(default={})
    rate_hz: Annotated[Positive, Field(le=MAX_RATE_HZ)] = 30.0
    servo_lag_s: Annotated[FiniteFloat, Field(ge=0)] = 0.05
    servo_delay_s: Annotated[FiniteFloat, Field(ge=0, le=1)] = 0.0
    """How long a target takes to reach the servo."""
    home: dict[str, FiniteFloat] = Field(default={})
    """Where the twin's arms begin, and where bundled policies return to."""
    limits: dict[str, Limits] = Field(default={})
    joint_offsets: dict[str, FiniteFloat] = Field(default={})
    """True position = reported position + offset."""
    joint_origins: dict[str, Pose] = Field(default={})
    """Replace the origins of these URDF joints."""
    wire: WireProfile = Field(default=WireProfile(), exclude=True)
    """Left out of dumps, which identify the robot in stored results: no world depends on it."""

    @model_serializer(mode="wrap")
    def _without_unused_keys(self, dump: Any) -> dict[str, Any]:
        return {key: value for key, value in dump(self).items() if key not in DUMPED_IF_SET or value}


def profile_path(name: str | Path, folder: Path = Path()) -> Path:
    """A bundled profile's file, or the file that was named."""
    bundled = {path.stem: path for path in PROFILES.glob("*.yaml")}
    path = bundled.get(str(name), folder / expanded(name))
    if not path.is_file():
        raise InputError(f"Profile '{name}' is neither a file nor a bundled profile ({', '.join(sorted(bundled))}).")
    return path.resolve()


def read_profile(name: str | Path, extending: tuple[Path, ...] = ()) -> Profile:
    """With all that it takes from the profile that it extends. Every path in it is relative to its own file."""
    path = profile_path(name)
    if path in extending:
        raise InputError(f"{path} extends itself, through `extends` in {extending[-1]}.")
    profile = read_yaml(path, Profile)
    if profile.extends is not None:
        try:
            base_path = profile_path(profile.extends, path.parent)
        except InputError as error:
            raise InputError(f"{path}: extends: {error}") from error
        base = _seen_from(path.parent, read_profile(base_path, (*extending, path)), base_path.parent)
        profile = base.model_copy(update={key: getattr(profile, key) for key in profile.model_fields_set})
    if not profile.cameras:
        raise InputError(f"{path}: cameras: a profile needs at least 1 camera, or `extends` a profile that has one.")
    return profile


def write_profile(profile: Profile, path: Path, source_path: Path) -> None:
    """Write it whole, with no `extends`. Its paths are absolute, or relative to the file `source_path`."""
    moved = _seen_from(path.resolve().parent, profile, source_path.resolve().parent)
    content = {"format": profile.format} | moved.model_dump(mode="json", exclude_defaults=True)
    if wire := profile.wire.model_dump(mode="json", exclude_defaults=True):
        content["wire"] = wire
    text = yaml.safe_dump(content, sort_keys=False, default_flow_style=None, width=120, allow_unicode=True)
    write_whole(path, text.encode())


def _seen_from(folder: Path, profile: Profile, own_folder: Path) -> Profile:
    def moved(path: Path | None) -> Path | None:
        if path is None or names_a_package(path):
            return path
        return Path(os.path.relpath((own_folder / path).resolve(), folder))

    cameras = {name: c.model_copy(update={"camera_info": moved(c.camera_info)}) for name, c in profile.cameras.items()}
    return profile.model_copy(update={"urdf": moved(profile.urdf), "cameras": cameras})


def names_a_package(path: Path) -> bool:
    """Whether it was written as `package://…`."""
    return path.parts[:1] == ("package:",)
